import type { Command } from 'commander';
import { SrTapeError } from '../../base/error.ts';
import type { Project } from '../../config/project.ts';
import { formatOverview } from '../../store/care/report.ts';
import { formatLogLine, type LogLine, logOf } from '../../store/log.ts';
import { formatOf } from '../../store/metadata.ts';
import { resultIn } from '../../store/result.ts';
import { describeStartState, startStateOf } from '../../store/start-state.ts';
import { snapshotAt, stepOfTick } from '../../store/steps.ts';
import { formatJson } from '../../wire/json-write.ts';
import { decodeSnapshot } from '../../wire/profile.ts';
import { formatSnapshotText } from '../../wire/snapshot-text.ts';
import type { Integer } from '../../wire/value.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { exclusive, TAPE_HELP, withCommon, withMoment } from '../options.ts';

interface Flags extends CommonFlags {
  step?: number;
  tick?: Integer;
  text?: boolean;
  hex?: boolean;
  log?: boolean;
}

export function define(command: Command): void {
  command.argument('<tape>', TAPE_HELP);
  withMoment(command, { step: 'the snapshot of this step, from 0', tick: 'the first snapshot with this tick' })
    .addOption(exclusive('--text', "print a snapshot in the game's text form (the default)", 'json', 'hex'))
    .addOption(exclusive('--hex', "print a snapshot's bytes, without the prefix", 'json'))
    .addOption(
      exclusive(
        '--log',
        "print the server's log, each line with its step; with --step or --tick, only that one's",
        'hex',
      ),
    );
  withCommon(command, 'show latest', 'show latest --tick 37 --json');
  act(command, async (context, reference: string, flags: Flags) => {
    if (flags.log) return showLog(reference, flags, context);
    if (flags.step !== undefined || flags.tick !== undefined) return showSnapshot(reference, flags, context);
    if (flags.hex) throw new SrTapeError('bad-flag', '--hex shows one snapshot. Choose it with --step or --tick.');
    return showOverview(reference, context);
  });
}

async function showOverview(reference: string, { project, show }: Context): Promise<void> {
  await using tape = await project.store.open(reference);
  const [marks, state] = [await tape.marks(), await startStateOf(tape)];
  show(
    {
      entropy: null,
      clockSteps: 0,
      format: formatOf(tape.header),
      ...tape.header,
      ...tape.summary,
      ...tape.annotations,
      result: resultIn(tape.annotations),
      ...describeStartState(state),
      marks,
    },
    () => formatOverview(tape, marks, state),
  );
}

async function findSnapshot(
  reference: string,
  { step, tick = 0 }: Flags,
  { store, profile }: Project,
): Promise<Buffer> {
  const found = step === undefined ? undefined : await store.peek(reference, step);
  if (found) return found;
  await using tape = await store.open(reference);
  return await snapshotAt(tape, step ?? (await stepOfTick(tape, tick, profile)));
}

async function showSnapshot(reference: string, flags: Flags, { project, terminal }: Context): Promise<void> {
  const payload = await findSnapshot(reference, flags, project);
  if (flags.hex) return terminal.print(`${payload.toString('hex')}\n`);
  const snapshot = decodeSnapshot(payload, project.profile);
  if (flags.json) return terminal.print(`${formatJson(snapshot, { pretty: true })}\n`);
  terminal.say(formatSnapshotText(snapshot, project.profile));
}

async function showLog(reference: string, flags: Flags, { project, terminal }: Context): Promise<void> {
  await using tape = await project.store.open(reference);
  const step = flags.tick === undefined ? flags.step : await stepOfTick(tape, flags.tick, project.profile);
  // A crash's last lines belong to the step that never came.
  if (step !== undefined && step !== tape.steps) tape.blockAt(step);
  const log: LogLine[] = [];
  for await (const line of logOf(tape)) {
    if (step !== undefined && line.step !== step) continue;
    if (flags.json) log.push(line);
    else terminal.print(formatLogLine(line, tape));
  }
  if (flags.json) terminal.print(`${formatJson({ log })}\n`);
  else if (tape.header.server.command === null)
    terminal.warn(`${tape.label} has no log, since sr-tape did not start its server.`);
}
