import type { Reporter } from '../base/reporter.ts';
import { clip, describeMoment, printable } from '../base/wording.ts';
import type { Tape } from '../store/tape.ts';
import { field } from '../wire/access.ts';
import { readBatch } from '../wire/jsonl.ts';
import type { Profile } from '../wire/profile.ts';
import type { Integer, Value } from '../wire/value.ts';
import { GameView } from '../wire/view.ts';
import type { Invariant } from './invariant.ts';

/** The first step on which an invariant does not hold. */
export interface Breach {
  invariant: string;
  step: number;
  tick: Integer | null;
  message: string;
}

const RECENT_STEPS = 3;

/** Follows one connection, step by step. */
export class InvariantChecker {
  readonly breaches: Breach[] = [];
  /** The names of those that have applied to some step. */
  readonly applied = new Set<string>();
  readonly #profile: Profile;
  #open: Invariant[];
  #before: GameView | undefined;
  /** The actions of the last steps, the coming one last. */
  #inputs: Value[][] = [[]];

  constructor(invariants: Invariant[], profile: Profile) {
    this.#open = invariants;
    this.#profile = profile;
  }

  input(payload: Buffer): void {
    for (const input of readBatch(payload, this.#profile).inputs)
      this.action(field(input, this.#profile.fieldNames.action) ?? input);
  }

  action(action: Value): void {
    this.#inputs.at(-1)?.push(action);
  }

  /** Gives the invariants that break here for the first time. */
  snapshot(step: number, now: GameView): Breach[] {
    const moment = { now, before: this.#before, inputs: this.#inputs.at(-1) ?? [], recentInputs: this.#inputs.flat() };
    const found: Breach[] = [];
    for (const { name, check } of this.#open) {
      const outcome = check(moment);
      if (outcome !== undefined) this.applied.add(name);
      if (typeof outcome === 'string') found.push({ invariant: name, step, tick: now.tick, message: outcome });
    }
    if (found.length > 0)
      this.#open = this.#open.filter(({ name }) => !found.some(({ invariant }) => invariant === name));
    this.breaches.push(...found);
    this.skip();
    this.#before = now;
    return found;
  }

  /** For a snapshot that is not looked at. */
  skip(): void {
    this.#inputs = [...this.#inputs.slice(1 - RECENT_STEPS), []];
    this.#before = undefined;
  }
}

export interface Checking {
  invariants: Invariant[];
  profile: Profile;
  reporter: Reporter;
}

export async function checkTape(tape: Tape, { invariants, profile, reporter }: Checking): Promise<InvariantChecker> {
  const checker = new InvariantChecker(invariants, profile);
  for await (const { kind, step, data } of tape.records()) {
    if (kind === 'input') checker.input(data);
    if (kind !== 'snapshot') continue;
    checker.snapshot(step, new GameView(data, profile));
    reporter.signal?.throwIfAborted();
    reporter.progress(`Checking invariants: step ${step + 1} of ${tape.steps}`);
  }
  return checker;
}

/** A misspelt field would otherwise pass for ever. */
export function notesOnUnapplied(invariants: Invariant[], applied: Set<string>): string[] {
  return invariants.flatMap(({ name, place, unseenFields }) => {
    const [unseen] = unseenFields?.() ?? [];
    const problem = !applied.has(name) ? 'never applied' : unseen && `names ${unseen}, which no snapshot has`;
    return place && problem ? [`${place}: the invariant ${name} ${problem}. ${CHECK_ITS_FIELDS}`] : [];
  });
}

export const CHECK_ITS_FIELDS = 'Check the names of its fields.';

export function describeBreach({ invariant, step, tick, message }: Breach): string {
  return `Broken invariant ${invariant} at ${describeMoment(step, tick)}: ${clip(printable(message), 160)}`;
}
