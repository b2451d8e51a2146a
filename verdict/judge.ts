import { plural } from '../base/units.ts';
import type { Run } from '../replayer/run.ts';
import type { Runner } from '../replayer/runner.ts';
import type { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import { checkInRealTime } from './clock-check.ts';
import { type Confirmation, Confirmer, type Inquiry } from './confirm.ts';
import { furthestStep, type RunGroup, sharedLateSteps } from './evidence.ts';
import { trialsFor, tryMoves } from './moves.ts';
import { type Ruling, ruleOnEnding } from './ruling.ts';

export interface JudgeOptions {
  /** How many runs must agree, at least. */
  runs: number;
  /** Nothing after the first divergence is wanted. */
  stopsAtFirst: boolean;
  /** The reference is the recording, so its uncertain inputs matter. */
  isRecording: boolean;
  /** Stepping is known not to disturb this game. */
  trustsStepping?: boolean;
  /** This game is known to hang, so one stall is enough. */
  believesStalls?: boolean;
}

const HORIZON = { first: 3, step: 200, realtime: 40 };
/** A break with even odds gets past two runs half the time, so a cheap divergence is repeated more often. */
const CHEAP = { stepsMax: 1000, runs: 5 };
const VOID_ROUNDS_MAX = 5;
const TOO_BUSY = 'Every run sent an input late before it diverged, so the cause may be our timing.';

/** Reaches a verdict on one build against a reference, and never blames the build for our own timing. */
export class Judge {
  readonly notes: string[] = [];
  readonly #runner: Runner;
  readonly #reference: Tape;
  readonly #options: JudgeOptions;
  readonly #inquiry: Inquiry;

  constructor(runner: Runner, reference: Tape, options: JudgeOptions) {
    this.#runner = runner;
    this.#reference = reference;
    this.#options = options;
    this.#inquiry = { runner, reference, horizon: 0, hasBlamedTiming: false };
  }

  async rule(initial: Script): Promise<Ruling> {
    let script = initial;
    let passes: Run[] = [];
    let [voidRounds, stalls] = [0, 0];
    let next: Run | undefined;
    for (;;) {
      const run = next ?? (await this.#runWhole(script, passes.length));
      next = undefined;
      if (run.divergedAt === undefined) {
        const ruling = await ruleOnEnding(run, script, this.#reference);
        // A frozen machine looks like a hung server, but not twice.
        if (ruling?.verdict === 'stalled' && this.#runner.canRestart && !this.#options.believesStalls && stalls++ === 0)
          continue;
        if (ruling) return { ...ruling, isUnconfirmed: !this.#runner.canRestart };
        if (passes.push(run) < this.#options.runs) continue;
        if (stalls > 0)
          this.notes.push(
            'One run stalled and the next did not. Either the machine froze, or the server hangs now and then.',
          );
        return { verdict: 'identical', run, script };
      }
      if (!this.#runner.canRestart) return this.#ruleOnOneRun(run, script, run.divergedAt);
      const outcome = await this.#examine(script, run, passes.slice(0, 1));
      if ('verdict' in outcome) return outcome;
      if (outcome.script !== script) passes = [];
      else if (++voidRounds > VOID_ROUNDS_MAX) return { verdict: 'inconclusive', reason: TOO_BUSY, run, script };
      script = outcome.script;
      next = outcome.run;
    }
  }

  #runWhole(script: Script, passes: number): Promise<Run> {
    const { runs, stopsAtFirst } = this.#options;
    const { canRestart } = this.#runner;
    const mayBeVoid = (step: number, late: number[]): boolean =>
      late.some((lateStep) => lateStep <= step) || [...this.#doubts(script, step)].some((doubt) => doubt.step <= step);
    return this.#runner.run(script, {
      purpose: runs > 1 ? `Run ${passes + 1} of ${runs}` : 'Replaying',
      reference: this.#reference,
      horizon: this.#horizon(),
      goesOn: (step, late) => !stopsAtFirst && !(canRestart && mayBeVoid(step, late)),
    });
  }

  #horizon(): number {
    if (this.#options.stopsAtFirst) return HORIZON.first;
    return this.#options.runs > 1 ? Number.POSITIVE_INFINITY : HORIZON[this.#runner.pace];
  }

  #doubts(script: Script, step: number): { step: number }[] {
    const isSettled = !this.#options.isRecording || step < this.#reference.annotations.settledSteps;
    return isSettled ? [] : [...script.source.uncertain.values()];
  }

  /** Gives a ruling, or the script to go on with and perhaps a run of it. */
  async #examine(script: Script, first: Run, passes: Run[]): Promise<Ruling | { script: Script; run?: Run }> {
    this.#inquiry.horizon = this.#horizon();
    const confirmer = new Confirmer(this.#inquiry, script, [first, ...passes]);
    let found = await confirmer.confirm(2);
    // A misplaced input makes every run diverge on one step, whatever else is wrong with the build or our timing.
    const witnesses =
      found.kind === 'steady' ? found.group.runs : found.kind === 'unsteady' ? found.runs : confirmer.runs;
    const moved =
      found.kind === 'void' ? { untried: 0 } : await this.#tryMoves(script, witnesses, found.kind === 'untrusted');
    if ('kept' in moved) {
      for (const run of confirmer.runs) await this.#runner.discard(run);
      return { script: script.moved(moved.kept) };
    }
    if (found.kind === 'steady') {
      const isCheap = first.pace === 'step' && found.group.step <= CHEAP.stepsMax && !this.#options.trustsStepping;
      found = await confirmer.confirm(Math.max(this.#options.runs, isCheap ? CHEAP.runs : 2));
    }
    const inRealTime = this.#options.trustsStepping
      ? undefined
      : await checkInRealTime(this.#inquiry, script, confirmer.runs, this.notes);
    if (inRealTime) return inRealTime;
    if (found.kind === 'steady') found = await this.#withWholeRun(found.group, confirmer, script);
    switch (found.kind) {
      case 'untrusted':
        return {
          verdict: 'inconclusive',
          reason: `${TOO_BUSY} Try --pace step, or a quieter machine.`,
          run: first,
          script,
        };
      case 'unsteady':
        return { verdict: 'nondeterministic', run: found.runs[0], rival: found.runs[1], script };
      case 'void': {
        const isUsable = found.run.tape.steps >= script.steps || found.run.ending.kind !== 'finished';
        return {
          script,
          run: isUsable && !passes.includes(found.run) && !script.expectsExtraSnapshot ? found.run : undefined,
        };
      }
      default:
        return this.#ruleOnDivergence(longest(found.group.runs), script, moved.untried);
    }
  }

  async #tryMoves(script: Script, runs: Run[], mayDiffer: boolean): ReturnType<typeof tryMoves> {
    const step = furthestStep(runs);
    const diverged = runs.find(({ divergedAt }) => divergedAt === step);
    const isShared = mayDiffer || runs.every(({ divergedAt }) => divergedAt === step);
    const hasDoubts = isShared && this.#doubts(script, step).length > 0;
    if (!diverged || !hasDoubts || (await this.#runner.waitsForInput(script))) return { untried: 0 };
    return tryMoves({ runner: this.#runner, reference: this.#reference, script, diverged, step });
  }

  /** The report shows how a difference spreads, which takes a run to the end. */
  async #withWholeRun(group: RunGroup, confirmer: Confirmer, script: Script): Promise<Confirmation> {
    const isWhole = (run: Run): boolean => run.tape.steps >= script.steps || run.ending.kind !== 'finished';
    let found: Confirmation = { kind: 'steady', group };
    for (let attempt = 0; attempt < VOID_ROUNDS_MAX && !this.#options.stopsAtFirst; attempt++) {
      if (found.kind !== 'steady' || found.group.runs.some(isWhole)) break;
      const options = { purpose: 'Replaying to the end', reference: this.#reference, horizon: 0 };
      confirmer.runs.push(await this.#runner.run(script, { ...options, goesOn: (step) => step === group.step }));
      found = await confirmer.confirm(2);
    }
    return found;
  }

  async #ruleOnDivergence(run: Run, script: Script, untried: number): Promise<Ruling> {
    const ending = this.#options.stopsAtFirst ? undefined : await ruleOnEnding(run, script, this.#reference);
    if (ending?.verdict === 'crashed') return ending;
    if (ending?.reason) this.notes.push(ending.reason);
    if (untried === 0) return { verdict: 'diverged', run, script };
    const doubt = `The recorder was unsure of some inputs' steps, and ${plural(untried, 'way')} to move them could not be tried.`;
    const advice = 'Replay once against the recorded build to settle them, or compare two builds with --good.';
    return { verdict: 'inconclusive', reason: `${doubt} ${advice}`, run, script };
  }

  async #ruleOnOneRun(run: Run, script: Script, step: number): Promise<Ruling> {
    const waits = this.#reference.summary.serverWaits && !run.ranUnprompted;
    if (!waits && sharedLateSteps([run], step).length > 0) {
      const reason =
        'An input went out late before the divergence, and a running server cannot be restarted. Replay again.';
      return { verdict: 'inconclusive', reason, run, script, isUnconfirmed: true };
    }
    const untried = waits || this.#doubts(script, step).length === 0 ? [] : await trialsFor(script, step);
    return { ...(await this.#ruleOnDivergence(run, script, untried.length)), isUnconfirmed: true };
  }
}

function longest(runs: Run[]): Run {
  return runs.reduce((best, run) => (run.tape.steps > best.tape.steps ? run : best));
}
