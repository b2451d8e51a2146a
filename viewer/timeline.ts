import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../base/error.ts';
import { printable } from '../base/wording.ts';
import { addRange, type Comparison, mergeRanges } from '../differ/runs.ts';
import { compareTapes } from '../differ/tapes.ts';
import { noteOf } from '../store/note.ts';
import type { Tape } from '../store/tape.ts';
import { pathToPlot } from '../verdict/report/summary.ts';
import { Findings } from '../wire/findings.ts';
import type { Range, Timeline } from './model.ts';
import type { Pair } from './pair.ts';

/** Long work yields this often, so that a jump to a step never waits for it. */
const SLICE_MS = 2;
const PAUSE_MS = 150;

/** Fills in a timeline in the background. What it has so far can be read at any time. */
export class TimelineBuilder {
  /** Neither rejects: a failure shows in the timeline's `problem`. */
  readonly done: Promise<void>;
  readonly inputs: Promise<Range[]>;
  readonly #pair: Pair;
  readonly #stopping = new AbortController();
  readonly #findings: Findings[];
  readonly #marks: Timeline['marks'] = [];
  #pending: string | null = 'comparing';
  #problem: string | null = null;
  #comparison: Comparison | undefined;
  #yieldedAt = 0;
  #pausedUntil = 0;

  /** The bytes are checked only on the steps in `checked`. */
  constructor(pair: Pair, checked: Range[] = [[0, pair.steps - 1]]) {
    this.#pair = pair;
    this.#findings = pair.tapes.map(() => new Findings(pair.criteria.profile));
    const inputs = this.#compare().then(() => this.#readEvents());
    this.inputs = inputs.catch(() => []);
    this.done = inputs
      .then(() => this.#checkBytes(checked))
      .catch((error: unknown) => {
        this.#problem = messageOf(error);
      })
      .finally(() => {
        this.#pending = null;
      });
  }

  get timeline(): Timeline {
    const [{ result }, comparison] = [this.#pair, this.#comparison];
    const findings = this.#findings.flatMap((found, side) =>
      found.list().map(({ firstStep, severity, kind, direction, path, count, message }) => ({
        step: firstStep,
        side,
        severity,
        text: `${kind} from the ${direction}${path && ` at ${path}`} (${count}×): ${message}`,
      })),
    );
    return {
      pending: this.#pending,
      problem: this.#problem,
      compared: (result ?? comparison)?.steps ?? 0,
      ranges: result?.ranges ?? (comparison ? mergeRanges(comparison) : []),
      firstPath: result?.firstDivergence?.path ?? pathToPlot(comparison?.firstDivergence) ?? null,
      marks: this.#marks,
      findings,
    };
  }

  /** Pauses while the reader is being served. */
  pause(): void {
    this.#pausedUntil = performance.now() + PAUSE_MS;
  }

  stop(): Promise<void> {
    this.#stopping.abort();
    return this.done;
  }

  async #compare(): Promise<void> {
    const { tapes, criteria, result } = this.#pair;
    const [expected, actual] = tapes;
    if (result || !expected || !actual) return;
    const onStep = (soFar: { result: Comparison }): Promise<void> | undefined => {
      this.#comparison = soFar.result;
      return this.#yieldIfDue();
    };
    this.#comparison = (await compareTapes(expected, actual, { criteria, onStep })).result;
  }

  /** Marks are on a recording, and a run has its inputs where they really went. */
  async #readEvents(): Promise<Range[]> {
    const { tapes } = this.#pair;
    const inputs: Range[] = [];
    this.#pending = 'reading inputs';
    for (const tape of tapes) {
      const hasInputs = tape === tapes.at(-1);
      for await (const record of hasInputs || tape.summary.marks > 0 ? tape.events() : []) {
        const [{ kind, step, data }, note] = [record, noteOf(record)];
        if (note?.type === 'mark') this.#marks.push({ step, text: printable(note.text) });
        if (hasInputs && kind === 'input' && data.length > 1) addRange(inputs, step);
        await this.#yieldIfDue();
      }
    }
    return inputs;
  }

  async #checkBytes(ranges: Range[]): Promise<void> {
    this.#pending = 'checking the bytes';
    const check = async (tape: Tape, findings: Findings): Promise<void> => {
      for (const [first, last] of ranges) {
        for await (const { kind, step, data } of tape.records(first)) {
          if (step > last && kind === 'snapshot') break;
          if (step < first || step > last || (kind !== 'snapshot' && kind !== 'input')) continue;
          findings.addFrame(kind === 'input' ? 'client' : 'server', step, data);
          await this.#yieldIfDue();
        }
      }
    };
    // The build under test comes first.
    for (const [side, tape] of [...this.#pair.tapes.entries()].reverse())
      await check(tape, this.#findings[side] as Findings);
  }

  #yieldIfDue(): Promise<void> | undefined {
    this.#stopping.signal.throwIfAborted();
    if (performance.now() < this.#pausedUntil) return sleep(PAUSE_MS).then(() => this.#yieldIfDue());
    if (performance.now() - this.#yieldedAt < SLICE_MS) return undefined;
    return nextTurn().then(() => {
      this.#yieldedAt = performance.now();
    });
  }
}
