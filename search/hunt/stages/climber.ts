// Chooses a player's actions by stages: it brings the most promising one about, and tries there what nobody has tried there.

import { hashOf } from '../../../base/random.ts';
import { type Action, WAIT } from '../action-set.ts';
import type { Explorer, Knowledge } from '../explorer.ts';
import type { Leg } from '../route.ts';
import type { Spot } from '../spot.ts';
import type { Progress } from './progress.ts';
import { costOf, isOutOfReach, isPassed, type Stage, type Way } from './stages.ts';
import { TRIAL_RULES, type TrialRule } from './trials.ts';
import { type Play, Walker } from './walker.ts';

interface Trial {
  rule: TrialRule;
  key: number;
  /** The last is what is tried. */
  legs: Leg[];
}

const TURN_STEPS = 150;
/** How often a trial is begun before it is given up. */
const TRIALS_MAX = 3;
/** A new start costs about as much as so many steps. */
const RESTART_STEPS = 300;

const descendsFrom = ({ needs: [parent] }: Stage, older: Stage): boolean =>
  !!parent && (parent === older || descendsFrom(parent, older));
const rateOf = ({ tries, successes }: Way): number => (successes + 1) / (tries + 2);
const bestWayTo = ({ ways }: Stage): Way => ways.reduce((best, way) => (rateOf(way) > rateOf(best) ? way : best));

export class Climber {
  /** The best stage can no longer be reached in this run. */
  wantsRestart = false;
  readonly #explorer: Explorer;
  readonly #progress: Progress;
  readonly #knowledge: Knowledge;
  readonly #walker: Walker;
  /** How often, in a row, this run has failed to bring each about. */
  readonly #failures = new Map<Stage, number>();
  readonly #exhausted = new Set<Stage>();
  /** By stage and key. */
  readonly #brokenOff = new Map<number, number>();
  /** Stages that should have come about on a step that is not yet known. */
  #awaited: { stage: Stage; way: Way | undefined; step: number }[] = [];
  #hasFailed = false;
  #pending: { stage: Stage; key?: number } | undefined;

