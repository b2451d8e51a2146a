// Finds inputs that have stopped having an effect. Each finding is proved by a run without them.

import { formatPath } from '../../differ/path.ts';
import { type Criteria, diffSnapshots } from '../../differ/snapshot.ts';
import type { Trial } from '../../replayer/run.ts';
import type { Runner } from '../../replayer/runner.ts';
import type { Script } from '../../store/script.ts';
import type { Tape } from '../../store/tape.ts';
import { rejectionsIn } from '../../verdict/report/rejections.ts';
import { items, variantOf } from '../../wire/access.ts';
import { IDLE } from '../../wire/batches.ts';
import { actionsIn } from '../../wire/migrations/inputs.ts';
import type { Migration } from '../../wire/migrations/rules.ts';
import { bridge } from '../../wire/migrations/snapshots.ts';
import type { Profile } from '../../wire/profile.ts';
import { decode } from '../../wire/read.ts';
import { type Value, WireMap } from '../../wire/value.ts';
import { encode } from '../../wire/write.ts';

export interface DeadInput {
  action: string;
  /** How often the tape sends it, and when first. */
  count: number;
  firstStep: number;
  /** The line in which the server rejects it, if it logs one. */
  log: string | null;
}

export interface Played {
  runner: Runner;
  script: Script;
  run: Trial;
  /** An input that its log rejects never had an effect. */
  recording?: Tape;
  /** A run of the same inputs that differs from this one, and what bridges the two. */
  before?: { tape: Tape; assumed: Migration };
}

const ACTIONS_MAX = 64;
const SENDS_EXAMINED = 16;
/** Without the shim, a line of the log can be stored a little after its step. */
const LOG_SLACK = [0, 1, 2];
/** An effect that takes longer to show cannot be told from a change that has nothing to do with the input. */
const EFFECT_STEPS_MAX = 8;

interface Sends {
  count: number;
  steps: number[];
  sharesBatch: boolean;
}

/** An action's name has the words of its payload, since one verb or inner variant can lose its effect alone. */
function namesIn(payload: Buffer, profile: Profile): string[] {
  const wordsOf = (value: Value | undefined): string[] => {
    const members = value instanceof WireMap ? value.entries.map(([, member]) => member) : items(value);
    return typeof value === 'string' ? [value] : members.filter((member) => typeof member === 'string');
  };
  return actionsIn(payload, profile).flatMap((span) => {
    const variant = variantOf(span.value());
    return variant ? [[variant.name, ...wordsOf(variant.payload)].join(' ')] : [];
  });
}

export async function sendsOf(script: Script, profile: Profile): Promise<Map<string, Sends>> {
  const all = new Map<string, Sends>();
  for await (const { step, inputs } of script.plans()) {
    for (const names of step < script.steps ? inputs.map(({ payload }) => namesIn(payload, profile)) : []) {
      for (const name of names) {
        const sends = all.get(name) ?? { count: 0, steps: [], sharesBatch: false };
        if (all.size < ACTIONS_MAX) all.set(name, sends);
        sends.count++;
        sends.sharesBatch ||= names.some((other) => other !== name);
        if (sends.steps.length < SENDS_EXAMINED && sends.steps.at(-1) !== step) sends.steps.push(step);
      }
    }
  }
  return all;
}

