import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { SrTapeError } from '../../base/error.ts';
import { printable } from '../../base/wording.ts';
import type { Project } from '../../config/project.ts';
import type { Tape } from '../../store/tape.ts';
import { formatJson } from '../../wire/json-write.ts';
import { decodeSnapshot } from '../../wire/profile.ts';
import { type Integer, narrowInteger } from '../../wire/value.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { EXIT } from '../exit.ts';
import { TAPE_HELP, wholeNumber, withCommon } from '../options.ts';

interface Flags extends CommonFlags {
  step?: number;
  tick?: Integer;
  text?: boolean;
  hex?: boolean;
  log?: boolean;
}

export function addShow(program: Command): void {
  const command = program
    .command('show')
    .description('describe a tape, or print one of its snapshots')
    .argument('<tape>', TAPE_HELP)
    .addOption(
      new Option('--step <n>', 'the snapshot of this step, from 0').argParser(wholeNumber(0)).conflicts('tick'),
    )
    .option('--tick <t>', 'the first snapshot with this tick', parseTick)
    .addOption(
      new Option('--text', "print a snapshot in the game's text form (the default)").conflicts(['json', 'hex']),
    )
    .addOption(new Option('--hex', "print a snapshot's bytes, without the prefix").conflicts('json'))
    .addOption(new Option('--log', "print the server's log").conflicts(['step', 'tick', 'hex']));
  withCommon(command, 'show latest', 'show latest --tick 37 --json').action((reference: string, flags: Flags) =>
    act(flags, async (context) => {
      if (flags.step !== undefined || flags.tick !== undefined) await showSnapshot(reference, flags, context);
      else if (flags.hex)
        throw new SrTapeError('bad-flag', '--hex shows one snapshot. Choose it with --step or --tick.');
      else {
        await using tape = await context.project.store.open(reference);
        await (flags.log ? showLog : showOverview)(tape, flags, context);
      }
      return EXIT.holds;
    }),
  );
}

function parseTick(text: string): Integer {
  const digits = /^\s*(\d+)(\.0+)?\s*$/.exec(text)?.[1];
  if (digits === undefined) throw new InvalidArgumentError('It must be a whole number.');
  return narrowInteger(BigInt(digits));
}

async function showOverview(tape: Tape, flags: Flags, { terminal }: Context): Promise<void> {
  const [{ formatOverview }, marks] = await Promise.all([import('../../store/care/report.ts'), tape.marks()]);
  terminal.show(flags.json, { ...tape.header, ...tape.summary, ...tape.annotations, marks }, () =>
    formatOverview(tape, marks),
  );
}

async function findSnapshot(
  reference: string,
  { step, tick = 0 }: Flags,
  { store, profile }: Project,
): Promise<Buffer> {
  const found = step === undefined ? undefined : await store.peek(reference, step);
  if (found) return found;
  const { snapshotAt, stepOfTick } = await import('../../store/steps.ts');
  await using tape = await store.open(reference);
  return await snapshotAt(tape, step ?? (await stepOfTick(tape, tick, profile)));
}

async function showSnapshot(reference: string, flags: Flags, { project, terminal }: Context): Promise<void> {
  const [payload, { profile }] = [await findSnapshot(reference, flags, project), project];
  if (flags.hex) return terminal.print(`${payload.toString('hex')}\n`);
  const snapshot = decodeSnapshot(payload, profile);
  if (flags.json) return terminal.print(`${formatJson(snapshot, { pretty: true })}\n`);
  terminal.print((await import('../../wire/snapshot-text.ts')).formatSnapshotText(snapshot, profile));
}

async function showLog(tape: Tape, flags: Flags, { terminal }: Context): Promise<void> {
  const decoder = new StringDecoder();
  const log: { step: number; text: string }[] = [];
  for await (const { kind, step, data } of tape.events()) {
    if (kind !== 'log') continue;
    const text = decoder.write(data);
    if (flags.json) log.push({ step, text });
    else
      terminal.print(
        stripVTControlCharacters(text)
          .replaceAll('\r\n', '\n')
          .replace(/[^\n\t]+/g, printable),
      );
  }
  if (flags.json) terminal.print(`${formatJson({ log })}\n`);
  else if (tape.header.server.command === null)
    terminal.warn(`${tape.label} has no log, since sr-tape did not start its server.`);
}
