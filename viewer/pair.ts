import { setImmediate as nextTurn } from 'node:timers/promises';
import { PathPattern } from '../differ/path.ts';
import { selectValues } from '../differ/select.ts';
import type { Criteria } from '../differ/snapshot.ts';
import type { Tape } from '../store/tape.ts';
import { readBatch } from '../wire/jsonl.ts';
import { Span } from '../wire/read.ts';
import { explainBytes } from './bytes.ts';
import type { ByteRow, History, StepView, TapeCard, TreeNode } from './model.ts';
import { textOf, viewStep, viewTree } from './step.ts';

const INPUT_STEPS_SHOWN = 20;
const HISTORY_RADIUS = 100;
const HISTORY_SLICE_STEPS = 16;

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
      // A jump must not wait for a plot.
      if (step % HISTORY_SLICE_STEPS === 0) await nextTurn();
      for (const [side, payload] of (await this.#payloads(step)).entries()) {
        const span = payload && Span.of(payload, limits.depthMax);
        const [value] = span ? selectValues(span, shapes.server, pattern) : [];
        history.sides[side]?.push(value === undefined ? null : textOf(value));
      }
    }
    return history;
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
