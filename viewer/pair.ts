import { PathPattern } from '../differ/path.ts';
import { selectValues } from '../differ/select.ts';
import type { Criteria } from '../differ/snapshot.ts';
import { noteOf } from '../store/note.ts';
import type { Tape } from '../store/tape.ts';
import { readBatch } from '../wire/jsonl.ts';
import { Span } from '../wire/read.ts';
import { explainBytes } from './bytes.ts';
import type { ByteRow, History, StepView, TapeCard, Timeline, TreeNode } from './model.ts';
import { textOf, viewStep, viewTree } from './step.ts';

const INPUT_STEPS_SHOWN = 20;
const HISTORY_RADIUS = 100;
const BINS = 600;

export function cardOf(id: string, { header, summary }: Pick<Tape, 'header' | 'summary'>): TapeCard {
  const { name, createdAt, role, source, server } = header;
  return { id, name, createdAt, build: server.build, steps: summary.steps, source: role === 'run' ? source : null };
}

/** One tape, or two that are compared. Steps are read when they are asked for. */
export class Pair {
  readonly tapes: [Tape, ...Tape[]];
  readonly criteria: Criteria;

  constructor(tapes: [Tape, ...Tape[]], criteria: Criteria) {
    this.tapes = tapes;
    this.criteria = criteria;
  }

  get steps(): number {
    return Math.max(...this.tapes.map(({ steps }) => steps));
  }

  async step(step: number): Promise<StepView> {
    const [payloads, inputs] = await Promise.all([this.#payloads(step), this.#inputs(step)]);
    return { ...viewStep(step, payloads, this.criteria), inputs };
  }

  async trees(step: number): Promise<(TreeNode | null)[]> {
    return (await this.#payloads(step)).map((payload) => (payload ? viewTree(payload, this.criteria.profile) : null));
  }

  async bytes(step: number): Promise<ByteRow[][]> {
    return (await this.#payloads(step)).map((payload) =>
      payload ? explainBytes(payload, this.criteria.profile.limits.depthMax) : [],
    );
  }

  async history(path: string, around: number): Promise<History> {
    const { limits, shapes } = this.criteria.profile;
    const pattern = new PathPattern(path);
    const history: History = { steps: [], sides: this.tapes.map(() => []) };
    for (
      let step = Math.max(0, around - HISTORY_RADIUS);
      step < Math.min(this.steps, around + HISTORY_RADIUS + 1);
      step++
    ) {
      history.steps.push(step);
      for (const [side, payload] of (await this.#payloads(step)).entries()) {
        const span = payload && Span.of(payload, limits.depthMax);
        const [value] = span ? selectValues(span, shapes.server, pattern) : [];
        history.sides[side]?.push(value === undefined ? null : textOf(value));
      }
    }
    return history;
  }

  /** The inputs and marks between two steps, both included. */
  async events(first: number, last: number): Promise<Pick<Timeline, 'inputBins' | 'marks'>> {
    const count = last - first + 1;
    const inputBins = Array.from({ length: Math.max(0, Math.min(BINS, count)) }, () => 0);
    const marks: Timeline['marks'] = [];
    for await (const record of this.tapes[0].events(first)) {
      const { kind, step, data } = record;
      const [note, bin] = [noteOf(record), Math.floor(((step - first) * inputBins.length) / count)];
      if (step < first || step > last) continue;
      if (note?.type === 'mark') marks.push({ step, text: note.text });
      if (kind === 'input' && data.length > 1) inputBins[bin] = (inputBins[bin] ?? 0) + 1;
    }
    return { inputBins, marks };
  }

  #payloads(step: number): Promise<(Buffer | undefined)[]> {
    return Promise.all(this.tapes.map((tape) => (step < tape.steps ? tape.snapshot(step) : undefined)));
  }

  /** From the last side, since a run has its inputs where they really went. */
  async #inputs(last: number): Promise<StepView['inputs']> {
    const inputs: StepView['inputs'] = [];
    const first = Math.max(0, last - INPUT_STEPS_SHOWN);
    for await (const { kind, step, data } of (
      this.tapes.findLast(({ steps }) => steps >= last) ?? this.tapes[0]
    ).events(first)) {
      if (kind === 'snapshot' && step >= last) break;
      if (kind !== 'input' || step < first || step > last) continue;
      const { inputs: values, error } = readBatch(data, this.criteria.profile);
      const texts = error?.rejectsBatch ? [`rejected: ${error.message}`] : values.map(textOf);
      inputs.push(...texts.map((text) => ({ step, text })));
    }
    return inputs;
  }
}
