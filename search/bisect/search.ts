import { plural } from '../../base/units.ts';
import { RUNS, runsWithin, type Sureness } from '../../verdict/sample.ts';
import { type CommitState, type History, shortHash } from './history.ts';
import { bestSplit, type Count, chancesOf, fitOf, judge, rateOf, runsToJudge, sumOf } from './odds.ts';
import { type CommitRun, countOf, isBlocked, isHidden, isHit, isKnownWell, type Target, targetsIn } from './target.ts';
import type { Tester, Visit } from './tester.ts';

export interface SearchSetup {
  history: History;
  tester: Pick<Tester, 'visit' | 'costs' | 'pace'>;
  /** Of the tape. */
  steps: number;
  /** The fewest runs that a commit must pass. */
  runs: number;
  onJudged(commit: string): void;
}

/** Where a search ended. With no `reason`, `shown` is the first bad commit. */
export interface SearchEnd {
  shown: string;
  reason: string | null;
  /** Oldest first. */
  candidates: string[];
  /** The chance that the first bad commit is among them. */
  confidence: number | null;
}

const CONFIDENCE_MIN = 0.99;
const RUNS_MAX = 400;
/** A commit that shows the fault, but not in most runs, is not like bad ones that show it in all. */
const FAR_RARER = { hits: 12, rate: 0.5 };
/** How long the bad end is tried for a first failure. */
const FIRST_FAILURE = { step: { steps: 200_000, fewest: 8, most: 64 }, realtime: { steps: 2400, fewest: 3, most: 64 } };
/** The same fault a little later must not be taken for a pass. */
const STEPS_PAST_FAULT = 200;

const stopAt = (shown: string, reason: string): SearchEnd => ({ shown, reason, candidates: [], confidence: null });

/** Finds where one fault begins. Each commit is visited once, and run until the odds on it are decisive. */
export class CommitSearch {
  readonly visits = new Map<string, Visit>();
  readonly outcomes = new Map<string, CommitState>();
  target: Target | undefined;
  readonly #setup: SearchSetup;
  readonly #runsMax: number;

  constructor(setup: SearchSetup) {
    this.#setup = setup;
    this.#runsMax = Math.max(RUNS_MAX, setup.runs);
  }

