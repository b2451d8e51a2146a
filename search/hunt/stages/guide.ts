import { hashOf, type Random } from '../../../base/random.ts';
import type { Action } from '../action-set.ts';
import type { Aim } from '../aim.ts';
import type { Explorer, Knowledge } from '../explorer.ts';
import type { Attempt } from '../novelty-rules.ts';
import { Climber } from './climber.ts';
import { deedOf } from './deeds.ts';
import { Progress } from './progress.ts';
import { Reorderer } from './reorderer.ts';
import { Signs } from './signs.ts';
import { TRIAL_RULES } from './trials.ts';
import type { Play } from './walker.ts';

/** A stage that play has come to so often is not worth the count. */
const COMMON_ENTRIES = 100;

/** Follows the inside of one traced server. Every run finds stages, and one that climbs also plays by them. */
export class Guide {
  readonly signs: Signs;
  readonly progress: Progress;
  readonly #climber: Climber | undefined;
  readonly #play: Play | undefined;
  readonly #explorer: Explorer;
  readonly #knowledge: Knowledge;
  /** The step on which each trial was last noted. */
  readonly #notedAt = new Map<number, number>();
  #before: Attempt | undefined;

  /** Only one that climbs gets `random`. */
  constructor(explorer: Explorer, knowledge: Knowledge, aim: Aim, random: Random | undefined) {
    [this.#explorer, this.#knowledge, this.progress] = [explorer, knowledge, new Progress(knowledge, aim)];
    this.signs = new Signs((field) => !!knowledge.stages.fields.get(field)?.isNoise);
    if (!random) return;
    this.#climber = new Climber(explorer, this.progress, knowledge);
    this.#play = this.#takeTurns(this.#climber, new Reorderer(explorer, this.progress, knowledge, aim, random));
  }

  get wantsRestart(): boolean {
    return !!this.#climber?.wantsRestart;
  }

  /** As a snapshot comes, and before the explorer arrives at it. */
  see(step: number): void {
    if (step === 0) return;
    const [before, { last, here }] = [this.#before, this.#explorer];
    this.progress.advance(this.signs.take(step - 1), before && deedOf(before, here.spot, step - 1));
    this.#noteLast();
    this.#before = last;
  }

  choose(): Action | undefined {
    this.#climber?.see();
    return this.#play?.next().value ?? undefined;
  }

  /** The last action ended the server. */
  blameLast(): void {
    this.#noteLast();
    this.progress.blameLast(this.signs.lastPoint());
    this.#climber?.blameLast();
  }

  /** The two get as many steps, unless there is nothing to reorder. */
  *#takeTurns(climber: Climber, reorderer: Reorderer): Play {
    const { stages } = this.#knowledge;
    for (;;) {
      const [from, reorders] = [this.progress.step, stages.reorderingDue > 0];
      if (reorders) yield* reorderer.takeTurn();
      else yield* climber.takeTurn();
      const steps = this.progress.step - from;
      if (steps === 0 && reorders) stages.reorderingDue = 0;
      else stages.reorderingDue += reorders ? -steps : steps;
    }
  }

  /** An action counts as tried at every stage that the player is at, whoever chose it. */
  #noteLast(): void {
    const [{ last }, { held, enteredAt, step }, { actionSet, tried }] = [
      this.#explorer,
      this.progress,
      this.#knowledge,
    ];
    if (!last?.isOffered) return;
    const isInteraction = !actionSet.plain.includes(last.action);
    const keys = TRIAL_RULES.flatMap(({ keyOf, times, ofInteractions = false, onlyRelated }) =>
      times || onlyRelated || ofInteractions !== isInteraction ? [] : (keyOf(last) ?? []),
    );
    const since = keys.map((key) => this.#notedAt.get(key) ?? -1);
    for (const stage of held) {
      const entered = stage.entries < COMMON_ENTRIES ? (enteredAt.get(stage) as number) : -1;
      for (let index = 0; index < keys.length; index++)
        if (entered > (since[index] as number)) tried.add(hashOf(stage.id, keys[index] as number));
    }
    for (const key of keys) this.#notedAt.set(key, step);
  }
}
