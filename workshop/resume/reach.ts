// One server is taken through a script, and held at its end.
import { SrTapeError } from '../../base/error.ts';
import type { Reporter } from '../../base/reporter.ts';
import { adviceOnStart } from '../../builds/origin.ts';
import type { BuildLease } from '../../builds/played.ts';
import type { Project } from '../../config/project.ts';
import type { Divergence } from '../../differ/runs.ts';
import { compareTapes } from '../../differ/tapes.ts';
import type { Past, Upstream } from '../../recorder/upstream.ts';
import type { Fault } from '../../replayer/fault.ts';
import type { HeldRun, Hold } from '../../replayer/hold.ts';
import type { Trial } from '../../replayer/run.ts';
import { Runner } from '../../replayer/runner.ts';
import type { ReplaySource } from '../../replayer/source.ts';
import { tickAt } from '../../store/steps.ts';
import type { Tape } from '../../store/tape.ts';
import type { Integer } from '../../wire/value.ts';
import type { Moment } from './moment.ts';
import type { PlayOptions } from './options.ts';

export interface ReachSetup extends Pick<Hold, 'onUnheldFrame'> {
  project: Project;
  options: PlayOptions;
  /** In place of the project's. */
  reporter: Reporter;
  lease: BuildLease;
  moment: Moment;
}

/** Where a server has been taken, as the routes give it. */
export interface Resumption {
  source: string;
  step: number;
  tick: Integer | null;
  /** Where it left its source on the way. */
  firstDivergence: Divergence | null;
  notes: string[];
}

/** A server that waits at a moment. Releasing it stops it, if play has not. */
export interface Reached extends Upstream {
  past: Past;
  release(): Promise<void>;
  resumption: Resumption;
}

/** The server did not get there. */
export class BrokenOff extends SrTapeError {
  readonly fault: Fault;

  constructor(fault: Fault) {
    super(fault.kind, fault.reason ?? fault.description);
    this.fault = fault;
  }
}

export async function reach({
  project,
  options,
  reporter,
  lease,
  moment,
  onUnheldFrame,
}: ReachSetup): Promise<Reached> {
  await using source = await moment.open();
  const { script, tape, entropy } = source;
  const runner = new Runner(lease.build, { ...project, reporter }, { ...options, entropy }, tape);
  const own = lease.share();
  const servers: HeldRun[] = [];
  const release = async (): Promise<void> => {
    await using _lease = own;
    await using _runner = runner;
    await stopAll(servers);
  };
  try {
    const holds = { stepUs: stepUsOf(tape, project), onUnheldFrame, onHeld: (held: HeldRun) => servers.push(held) };
    const run = await runner.run({ script, purpose: 'Resuming', reference: tape, holds });
    const held = servers.at(-1);
    if (!held || run.ending.kind !== 'finished') throw run.fault ? new BrokenOff(run.fault) : lostOnTheWay(run);
    // A run is made again if the shim quits just as it ends.
    await stopAll(servers.splice(0, servers.length - 1));
    const past: Past = {
      ...held,
      beginning: await run.tape.asBeginning(),
      source: script.source.label,
      marks: ((await tape?.marks()) ?? []).filter(({ step }) => step <= moment.step),
      divergedAt: run.divergedAt ?? null,
      start: script.source.start,
    };
    const resumption = await describeRun(run, source, runner);
    return { server: held.server, past, release, resumption };
  } catch (error) {
    await release();
    throw error;
  }
}

async function stopAll(servers: HeldRun[]): Promise<void> {
  // A failure to note its files has been told by the tape that it played on, if any.
  for (const { server, socket } of servers)
    await server
      .stop(0)
      .catch(() => undefined)
      .finally(() => socket.destroy());
}

function lostOnTheWay({ tape }: Trial): SrTapeError {
  return new SrTapeError('cannot-resume', `The server ended the run after ${tape.steps} steps.`);
}

/** The times on a stepped run are not those of play. */
function stepUsOf(tape: Tape | undefined, { profile }: Project): number {
  const { periodUs, durationMs = 0, steps = 0 } = tape?.summary ?? {};
  const isInRealTime = tape && tape.header.timing !== 'step' && steps > 1;
  return periodUs ?? (isInRealTime ? (durationMs * 1000) / steps : profile.sleepMs * 1000);
}

async function describeRun(
  run: Trial,
  { script, tape }: ReplaySource,
  { criteria, build }: Runner,
): Promise<Resumption> {
  const [{ divergedAt, fault }, step] = [run, script.steps - 1];
  const options = { criteria, from: divergedAt, stopsAtFirst: true };
  const comparison = tape && divergedAt !== undefined ? await compareTapes(tape, run.tape, options) : undefined;
  const firstDivergence = comparison?.result.firstDivergence ?? null;
  const isDoubtful = (last: number): boolean =>
    run.late.some((late) => late <= last) ||
    [...script.source.uncertain.values()].some(
      (input) =>
        input.step >= Math.max(tape?.annotations.settledSteps ?? 0, tape?.summary.clockSteps ?? 0) &&
        input.step <= last,
    );
  const notes = [
    fault?.reason,
    firstDivergence && tape && adviceOnStart(tape.header.server, build.origin),
    firstDivergence &&
      isDoubtful(firstDivergence.step) &&
      'An input before that may have been a step off, which can be the cause.',
  ];
  return {
    source: script.source.label,
    step,
    tick: await tickAt(run.tape, step, criteria.profile),
    firstDivergence,
    notes: notes.filter((note) => typeof note === 'string'),
  };
}