  constructor(explorer: Explorer, progress: Progress, knowledge: Knowledge) {
    [this.#explorer, this.#progress, this.#knowledge] = [explorer, progress, knowledge];
    this.#walker = new Walker(explorer, knowledge);
  }

  /** On each step, before its action is chosen. */
  see(): void {
    const progress = this.#progress;
    for (const { stage, way } of this.#awaited.filter(({ step }) => step === progress.step && !this.#hasFailed)) {
      const isThere = progress.isAt(stage);
      if (way) Object.assign(way, { tries: way.tries + 1, successes: way.successes + Number(isThere) });
      if (isThere) this.#failures.delete(stage);
      else this.#fail(stage);
    }
    this.#awaited = this.#awaited.filter(({ step }) => step > progress.step && !this.#hasFailed);
  }

  /** The server has ended. What it was doing is not done again. */
  blameLast(): void {
    if (!this.#pending) return;
    const { stage, key } = this.#pending;
    if (key !== undefined) this.#knowledge.tried.add(key);
    stage.effort.spent += RESTART_STEPS;
  }

  #fail(stage: Stage): void {
    this.#failures.set(stage, (this.#failures.get(stage) ?? 0) + 1);
    this.#hasFailed = true;
  }

  /** Spends some steps on the most promising stage. */
  *takeTurn(): Play {
    const [{ stages }, progress] = [this.#knowledge, this.#progress];
    const isOpen = (stage: Stage): boolean =>
      !this.#exhausted.has(stage) &&
      (this.#isKeptAt(stage) || (!isOutOfReach(stage) && !this.#chainTo(stage).some((link) => this.#isLost(link))));
    const stage = stages.cheapest(isOpen);
    const lost = stages.cheapest((one) => !this.#exhausted.has(one) && !isOutOfReach(one));
    if (lost && stage && 2 * costOf(lost) < costOf(stage)) {
      lost.effort.spent += RESTART_STEPS;
      this.wantsRestart = true;
    }
    for (let left = stage ? 0 : TURN_STEPS; left > 0; left--) yield undefined;
    const [until, { newsAt }] = [progress.step + TURN_STEPS, progress];
    while (stage && progress.step < until && progress.newsAt === newsAt && isOpen(stage)) {
      const from = progress.step;
      yield* this.#try(stage);
      if (progress.step === from) yield WAIT;
      stage.effort.spent += progress.step - from;
      stage.group.spent += progress.step - from;
    }
    [progress.intended, this.#pending] = [new Set(), undefined];
  }

  #isLost(stage: Stage): boolean {
    return (this.#failures.get(stage) ?? 0) >= stage.ways.length;
  }

  /** What a point has begun may well last, so one that cannot be reached again is taken to hold still. */
  #isKeptAt(stage: Stage): boolean {
    const progress = this.#progress;
    return stage.field ? progress.isAt(stage) : progress.enteredAt.has(stage) && this.#isLost(stage);
  }

  /** The stages to go through, from the last one that the player is at. */
  #chainTo(stage: Stage | undefined): Stage[] {
    if (!stage || this.#isKeptAt(stage)) return [];
    return [
      ...this.#chainTo(stage.needs[0]),
      ...(isOutOfReach(stage) || !this.#knowledge.stages.byId.has(stage.id) ? [] : [stage]),
    ];
  }

  *#try(stage: Stage): Play {
    const whole = this.#chainTo(stage);
    // Once a way is known to work, it is tried without what came before it, which may have been chance.
    const doubted = whole.findLastIndex(
      (link, index) => index > 0 && !link.needsParent && bestWayTo(link).successes > 0,
    );
    const chain = whole.slice(Math.max(0, doubted));
    if (doubted > 0) (chain[0] as Stage).needsParent = true;
    [this.#hasFailed, this.#progress.intended, this.#pending] = [false, new Set([...chain, stage]), { stage }];
    for (const link of chain) if (!this.#hasFailed) yield* this.#bringAbout(link, doubted > 0 && link === chain[0]);
    if (this.#hasFailed) return;
    const trial = this.#nextTrial(stage);
    if (!trial) return void this.#exhausted.add(stage);
    const isThere = (): boolean =>
      !this.#hasFailed && (!stage.field || this.#awaited.length > 0 || this.#progress.isAt(stage));
    const [{ rule, legs }, key] = [trial, hashOf(stage.id, trial.key)];
    const { action } = legs.at(-1) as Leg;
    this.#pending = { stage, key };
    const isReady =
      (yield* this.#walker.follow(legs.slice(0, -1), isThere)) && (yield* this.#walker.approach(action, isThere));
    if (isReady) yield action;
    // Only now is it known whether the stage held as the action was sent.
    const isDone = isReady && isThere();
    for (let left = isDone ? (rule.times ?? 1) - 1 : 0; left > 0; left--) yield action;
    // Where the stage can be brought about anywhere, each try gets a little further on the way.
    const share = legs.length > 1 && chain.length > 0 && chain.every((link) => bestWayTo(link).isAnywhere) ? 1 / 8 : 1;
    const brokenOff = (this.#brokenOff.get(key) ?? 0) + (this.#hasFailed ? 0 : share);
    this.#brokenOff.set(key, brokenOff);
    if (isDone || brokenOff >= TRIALS_MAX) this.#knowledge.tried.add(key);
  }

  *#bringAbout(stage: Stage, isTest: boolean): Play {
    const [way, progress, goesOn] = [bestWayTo(stage), this.#progress, (): boolean => !this.#hasFailed];
    const legs = stage.legs.slice(-way.steps);
    const first = legs[0] as Leg;
    // A field that has gone past this value may never come back to it, which is no fault of the way.
    const isPast =
      isPassed(stage) && [...progress.held].some((other) => other.field === stage.field && descendsFrom(other, stage));
    const isThere =
      (way.isAnywhere || (yield* this.#walker.goTo(first.from, goesOn))) &&
      (yield* this.#walker.approach(first.action, goesOn));
    if (!isThere && goesOn()) {
      way.tries++;
      this.#fail(stage);
    }
    for (const { action } of legs) if (goesOn()) yield action;
    if (goesOn()) this.#awaited.push({ stage, way: isPast || isTest ? undefined : way, step: progress.step + 1 });
  }

  #nextTrial(stage: Stage): Trial | undefined {
    const [{ map, actionSet, interactions, tried }, { spot }] = [this.#knowledge, this.#explorer.here];
    const related = this.#progress.deedsNear(stage.related);
    for (const [level, rule] of TRIAL_RULES.entries()) {
      // A search that finds nothing covers the whole map, so it is made again only once more of that is known.
      const emptied = hashOf(
        stage.id,
        level,
        rule.ofInteractions ? interactions.count : Math.floor(Math.log2(map.visitedCount)),
        map.gaitOf(spot.posture),
      );
      if (tried.has(emptied)) continue;
      let key: number | undefined;
      const untriedAt = (there: Spot): Action[] | undefined => {
        const actions = rule.isAgain
          ? [(stage.legs.at(-1) as Leg).action]
          : rule.ofInteractions
            ? interactions.at(there.tile)
            : actionSet.plain;
        const found = actions.find((action) => {
          if (rule.onlyRelated && !related.has(action.id)) return false;
          key =
            rule.triesTeleports || !map.teleports(action)
              ? rule.keyOf(this.#explorer.attempt(there, action))
              : undefined;
          return key !== undefined && !tried.has(hashOf(stage.id, key));
        });
        return found && [found];
      };
      const atHand =
        rule.isAtHand || rule.times ? (untriedAt(spot) ?? []).map((action) => ({ from: spot, action })) : undefined;
      const legs = atHand ?? this.#walker.route(spot, untriedAt, !!rule.needsPosture);
      if (legs?.length && key !== undefined) return { rule, key, legs };
      if (!atHand) tried.add(emptied);
    }
    return undefined;
  }
}