/** The actions that do nothing now, and that the server rejects or that did something before. */
export async function findDeadInputs(played: Played): Promise<DeadInput[]> {
  const { runner, script, run, recording, before } = played;
  const { profile } = runner.criteria;
  const rejections = await rejectionsIn(run.tape);
  if (rejections.size === 0 && !before) return [];
  const recorded = recording && rejections.size > 0 ? await rejectionsIn(recording) : new Map<number, string>();
  const lineAt = (lines: Map<number, string>, step: number): string | undefined =>
    LOG_SLACK.map((slack) => lines.get(step + slack)).find(Boolean);
  const sends = await sendsOf(script, profile);
  const sentAt = [...sends.values()].flatMap(({ steps }) => steps);
  const lost = before ? await stepsThatLostEffect(before, run.tape, sentAt, runner.criteria) : new Set();
  const dead: DeadInput[] = [];
  for (const [action, { count, steps, sharesBatch }] of sends) {
    const isRejected = steps.every((step) => lineAt(rejections, step) && !lineAt(recorded, step));
    if (!isRejected && !steps.some((step) => lost.has(step))) continue;
    const has = (payload: Buffer): boolean => namesIn(payload, profile).includes(action);
    const without = (payload: Buffer): Buffer =>
      encode(items(decode(payload, profile.limits.depthMax)).filter((input) => !has(encode([input]))));
    // A server drops the whole batch for one bad input, so without that input alone the others would take effect.
    const isDead =
      (await runsAlike(played, (payload) => (has(payload) ? IDLE : payload))) ||
      (sharesBatch && (await runsAlike(played, (payload) => (has(payload) ? without(payload) : payload))));
    const [firstStep = 0] = steps;
    if (isDead) dead.push({ action, count, firstStep, log: (isRejected && lineAt(rejections, firstStep)) || null });
  }
  return dead;
}

/** Whether there are inputs, and the run is the same without any of them. */
export async function areAllInert(played: Played): Promise<boolean> {
  return (await sendsOf(played.script, played.runner.criteria.profile)).size > 0 && runsAlike(played, () => IDLE);
}

async function runsAlike({ runner, script, run }: Played, change: (payload: Buffer) => Buffer): Promise<boolean> {
  await using probe = await runner.run({
    script: script.withBatches(change).cutTo(run.tape.steps),
    purpose: 'Seeing whether the inputs matter',
    reference: run.tape,
    entropy: run.entropy,
    stepsAfterDivergence: 0,
  });
  return probe.divergedAt === undefined && probe.tape.steps >= run.tape.steps;
}

/** Steps on which something moved before that stands still now, or soon after which the runs differ in a new way. */
async function stepsThatLostEffect(
  { tape, assumed }: NonNullable<Played['before']>,
  run: Tape,
  steps: number[],
  criteria: Criteria,
): Promise<Set<number>> {
  const profile = { ...criteria.profile, assumed };
  const pairAt = async (step: number) => bridge(await tape.snapshot(step), await run.snapshot(step), profile);
  const pathsThatDiffer = (left: Buffer, right: Buffer): string[] =>
    diffSnapshots(left, right, criteria).differences.map(({ path }) => formatPath(path));
  const stoppedAt = async (step: number): Promise<string[]> => {
    if (step < 1 || step >= Math.min(tape.steps, run.steps)) return [];
    const [earlier, later] = [await pairAt(step - 1), await pairAt(step)];
    const stillMoves = new Set(pathsThatDiffer(earlier.actual, later.actual));
    return pathsThatDiffer(earlier.expected, later.expected).filter((path) => !stillMoves.has(path));
  };
  const differingAt = async (step: number): Promise<string[]> => {
    if (step >= Math.min(tape.steps, run.steps)) return [];
    const { expected, actual } = await pairAt(Math.max(0, step));
    return pathsThatDiffer(expected, actual);
  };
  const lost = new Set<number>();
  for (const step of steps.toSorted((left, right) => left - right)) {
    const anyway = new Set(steps.includes(step - 1) ? [] : await stoppedAt(step - 1));
    // Some builds apply an input on the step after the one that reads it.
    const stopped = [...(await stoppedAt(step)), ...(await stoppedAt(step + 1))];
    if (stopped.some((path) => !anyway.has(path))) lost.add(step);
    const known = new Set(await differingAt(step - 1));
    for (let later = step; later <= step + EFFECT_STEPS_MAX && !lost.has(step); later++)
      if ((await differingAt(later)).some((path) => !known.has(path))) lost.add(step);
  }
  return lost;
}
