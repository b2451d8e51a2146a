import type { Action } from '../action-set.ts';
import type { Aim } from '../aim.ts';
import type { Explorer, Knowledge } from '../explorer.ts';
import type { Attempt } from '../novelty-rules.ts';
import { Climber, noteTrial } from './climber.ts';
import { Progress } from './progress.ts';
import { Signs } from './signs.ts';
import { isNoise } from './stages.ts';

/** Follows the inside of one traced server. Every run finds stages, and one that climbs also plays by them. */
export class Guide {
  readonly signs: Signs;
  readonly progress: Progress;
  readonly climber: Climber | undefined;
  readonly #explorer: Explorer;
  readonly #knowledge: Knowledge;
  #before: Attempt | undefined;

  constructor(explorer: Explorer, knowledge: Knowledge, aim: Aim, climbs: boolean) {
    [this.#explorer, this.#knowledge, this.progress] = [explorer, knowledge, new Progress(knowledge.stages, aim)];
    this.signs = new Signs((field) => isNoise(knowledge.stages.fields.get(field)));
    this.climber = climbs ? new Climber(explorer, this.progress, knowledge) : undefined;
  }

  /** As a snapshot comes, and before the explorer arrives at it. */
  see(step: number): void {
    if (step === 0) return;
    const [before, { last }] = [this.#before, this.#explorer];
    this.progress.advance(this.signs.take(step - 1), before && { from: before.from, action: before.action });
    this.#noteLast();
    this.#before = last;
  }

  choose(): Action | undefined {
    return this.climber?.choose();
  }

  /** The last action ended the server. */
  blameLast(): void {
    this.#noteLast();
    this.progress.blameLast();
    this.climber?.blameLast();
  }

  #noteLast(): void {
    const { last } = this.#explorer;
    if (last?.isOffered)
      noteTrial(last, !this.#knowledge.actionSet.plain.includes(last.action), this.progress, this.#knowledge);
  }
}
