// Finds actions that the server has stopped taking. Each finding is proved by a run without them.

import { plural } from '../../../base/units.ts';
import { clip, printable } from '../../../base/wording.ts';
import type { Trial } from '../../../replayer/run.ts';
import type { Runner } from '../../../replayer/runner.ts';
import type { Script } from '../../../store/script.ts';
import { withBatches } from '../../../store/script-edits.ts';
import type { Tape } from '../../../store/tape.ts';
import { rejectionsIn } from '../../../verdict/report/rejections.ts';
import { IDLE } from '../../../wire/batches.ts';
import { byAction, type Send, without } from './sends.ts';

export interface DeadInput {
  action: string;
  /** How often the tape sends it, and the first step on which it has no effect. */
  count: number;
  firstStep: number;
  /** The line in which the server rejects it, if it logs one. */
  log: string | null;
  /** The steps on which it had an effect before, and has none now. Empty where it is dead as a whole. */
  lostSteps: number[];
}

export interface Played {
  runner: Runner;
  script: Script;
  sends: Send[];
  run: Trial;
}

const ACTIONS_MAX = 64;
const SENDS_EXAMINED = 16;
/** Without the shim, a line of the log can be stored a little after its step. */
const LOG_SLACK = [0, 1, 2];
const STEPS_LISTED = 8;

export function deadInputOf(sends: Send[], log: string | null = null, lost: Send[] = []): DeadInput {
  const { action, step } = (lost[0] ?? sends[0]) as Send;
  const count = sends.reduce((sum, send) => sum + send.count, 0);
  return { action, count, firstStep: step, log, lostSteps: lost.map((send) => send.step) };
}

/** The actions that do nothing, and that the server's log rejects where the recording's did not. */
export async function findRejected(played: Played, recording: Tape | undefined): Promise<DeadInput[]> {
  const [{ script, run, runner }, dead] = [played, [] as DeadInput[]];
  const rejections = await rejectionsIn(run.tape);
  if (rejections.size === 0) return [];
  const recorded = recording ? await rejectionsIn(recording) : new Map<number, string>();
  const lineAt = (lines: Map<number, string>, { step }: Send): string | undefined =>
    LOG_SLACK.map((slack) => lines.get(step + slack)).find(Boolean);
  for (const sends of [...byAction(played.sends).values()].slice(0, ACTIONS_MAX)) {
    if (!sends.slice(0, SENDS_EXAMINED).every((send) => lineAt(rejections, send) && !lineAt(recorded, send))) continue;
    const isDeadWithout = (dropsBatches: boolean): Promise<boolean> =>
      runsAlike(played, without(script, sends, runner.criteria.profile, dropsBatches));
    const isDead =
      (await isDeadWithout(true)) || (sends.some(({ sharesBatch }) => sharesBatch) && (await isDeadWithout(false)));
    if (isDead) dead.push(deadInputOf(sends, lineAt(rejections, sends[0] as Send)));
  }
  return dead;
}

/** Whether there are inputs, and the run is the same without any of them. */
export async function areAllInert(played: Played): Promise<boolean> {
  return (
    played.sends.length > 0 &&
    runsAlike(
      played,
      withBatches(played.script, () => IDLE),
    )
  );
}

async function runsAlike(played: Played, script: Script): Promise<boolean> {
  return (await firstDifference(played, script)) === undefined;
}

/** The first step on which another script's run is not this one, up to `lastStep`. */
export async function firstDifference(
  { runner, run }: Pick<Played, 'runner' | 'run'>,
  script: Script,
  lastStep = run.tape.steps - 1,
): Promise<number | undefined> {
  await using probe = await runner.run({
    script: script.cutTo(lastStep + 1),
    purpose: 'Seeing whether the inputs matter',
    reference: run.tape,
    entropy: run.entropy,
    stepsAfterDivergence: 0,
  });
  return probe.divergedAt ?? (probe.tape.steps > lastStep ? undefined : probe.tape.steps);
}

export function describeDead(dead: DeadInput[]): string {
  if (dead.every(({ lostSteps }) => lostSteps.length > 0))
    return `Dead inputs, which had an effect before and have none now: ${dead.map(describeLost).join('; ')}.`;
  const names = dead.map(({ action, count }) => `${printable(action)} (${plural(count, 'input')})`).join(', ');
  const log = dead.find((input) => input.log)?.log;
  const evidence = log ? `The server logs: ${clip(printable(log), 160)}` : 'The run is the same without them.';
  return `Dead inputs: ${names} ${dead.length === 1 ? 'has' : 'have'} no effect. ${evidence}`;
}

function describeLost({ action, count, lostSteps }: DeadInput): string {
  const steps = `${lostSteps.slice(0, STEPS_LISTED).join(', ')}${lostSteps.length > STEPS_LISTED ? ', …' : ''}`;
  return `${lostSteps.length} of ${count} ${printable(action)}, on ${lostSteps.length === 1 ? 'step' : 'steps'} ${steps}`;
}