  async run(): Promise<SearchEnd> {
    const { history, tester } = this.#setup;
    const obstacle = (await this.#checkBadEnd()) ?? (await this.#checkGoodEnd()) ?? (await this.#checkForks());
    if (obstacle) return obstacle;
    for (;;) {
      const runs = runsToJudge(this.total('bad'), this.total('good'), this.#runsMax);
      const costOf = (count: number): number => tester.costs.build + count * tester.costs.run;
      const next = history.next(this.outcomes, bestSplit({ good: costOf(runs.good), bad: costOf(runs.bad) }));
      if (next === undefined) return this.#conclude();
      await this.#test(next, `${plural(history.remaining(this.outcomes).length, 'commit')} left`);
    }
  }

  count(commit: string): Count {
    return this.target ? countOf(this.target, this.visits.get(commit)?.trials ?? []) : sumOf();
  }

  /** The runs of all commits that are judged so. */
  total(outcome: CommitState): Count {
    return sumOf(...[...this.outcomes].flatMap(([commit, own]) => (own === outcome ? [this.count(commit)] : [])));
  }

  /** A commit that passed for good, and yet showed the fault, which the good end did not. The break may be there. */
  get rareSighting(): string | undefined {
    const { good, suspects } = this.#setup.history;
    if (this.count(good).hits > 0) return undefined;
    return suspects.find((commit) => this.outcomes.get(commit) === 'good' && this.count(commit).hits > 0);
  }

  /** What a commit showed, in a few words. */
  detailOf(commit: string): string {
    const { obstacle, trials = [] } = this.visits.get(commit) ?? {};
    const { hits, passes } = this.count(commit);
    const share = (count: number): string => `in ${count} of ${plural(trials.length, 'run')}`;
    const [other] = trials.flatMap(({ fault }) => fault ?? []);
    if (obstacle) return obstacle;
    const hit = trials.find((trial) => this.target && isHit(this.target, trial))?.fault;
    if (hit) return `${hit.description}, at step ${hit.step}, ${share(hits)}`;
    if (this.outcomes.get(commit) === 'good') return other ? `without the fault ${share(passes)}` : 'identical';
    if (passes > 0) return `without the fault ${share(passes)}, which is too few`;
    return other ? `${other.description}, at step ${other.step}` : (trials[0]?.obstacle ?? 'identical');
  }

  #record(commit: string, visit: Visit, outcome: CommitState): CommitState {
    this.visits.set(commit, visit);
    this.outcomes.set(commit, outcome);
    this.#setup.onJudged(commit);
    return outcome;
  }

  async #checkBadEnd(): Promise<SearchEnd | undefined> {
    const { history, tester, steps, runs } = this.#setup;
    const sureness: Sureness<CommitRun> = ({ all: trials, hits }) => {
      const effort = FIRST_FAILURE[tester.pace === 'realtime' ? 'realtime' : 'step'];
      const patience = Math.max(runs, runsWithin(effort, steps));
      const isSpent = trials.length >= Math.min(patience * (1 + hits.length), this.#runsMax);
      return isBlocked(trials) || isKnownWell(trials) || isSpent ? 0 : 1;
    };
    const stepsAfter = (): number => Number.POSITIVE_INFINITY;
    const visit = await tester.visit(history.bad, { stage: 'the bad end', isEnd: true, sureness, stepsAfter });
    const { trials } = visit;
    [this.target] = targetsIn(trials);
    const isSound = !visit.obstacle && trials.every(({ fault }) => !fault) && trials.some(({ obstacle }) => !obstacle);
    this.#record(history.bad, visit, this.target ? 'bad' : isSound ? 'good' : 'skipped');
    if (this.target) return undefined;
    const times = plural(trials.length, 'time');
    if (isSound)
      return stopAt(
        history.bad,
        `The bad end replays as identical ${times}, so there is no break to find. For a rarer one, raise --runs.`,
      );
    if (visit.obstacle || isBlocked(trials))
      return stopAt(history.bad, `The bad end cannot be tested: ${this.detailOf(history.bad)}`);
    return stopAt(history.bad, `The bad end was run ${times}, and no fault came twice. Raise --runs.`);
  }

  /** The search is for the commonest fault of the bad end that the good end lacks. */
  async #checkGoodEnd(): Promise<SearchEnd | undefined> {
    const { good, bad } = this.#setup.history;
    const targets = targetsIn(this.visits.get(bad)?.trials ?? []);
    const choose = (trials: CommitRun[]): void => {
      for (this.target of targets) if ((this.#judge(trials) ?? 'good') === 'good') return;
      [this.target] = targets;
    };
    const outcome = await this.#test(good, 'the good end', choose);
    if (outcome === 'good') return undefined;
    const [visit, detail] = [this.visits.get(good), this.detailOf(good)];
    const trials = visit?.trials ?? [];
    if (visit?.obstacle || trials.every(({ fault }) => !fault))
      return stopAt(good, `The good end cannot be tested: ${detail}`);
    if (trials.some(({ fault }) => !fault))
      return stopAt(good, `The good end fails too, now and then (${detail}). Choose an older one.`);
    const advice = 'The tape itself may not be reproducible: it may come from another build, seed or content.';
    return stopAt(good, `The good end fails too (${detail}). ${advice}`);
  }

  async #checkForks(): Promise<SearchEnd | undefined> {
    for (const fork of this.#setup.history.forks) {
      if ((await this.#test(fork, 'where the two ends fork')) !== 'bad') continue;
      return stopAt(
        fork,
        'The break is older than the fork of the two ends, and was mended on the good side. Choose an older --good.',
      );
    }
    return undefined;
  }

  #judge(trials: CommitRun[]): CommitState | undefined {
    const { target } = this;
    if (!target) return undefined;
    const own = countOf(target, trials);
    const outcome = judge(own, this.total('bad'), this.total('good'));
    // Good commits may turn out to show the fault now and then, and a bad one must still stand out from them.
    if (outcome === 'bad' ? trials.length >= RUNS.steady : outcome && own.passes >= this.#setup.runs) return outcome;
    if (own.hits >= FAR_RARER.hits && rateOf(own) < FAR_RARER.rate && this.total('bad').passes === 0) return 'good';
    return isHidden(target, trials) || trials.length >= this.#runsMax ? 'skipped' : undefined;
  }

  async #test(commit: string, stage: string, beforeJudging?: (trials: CommitRun[]) => void): Promise<CommitState> {
    const isEnd = beforeJudging !== undefined;
    const sureness: Sureness<CommitRun> = ({ all }) => {
      beforeJudging?.(all);
      return this.#judge(all) ? 0 : 1;
    };
    const stepsAfter = (trials: CommitRun[]): number => {
      const { target } = this;
      // At the good end the target may still change.
      const isWhole = !target || target.likeness === 'subject' || trials.length === 0 || isEnd;
      return isWhole ? Number.POSITIVE_INFINITY : target.fault.step + STEPS_PAST_FAULT;
    };
    const visit = await this.#setup.tester.visit(commit, { stage, isEnd, sureness, stepsAfter });
    return this.#record(commit, visit, this.#judge(visit.trials) ?? 'skipped');
  }

  /** The chance, from every run, that each suspect is the first bad commit. The rest is that it is older than all. */
  #chances(): number[] {
    const { history } = this.#setup;
    const counts = [...this.visits.keys()].map((commit) => ({ commit, count: this.count(commit) }));
    const fitIf = (isBad: (commit: string) => boolean): number => {
      const totalOf = (wanted: boolean): Count =>
        sumOf(...counts.flatMap(({ commit, count }) => (isBad(commit) === wanted ? [count] : [])));
      return fitOf(totalOf(true), totalOf(false));
    };
    const fits = history.suspects.map((suspect) => fitIf((commit) => history.contains(commit, suspect)));
    return chancesOf([...fits, fitIf(() => true)]).slice(0, -1);
  }

  #conclude(): SearchEnd {
    const { history } = this.#setup;
    const chances = this.#chances();
    const best = chances.reduce((left, right) => Math.max(left, right));
    const isLikely = (chance = 0): boolean => (best >= CONFIDENCE_MIN ? chance === best : chance >= best / 1000);
    const candidates = history.suspects.filter((_, index) => isLikely(chances[index]));
    const confidence = chances.filter(isLikely).reduce((sum, chance) => sum + chance);
    const shown = history.remaining(this.outcomes).at(-1) ?? history.bad;
    const isCleared = (fork: string): boolean =>
      [...this.outcomes].some(([commit, outcome]) => outcome === 'good' && history.contains(commit, fork));
    const fork = history.forks.find((one) => !isCleared(one));
    if (fork) {
      const reason = `The two ends fork at ${shortHash(fork)}, which cannot be tested, so the break may be older. Choose a --good from before it.`;
      return { shown, reason, candidates: [fork, ...candidates], confidence: null };
    }
    if (best >= CONFIDENCE_MIN && candidates[0] === shown) return { shown, reason: null, candidates, confidence };
    const isHiddenBySkips = candidates.some((commit) => this.outcomes.get(commit) === 'skipped');
    const why = isHiddenBySkips
      ? 'the others among them cannot be tested for this fault'
      : 'the fault is too rare to tell them apart';
    const reason = `The first bad commit is one of ${candidates.length}, because ${why}.`;
    return { shown, reason, candidates, confidence };
  }
}
