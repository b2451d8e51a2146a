import type { RunFailure } from '../replayer/fault.ts';
import type { Move } from '../store/metadata.ts';
import {
  areOnTime,
  type Conclusion,
  divergeAlike,
  type Evidence,
  firstDifference,
  gotPast,
  type Observation,
  type Question,
  type Round,
  type RunExperiment,
} from './evidence.ts';

/** Runs that diverge on the same step in the same way, or that all run to the end alike. */
export interface Group {
  /** Infinite if they do not diverge. */
  step: number;
  runs: [Observation, ...Observation[]];
}

export interface Disagreement {
  runs: [Observation, Observation];
  step: number;
}

/** A fault with even odds gets past two runs half the time, so short stepped runs are repeated more often. */
const RUNS_TO_CONFIRM = { usual: 2, cheap: 5 };
const CHEAP_STEPS_MAX = 1000;
const STEPS_AFTER_DIVERGENCE = { brief: 3, step: 200, realtime: 40 };
const SPARE_RUNS = 6;

/** What the rows of the table ask about the evidence. */
export class Reading {
  readonly question: Question;
  readonly good: Conclusion[];
  readonly serverWaits: boolean | undefined;
  readonly runs: Observation[];
  readonly round: Round;
  /** This round's runs of the script as it is. */
  readonly replays: Observation[];
  /** The earliest group of them that late inputs cannot explain. */
  readonly group: Group | undefined;

  constructor({ question, good, serverWaits, runs }: Evidence) {
    this.question = question;
    this.good = good;
    const silent = runs.find(({ experiment }) => experiment.kind === 'silence');
    const waited = silent && silent.failure?.kind === 'stalled' && silent.steps > 0;
    this.serverWaits = runs.some(({ ranUnprompted }) => ranUnprompted) ? false : (serverWaits ?? waited);
    this.runs = runs;
    this.round = runs.at(-1)?.experiment.round ?? { moves: [] };
    this.replays = this.ofKind('replay');
    this.group = this.#groupsOnTime(this.replays)[0];
  }

  ofKind(kind: RunExperiment['kind']): Observation[] {
    return this.runs.filter(({ experiment }) => experiment.round === this.round && experiment.kind === kind);
  }

  areOnTime(runs: Observation[], step: number): boolean {
    return this.serverWaits === true || areOnTime(runs, step);
  }

  /** The group, if it diverges. */
  get divergence(): Group | undefined {
    return Number.isFinite(this.group?.step) ? this.group : undefined;
  }

  /** Runs that failed in this way, but not after a divergence that is reported in its place. */
  failures(kind: RunFailure['kind']): Observation[] {
    return this.runs.filter((run) => {
      const { failure, divergedAt, experiment } = run;
      if (failure?.kind !== kind) return false;
      const isExpected = experiment.kind === 'silence' || experiment.round.inRealTime !== this.round.inRealTime;
      if (kind !== 'crashed' && isExpected) return false;
      const isReported =
        divergedAt !== undefined &&
        experiment.round === this.round &&
        (this.areOnTime([run], divergedAt) || !!this.divergence);
      return !isReported || (kind === 'crashed' && !this.question.first);
    });
  }

  /** How many runs it takes to confirm something on this step. */
  runsToConfirm(step: number): number {
    const { canRestart, inSearch, takesOneRun, runs } = this.question;
    const isCheap = this.replays[0]?.pace === 'step' && step <= CHEAP_STEPS_MAX && !inSearch;
    return canRestart && !takesOneRun ? Math.max(runs, RUNS_TO_CONFIRM[isCheap ? 'cheap' : 'usual']) : 1;
  }

  get hasEnoughRuns(): boolean {
    const { group, question } = this;
    if (!group) return false;
    if (!this.divergence) return group.runs.length >= question.runs;
    return group.runs.length >= this.runsToConfirm(group.step) && !this.#lacksWholeRun(group);
  }

  get isBudgetSpent(): boolean {
    return this.replays.length >= (this.question.canRestart ? this.runsToConfirm(0) + SPARE_RUNS : 1);
  }

