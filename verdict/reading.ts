import type { Fault } from '../replayer/fault.ts';
import type { Pace } from '../replayer/options.ts';
import {
  type Conclusion,
  type Disagreement,
  divergeAlike,
  type Evidence,
  firstDifference,
  gotPast,
  type Observation,
  type Outcome,
  type Question,
  type Round,
  type RunExperiment,
} from './evidence.ts';
import { isCheap, RUNS } from './sample.ts';
import { areOnTime, needsEveryInputOnTime, serverWaitsIn } from './timing/late.ts';

/** Runs that diverge on the same step in the same way, or that all run to the end alike. */
export interface Group {
  /** Infinite if they do not diverge. */
  step: number;
  runs: [Observation, ...Observation[]];
}

export const STEPS_AFTER_DIVERGENCE = { brief: 3, step: 200, realtime: 40 };
/** For runs that were late. */
const SPARE_RUNS = 6;

/** `when` and `next` are the row as the manual prints it. `apply` gives nothing if the row does not match. */
export interface Row {
  when: string;
  next: string;
  apply(seen: Reading): Outcome | undefined | false;
}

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

  readonly besideOthers: Evidence['besideOthers'];

  constructor(evidence: Evidence) {
    this.question = evidence.question;
    this.good = evidence.good;
    this.serverWaits = serverWaitsIn(evidence);
    this.runs = evidence.runs;
    this.round = this.runs.at(-1)?.experiment.round ?? { moves: [] };
    this.replays = this.ofKind('replay');
    this.group = this.#groupsOnTime(this.replays)[0];
    this.besideOthers = evidence.besideOthers;
  }

  ofKind(kind: RunExperiment['kind'], round: Round = this.round): Observation[] {
    return this.runs.filter(({ experiment }) => experiment.round === round && experiment.kind === kind);
  }

  areOnTime(runs: Observation[], step: number): boolean {
    return this.serverWaits === true || areOnTime(runs, step);
  }

  /** The group, if it diverges. */
  get divergence(): Group | undefined {
    return Number.isFinite(this.group?.step) ? this.group : undefined;
  }

  /** A run of the group that diverges, or goes on where its reference quit with no error. Getting past a crash is a pass. */
  get unlikeReference(): Observation | undefined {
    return this.group?.runs.find(({ wentPast }) => this.divergence || wentPast?.kind === 'quit');
  }

  /** One stall may be a pause of the machine. */
  get hasStalled(): boolean {
    const { canRestart, takesOneRun } = this.question;
    return this.failures('stalled').length >= (canRestart && !takesOneRun ? RUNS.repeat : 1);
  }

  /** Runs that failed in this way. An earlier divergence is reported in place of a stall, and of a crash only with `--first`. */
  failures(kind: Fault['kind']): Observation[] {
    return this.runs.filter((run) => {
      const { fault, divergedAt, experiment } = run;
      if (fault?.kind !== kind) return false;
      if (run.endsInDoubt && !(this.serverWaits === false && this.question.canRestart)) return false;
      const isExpected = experiment.kind === 'silence' || experiment.round.inRealTime !== this.round.inRealTime;
      if (kind !== 'crashed' && isExpected) return false;
      const isReported =
        divergedAt !== undefined &&
        experiment.round === this.round &&
        (this.areOnTime([run], divergedAt) || !!this.divergence);
      return !isReported || (kind === 'crashed' && !this.question.first);
    });
  }

  /** How many runs it takes to confirm something on this step. A fault with even odds gets past two half the time. */
  runsToConfirm(step: number, fewest: number = this.question.runs): number {
    const { canRestart, inSearch, takesOneRun } = this.question;
    const usual = isCheap(this.replays[0]?.pace, step) && !inSearch ? RUNS.steady : RUNS.repeat;
    return canRestart && !takesOneRun ? Math.max(fewest, usual) : 1;
  }

  get hasEnoughRuns(): boolean {
    const { group, question } = this;
    if (!group) return false;
    if (!this.unlikeReference && !question.isForUpdate) return group.runs.length >= question.runs;
    const isConfirmed =
      group.runs.length >= this.runsToConfirm(question.isForUpdate ? 0 : Math.min(group.step, question.steps));
    return isConfirmed && !(this.divergence && this.#lacksWholeRun(group));
  }

  get isBudgetSpent(): boolean {
    return this.replays.length >= (this.question.canRestart ? this.runsToConfirm(0) + SPARE_RUNS : 1);
  }

  /** Two runs with the same inputs that differ, where late inputs cannot be why. */
  get disagreement(): Disagreement | undefined {
    const [run, runs] = [this.unlikeReference, this.group?.runs ?? []];
    const otherRun = run && !this.divergence && runs.find(({ wentPast }) => !wentPast);
    return (
      this.disagreementAmong(this.replays) ?? (otherRun ? { run, otherRun, step: this.question.steps } : undefined)
    );
  }

  /** The script as it is, as far as is needed to confirm what has been seen. */
  again(): RunExperiment {
    const { divergence, question, replays } = this;
    const pace = replays[0]?.pace ?? (this.round.inRealTime ? 'realtime' : 'step');
    const isBounded = question.first || (question.runs === 1 && question.canRestart);
    const after = isBounded ? this.stepsAfterDivergence(pace, divergence?.runs.length) : Number.POSITIVE_INFINITY;
    // The last run is free, so that taking turns hides nothing. What the others show can be repeated, so they go first.
    if (!divergence) {
      const number = (this.group?.runs.length ?? 0) + 1;
      const purpose = question.runs > 1 ? `Run ${number} of ${question.runs}` : 'Replaying';
      return { ...this.toEnd(purpose), stepsAfterDivergence: after, isFree: number > 1 && number === question.runs };
    }
    const isLast = divergence.runs.length + 1 >= this.runsToConfirm(divergence.step);
    if (isLast && this.#lacksWholeRun(divergence)) return { ...this.toEnd('Replaying to the end'), isFree: true };
    return {
      ...this.toEnd('Confirming'),
      steps: divergence.step + 1 + after,
      stepsAfterDivergence: after,
      isFree: isLast,
    };
  }

  toEnd(purpose: string): RunExperiment {
    return { kind: 'replay', round: this.round, steps: Number.POSITIVE_INFINITY, purpose };
  }

  /** Two runs show how a difference goes on. The rest only show that it comes every time. */
  stepsAfterDivergence(pace: Pace, runsSoFar = 0): number {
    return STEPS_AFTER_DIVERGENCE[this.question.first || runsSoFar >= RUNS.repeat ? 'brief' : pace];
  }

  /** The report shows how a difference spreads, which takes a run to the end. */
  #lacksWholeRun({ runs }: Group): boolean {
    const { first, steps } = this.question;
    const ranToEnd = (run: Observation): boolean =>
      run.steps >= steps &&
      (run.divergedAt ?? 0) + (run.experiment.stepsAfterDivergence ?? steps) >= steps &&
      run.experiment.steps > steps;
    return !first && !runs.some((run) => run.fault || ranToEnd(run));
  }

  /** Earliest first. A run that broke off without diverging is in none. */
  #groupsOnTime(runs: Observation[]): Group[] {
    const { steps } = this.question;
    const groups: Group[] = [];
    for (const run of runs) {
      const isWhole = !run.fault && !run.endsInDoubt && run.steps >= steps && run.experiment.steps > steps;
      if (run.divergedAt === undefined && !isWhole) continue;
      const group = groups.find(({ runs: [first] }) => divergeAlike(first, run));
      if (group) group.runs.push(run);
      else groups.push({ step: run.divergedAt ?? Number.POSITIVE_INFINITY, runs: [run] });
    }
    const matchesReference = ({ step }: Group): boolean =>
      !needsEveryInputOnTime(this.question) && !Number.isFinite(step);
    return groups
      .filter((group) => matchesReference(group) || this.areOnTime(group.runs, Math.min(group.step, steps)))
      .sort((left, right) => Math.min(left.step, steps) - Math.min(right.step, steps));
  }

  disagreementAmong(runs: Observation[]): Disagreement | undefined {
    const [earliest, second] = this.#groupsOnTime(runs);
    const other = earliest && (second?.runs[0] ?? runs.find((run) => gotPast(run, earliest.step)));
    if (earliest && other) {
      const [run] = earliest.runs;
      return { run, otherRun: other, step: Math.min(earliest.step, firstDifference(run, other)) };
    }
    for (const run of runs) {
      for (const [earlier, step] of run.differsFrom) {
        if (runs.includes(earlier) && [run, earlier].every((one) => this.areOnTime([one], step)))
          return { run: earlier, otherRun: run, step };
      }
    }
    return undefined;
  }
}
