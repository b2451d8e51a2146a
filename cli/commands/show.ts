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
import type { ShowWorldOptions } from '../../workshop/show-world/show.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { exclusive, TAPE_HELP, withCommon, withMoment, withSaves, withStart } from '../options.ts';

interface Flags extends CommonFlags, ShowWorldOptions {
  history?: string;
  text?: boolean;
  hex?: boolean;
  log?: boolean;
}

export function define(command: Command): void {
  command
    .argument('<tape>', TAPE_HELP)
    .argument('[path]', 'with --world: a part of it, such as world.resources.SimRng');
  withMoment(command, { step: 'the snapshot of this step, from 0', tick: 'the first snapshot with this tick' })
    .addOption(exclusive('--text', "print a snapshot in the game's text form (the default)", 'json', 'hex'))
    .addOption(exclusive('--hex', "print a snapshot's bytes, without the prefix", 'json'))
    .addOption(
      exclusive(
        '--log',
        "print the server's log, each line with its step; with --step or --tick, only that one's",
        'hex',
      ),
    )
    .addOption(
      exclusive('--world', 'print every component and resource after a step (default: the last)', 'hex', 'log'),
    )
    .addOption(exclusive('--history <path>', 'list each change of a value of the world, with its writer', 'hex', 'log'))
    .option('--against <build>', 'with --world or --history: the build to run the tape on')
    .option('--entropy <text>', "with --against: what to serve the run's randomness from (default: the tape's)");
  withCommon(
    withSaves(withStart(command)),
    'show latest',
    'show latest --tick 37 --json',
    "show latest --against target/debug/server --history 'world.entities[id=101].Suspicion'",
  );
  act(command, async (context, reference: string, path: string | undefined, flags: Flags) => {
    if (path !== undefined && (!flags.world || flags.history !== undefined))
      throw new SrTapeError(
        'bad-flag',
        `show takes one tape. A path such as "${path}" goes with --world, or after --history.`,
      );
    if (flags.world || flags.history !== undefined) return showInWorld(reference, path, flags, context);
    if (flags.against !== undefined) throw new SrTapeError('bad-flag', '--against goes with --world or --history.');
    if (flags.log) return showLog(reference, flags, context);
    if (flags.step !== undefined || flags.tick !== undefined) return showSnapshot(reference, flags, context);
    if (flags.hex) throw new SrTapeError('bad-flag', '--hex shows one snapshot. Choose it with --step or --tick.');
    return showOverview(reference, context);
  });
}

async function showInWorld(reference: string, path: string | undefined, flags: Flags, context: Context): Promise<void> {
  const { project, terminal, show } = context;
  terminal.handleInterrupts();
  // All that runs a build would slow every other use of this command.
  const [{ showWorld, showHistory }, { formatWorld, formatHistory }] = await Promise.all([
    import('../../workshop/show-world/show.ts'),
    import('../../workshop/show-world/report.ts'),
  ]);
  if (flags.history !== undefined) {
    const result = await showHistory(project, reference, flags.history, flags);
    return show(result, () => formatHistory(result));
  }
  const result = await showWorld(project, reference, path, flags);
  show({ ...result, values: path === undefined ? undefined : result.values }, () => formatWorld(result));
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