  /** Two runs with the same inputs that differ, where late inputs cannot be why. */
  get disagreement(): Disagreement | undefined {
    const own = this.#disagreementAmong(this.replays) ?? this.disagreementUnderMoves;
    if (own || !this.hasEnoughRuns) return own;
    // Moving an input does not excuse what was seen before. It waits until now so that the report has the move.
    const rounds = new Set(this.runs.map(({ experiment }) => experiment.round));
    return [...rounds]
      .filter(({ inRealTime }) => inRealTime === this.round.inRealTime)
      .map((round) => this.runs.filter(({ experiment }) => experiment.round === round && experiment.kind === 'replay'))
      .flatMap((runs) => this.#disagreementAmong(runs) ?? [])[0];
  }

  get disagreementUnderMoves(): Disagreement | undefined {
    return [...this.runsByMoves.values()].flatMap((runs) => this.#disagreementAmong(runs) ?? [])[0];
  }

  /** This round's `move` runs, by `keyOf` their moves. */
  get runsByMoves(): Map<string, Observation[]> {
    const byMoves = new Map<string, Observation[]>();
    for (const run of this.ofKind('move')) {
      const key = keyOf(run.experiment.moves);
      byMoves.set(key, [...(byMoves.get(key) ?? []), run]);
    }
    return byMoves;
  }

  /** The script as it is, as far as is needed to confirm what has been seen. */
  again(): RunExperiment {
    const { divergence, question, replays } = this;
    const pace = replays[0]?.pace ?? (this.round.inRealTime ? 'realtime' : 'step');
    const isBounded = question.first || (question.runs === 1 && question.canRestart);
    // Two runs show how a difference goes on. The rest only show that it comes every time.
    const isBrief = question.first || (divergence?.runs.length ?? 0) >= RUNS_TO_CONFIRM.usual;
    const after = isBounded ? STEPS_AFTER_DIVERGENCE[isBrief ? 'brief' : pace] : Number.POSITIVE_INFINITY;
    if (!divergence) {
      const number = `Run ${(this.group?.runs.length ?? 0) + 1} of ${question.runs}`;
      return { ...this.toEnd(question.runs > 1 ? number : 'Replaying'), stepsAfterDivergence: after };
    }
    const isLast = divergence.runs.length + 1 >= this.runsToConfirm(divergence.step);
    if (isLast && this.#lacksWholeRun(divergence)) return this.toEnd('Replaying to the end');
    return { ...this.toEnd('Confirming'), steps: divergence.step + 1 + after, stepsAfterDivergence: after };
  }

  toEnd(purpose: string, round: Round = this.round): RunExperiment {
    return { kind: 'replay', round, steps: Number.POSITIVE_INFINITY, purpose };
  }

  /** The first run of a new round. */
  startRound(round: Round): RunExperiment {
    const stepsAfterDivergence = STEPS_AFTER_DIVERGENCE[this.question.first ? 'brief' : 'realtime'];
    return { ...this.toEnd('Replaying', round), stepsAfterDivergence };
  }

  /** The report shows how a difference spreads, which takes a run to the end. */
  #lacksWholeRun({ runs }: Group): boolean {
    const { first, steps } = this.question;
    const ranToEnd = (run: Observation): boolean =>
      run.steps >= steps &&
      (run.divergedAt ?? 0) + (run.experiment.stepsAfterDivergence ?? steps) >= steps &&
      run.experiment.steps > steps;
    return !first && !runs.some((run) => run.failure || ranToEnd(run));
  }

  /** Earliest first. A run that broke off without diverging is in none. */
  #groupsOnTime(runs: Observation[]): Group[] {
    const { steps, reference } = this.question;
    const groups: Group[] = [];
    for (const run of runs) {
      const isWhole = !run.failure && run.steps >= steps && run.experiment.steps > steps;
      if (run.divergedAt === undefined && !isWhole) continue;
      const group = groups.find(({ runs: [first] }) => divergeAlike(first, run));
      if (group) group.runs.push(run);
      else groups.push({ step: run.divergedAt ?? Number.POSITIVE_INFINITY, runs: [run] });
    }
    const matchesReference = ({ step }: Group): boolean => reference !== 'none' && !Number.isFinite(step);
    return groups
      .filter((group) => matchesReference(group) || this.areOnTime(group.runs, Math.min(group.step, steps)))
      .sort((left, right) => Math.min(left.step, steps) - Math.min(right.step, steps));
  }

  #disagreementAmong(runs: Observation[]): Disagreement | undefined {
    const [earliest, second] = this.#groupsOnTime(runs);
    const other = earliest && (second?.runs[0] ?? runs.find((run) => gotPast(run, earliest.step)));
    if (earliest && other) {
      const [run] = earliest.runs;
      return { runs: [run, other], step: Math.min(earliest.step, firstDifference(run, other)) };
    }
    for (const run of runs) {
      for (const [earlier, step] of run.differsFrom) {
        if (runs.includes(earlier) && [run, earlier].every((one) => this.areOnTime([one], step)))
          return { runs: [earlier, run], step };
      }
    }
    return undefined;
  }
}

export function keyOf(moves: Move[] = []): string {
  return moves.map(({ input, step }) => `${input}@${step}`).join();
}
