import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../base/error.ts';
import type { Comparison } from '../differ/runs.ts';
import { compareTapes } from '../differ/tapes.ts';
import { noteOf } from '../store/note.ts';
import type { Tape } from '../store/tape.ts';
import { Findings } from '../wire/findings.ts';
import type { Timeline } from './model.ts';
import type { Pair } from './pair.ts';

/** Long work gives way this often, so that a jump to a step never waits for it. */
const SLICE_MS = 2;
const REST_MS = 150;
const BINS = 600;

/** Consecutive divergent steps as one range, however the difference spreads within it. */
function mergeRanges({ ranges }: Comparison): Timeline['ranges'] {
  const merged: Timeline['ranges'] = [];
  for (const { firstStep, lastStep } of ranges) {
    const last = merged.at(-1);
    if (last?.[1] === firstStep - 1) last[1] = lastStep;
    else merged.push([firstStep, lastStep]);
  }
  return merged;
}

/** Fills in a timeline in the background. What it has so far can be read at any time. */
export class Survey {
  /** Never rejects: a failure shows in `pending`. */
  readonly done: Promise<void>;
  readonly #timeline: Timeline = {
    pending: 'reading inputs',
    compared: 0,
    inputBins: [],
    marks: [],
    findings: [],
    ranges: [],
  };
  readonly #stopping = new AbortController();
  readonly #findings: Findings;
  #comparison: Comparison | undefined;
  #breathedAt = 0;
  #restsUntil = 0;

  /** With `known`, the runs are not compared again. */
  constructor(pair: Pair, first: number, last: number, known?: Comparison) {
    this.#findings = new Findings(pair.criteria.profile);
    this.#comparison = known;
    this.done = this.#work(pair, first, last).then(
      () => this.#setPending(null),
      (error: unknown) => this.#setPending(`stopped: ${messageOf(error)}`),
    );
  }

  get timeline(): Timeline {
    const findings = this.#findings.list().map(({ firstStep, severity, kind, direction, path, count, message }) => ({
      step: firstStep,
      severity,
      text: `${kind} from the ${direction}${path && ` at ${path}`} (${count}×): ${message}`,
    }));
    const comparison = this.#comparison;
    return {
      ...this.#timeline,
      findings,
      compared: comparison?.steps ?? 0,
      ranges: comparison ? mergeRanges(comparison) : [],
    };
  }

  /** Rests while the reader is being served. */
  giveWay(): void {
    this.#restsUntil = performance.now() + REST_MS;
  }

  stop(): Promise<void> {
    this.#stopping.abort();
    return this.done;
  }

  async #work(pair: Pair, first: number, last: number): Promise<void> {
    const [[expected, actual], { criteria }] = [pair.tapes, pair];
    if (actual && !this.#comparison) {
      this.#setPending('comparing');
      const onStep = ({ result }: { result: Comparison }): Promise<void> | undefined => {
        this.#comparison = result;
        return this.#breathe();
      };
      this.#comparison = (await compareTapes(expected, actual, { criteria, onStep })).result;
    }
    await this.#countEvents(expected, first, last);
    this.#setPending('checking the bytes');
    for await (const { kind, step, data } of expected.records(first)) {
      if (step > last && kind === 'snapshot') break;
      if (step < first || (kind !== 'snapshot' && kind !== 'input')) continue;
      this.#findings.addFrame(kind === 'input' ? 'client' : 'server', step, data);
      await this.#breathe();
    }
  }

  async #countEvents(tape: Tape, first: number, last: number): Promise<void> {
    const count = last - first + 1;
    const inputBins = Array.from({ length: Math.max(0, Math.min(BINS, count)) }, () => 0);
    const marks: Timeline['marks'] = [];
    for await (const record of tape.events(first)) {
      const { kind, step, data } = record;
      const [note, bin] = [noteOf(record), Math.floor(((step - first) * inputBins.length) / count)];
      if (step < first || step > last) continue;
      if (note?.type === 'mark') marks.push({ step, text: note.text });
      if (kind === 'input' && data.length > 1) inputBins[bin] = (inputBins[bin] ?? 0) + 1;
      await this.#breathe();
    }
    Object.assign(this.#timeline, { inputBins, marks });
  }

  #breathe(): Promise<void> | undefined {
    this.#stopping.signal.throwIfAborted();
    if (performance.now() < this.#restsUntil) return sleep(REST_MS).then(() => this.#breathe());
    if (performance.now() - this.#breathedAt < SLICE_MS) return undefined;
    return nextTurn().then(() => {
      this.#breathedAt = performance.now();
    });
  }

  #setPending(pending: string | null): void {
    this.#timeline.pending = pending;
  }
}
