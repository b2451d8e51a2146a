import type { Run } from '../replayer/run.ts';
import type { Runner } from '../replayer/runner.ts';
import type { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import { firstDisagreement } from './compare.ts';
import { groupRuns, isTrusted, type RunGroup, sharedLateSteps } from './evidence.ts';

export type Confirmation =
  /** Enough runs agree on a divergence that our timing did not cause. */
  | { kind: 'steady'; group: RunGroup }
  /** Runs that were on time disagree with each other. */
  | { kind: 'unsteady'; runs: [Run, Run] }
  /** The divergences were our own timing, and this run has none. */
  | { kind: 'void'; run: Run }
  /** Every run was late. */
  | { kind: 'untrusted' };

const EXTRA_ATTEMPTS = 6;
const DELAYS_TRIED = 2;

/** What all confirmations for one verdict share. */
export interface Inquiry {
  runner: Runner;
  reference: Tape;
  /** For how many steps past a divergence runs are compared with each other. */
  horizon: number;
  /** Stalls that leave no trace are rare, and a flaky build can pass for one. So only one is believed. */
  hasBlamedTiming: boolean;
}

/** Runs one script again and again, until it is clear what a divergence from the reference means. */
export class Confirmer {
  readonly runs: Run[];
  readonly #inquiry: Inquiry;
  readonly #runner: Runner;
  readonly #script: Script;

  constructor(inquiry: Inquiry, script: Script, runs: Run[]) {
    this.#inquiry = inquiry;
    this.#runner = inquiry.runner;
    this.#script = script;
    this.runs = runs;
  }

  async confirm(agreeing: number): Promise<Confirmation> {
    const { criteria } = this.#runner.settings;
    const { reference, horizon } = this.#inquiry;
    for (let attempts = 0; ; attempts++) {
      await this.#forgiveIfServerWaits();
      const groups = await groupRuns(this.runs, reference, criteria);
      const [earliest, other] = groups.filter(isTrusted);
      if (earliest?.step === Number.POSITIVE_INFINITY)
        return { kind: 'void', run: earliest.runs.at(-1) ?? earliest.runs[0] };
      // A run that got further matched the reference here, whatever its timing.
      const rival = other ?? groups.find(({ step }) => earliest && step > earliest.step);
      const disagreement =
        earliest && (rival ? this.#rivals(earliest, rival) : await this.#laterDisagreement(earliest));
      if (disagreement) {
        if (!(await this.#blameOurTiming(disagreement.suspects, disagreement.step))) {
          return { kind: 'unsteady', runs: disagreement.runs };
        }
        continue;
      }
      if (earliest && earliest.runs.length >= agreeing) return { kind: 'steady', group: earliest };
      if (attempts >= agreeing + EXTRA_ATTEMPTS) return { kind: 'untrusted' };
      const script = earliest ? this.#script.cutTo(earliest.step + 1 + horizon) : this.#script;
      const purpose = earliest ? 'Confirming' : 'Repeating a run that was late';
      const run = await this.#runner.run(script, { purpose, reference, horizon });
      // It broke off before it could agree or disagree, which is news of its own.
      if (run.divergedAt === undefined && run.ending.kind !== 'finished') return { kind: 'void', run };
      this.runs.push(run);
    }
  }

  #rivals(earliest: RunGroup, rival: RunGroup): Disagreement {
    const suspects = rival.step === earliest.step ? [...earliest.runs, ...rival.runs] : earliest.runs;
    return { runs: [earliest.runs[0], rival.runs[0]], step: earliest.step, suspects };
  }

  async #laterDisagreement({ runs: [first, ...others] }: RunGroup): Promise<Disagreement | undefined> {
    for (const other of others) {
      const step = await firstDisagreement(
        first.tape,
        other.tape,
        this.#inquiry.reference,
        this.#runner.settings.criteria,
      );
      const runs: [Run, Run] = [first, other];
      if (step !== undefined && runs.every((run) => sharedLateSteps([run], step).length === 0)) {
        return { runs, step, suspects: runs };
      }
    }
    return undefined;
  }

  /**
   * Some stalls leave no trace. If sending a recent input a step late on purpose gives what a run gave,
   * that run was late, and is marked so.
   */
  async #blameOurTiming(suspects: Run[], step: number): Promise<boolean> {
    const inRealTime = suspects.filter(({ pace }) => pace === 'realtime');
    if (inRealTime.length === 0 || this.#inquiry.hasBlamedTiming) return false;
    if (await this.#runner.waitsForInput(this.#script)) return false;
    for (const plan of (await this.#script.lastSends(step, DELAYS_TRIED)).reverse()) {
      const delayed = await this.#script.delayed(plan.step);
      const probe = await this.#runner.run(delayed.cutTo(step + 1), { purpose: 'Checking our own timing' });
      const matches: Run[] = [];
      for (const run of inRealTime) {
        const differsAt = await firstDisagreement(
          probe.tape,
          run.tape,
          this.#inquiry.reference,
          this.#runner.settings.criteria,
          step + 1,
        );
        if (differsAt === undefined && probe.tape.steps > step && !run.late.includes(plan.step)) matches.push(run);
      }
      await this.#runner.discard(probe);
      for (const run of matches) run.late.push(plan.step);
      this.#inquiry.hasBlamedTiming = matches.length > 0;
      if (matches.length > 0) return true;
    }
    return false;
  }

  async #forgiveIfServerWaits(): Promise<void> {
    if (this.runs.some(({ late }) => late.length > 0) && (await this.#runner.waitsForInput(this.#script))) {
      for (const run of this.runs) run.late.length = 0;
    }
  }
}

interface Disagreement {
  runs: [Run, Run];
  step: number;
  /** The runs that our timing could have led astray. */
  suspects: Run[];
}
