import type { Reporter } from '../base/reporter.ts';
import { clip, describeMoment, printable } from '../base/wording.ts';
import { noteOf } from '../store/note.ts';
import type { Tape } from '../store/tape.ts';
import { field } from '../wire/access.ts';
import { readBatch } from '../wire/jsonl.ts';
import type { Profile } from '../wire/profile.ts';
import type { Integer, Value } from '../wire/value.ts';
import { GameView } from '../wire/view.ts';
import type { Invariant, WorldAtStep } from './invariant.ts';
import { isPaused, pauses } from './pause.ts';

/** The first step on which an invariant does not hold. */
export interface Breach {
  invariant: string;
  step: number;
  tick: Integer | null;
  message: string;
}

/** Any input may be applied this much later than it seems. */
const LATE_STEPS = 2;

interface Sent {
  action: Value;
  step: number;
  latestStep: number;
}

/** Follows one connection, step by step. */
export class InvariantChecker {
  readonly breaches: Breach[] = [];
  /** The names of those that have applied to some step. */
  readonly applied = new Set<string>();
  readonly #profile: Profile;
  #open: Invariant[];
  #before: GameView | undefined;
  #worldBefore: WorldAtStep | undefined;
  /** The coming one. */
  #step = 0;
  /** The actions that the server may still apply, in order. */
  #pending: Sent[] = [];

  constructor(invariants: Invariant[], profile: Profile) {
    this.#open = invariants;
    this.#profile = profile;
  }

  /** An uncertain input has a `latestStep`. */
  input(payload: Buffer, latestStep?: number): void {
    for (const input of readBatch(payload, this.#profile).inputs)
      this.action(field(input, this.#profile.fieldNames.action) ?? input, latestStep);
  }

  action(action: Value, latestStep = 0): void {
    this.#pending.push({ action, step: this.#step, latestStep: Math.max(latestStep, this.#step + LATE_STEPS) });
  }

  /** Gives the invariants that break here for the first time. */
  snapshot(step: number, now: GameView, world?: WorldAtStep): Breach[] {
    const [before, recentInputs] = [this.#before, this.#pending.map(({ action }) => action)];
    const inputs = this.#pending.filter((sent) => sent.step === this.#step).map(({ action }) => action);
    const moment = { now, before, inputs, recentInputs, world, worldBefore: this.#worldBefore };
    const found: Breach[] = [];
    for (const { name, check } of this.#open) {
      const outcome = check(moment);
      if (outcome !== undefined) this.applied.add(name);
      if (typeof outcome === 'string') found.push({ invariant: name, step, tick: now.tick, message: outcome });
    }
    if (found.length > 0)
      this.#open = this.#open.filter(({ name }) => !found.some(({ invariant }) => invariant === name));
    this.breaches.push(...found);
    // Inputs are applied in order, so a pause that shows has all that came before it behind it.
    if (before && !isPaused(before) && isPaused(now)) this.#pending.splice(0, recentInputs.findIndex(pauses) + 1);
    this.skip();
    [this.#before, this.#worldBefore] = [now, world];
    return found;
  }

  /** For a snapshot that is not looked at. */
  skip(): void {
    this.#step++;
    this.#pending = this.#pending.filter(({ latestStep }) => latestStep >= this.#step);
    this.#before = undefined;
  }
}

export interface Checking {
  invariants: Invariant[];
  profile: Profile;
  reporter: Reporter;
  /** The tape's world, step by step. */
  worlds?: AsyncIterator<WorldAtStep>;
}

export async function checkTape(tape: Tape, checking: Checking): Promise<InvariantChecker> {
  const { invariants, profile, reporter } = checking;
  const worlds = invariants.some(({ readsWorld }) => readsWorld) ? checking.worlds : undefined;
  const checker = new InvariantChecker(invariants, profile);
  const latestSteps = await latestStepsIn(tape);
  let inputs = 0;
  for await (const { kind, step, data } of tape.records()) {
    if (kind === 'input') checker.input(data, latestSteps.get(inputs++));
    if (kind !== 'snapshot') continue;
    checker.snapshot(step, new GameView(data, profile), (await worlds?.next())?.value);
    reporter.signal?.throwIfAborted();
    reporter.progress(`Checking invariants: step ${step + 1} of ${tape.steps}`);
  }
  return checker;
}

/** By the number of each uncertain input. The doubt can come on the tape some steps after its input. */
async function latestStepsIn(tape: Tape): Promise<Map<number, number>> {
  const steps = new Map<number, number>();
  if (tape.summary.uncertainInputs === 0) return steps;
  for await (const record of tape.events()) {
    const note = noteOf(record);
    if (note?.type === 'doubt') steps.set(note.input, Math.max(note.latestStep, steps.get(note.input) ?? 0));
  }
  return steps;
}

/** A misspelt field would otherwise pass for ever. */
export function notesOnUnapplied(invariants: Invariant[], applied: Set<string>, hasWorld: boolean): string[] {
  return invariants.flatMap(({ name, place, unseenFields, readsWorld }) => {
    if (readsWorld && !hasWorld) return [`${place}: the invariant ${name} was not checked, since it needs --world.`];
    const [unseen] = unseenFields?.() ?? [];
    const problem = !applied.has(name)
      ? 'never applied'
      : unseen && `names ${unseen}, which no snapshot ${readsWorld ? 'or world ' : ''}has`;
    return place && problem ? [`${place}: the invariant ${name} ${problem}. Check the names of its fields.`] : [];
  });
}

export function describeBreach({ invariant, step, tick, message }: Breach): string {
  return `Broken invariant ${invariant} at ${describeMoment(step, tick)}: ${clip(printable(message), 160)}`;
}
