import { setImmediate as nextTurn } from 'node:timers/promises';
import { plural } from '../base/units.ts';
import { toChange } from '../differ/change.ts';
import { formatPath, PathPattern } from '../differ/path.ts';
import type { Criteria } from '../differ/snapshot.ts';
import type { StoredResult } from '../store/result.ts';
import type { Tape } from '../store/tape.ts';
import { readBatch } from '../wire/jsonl.ts';
import { snapshotNumber } from '../wire/profile.ts';
import { explainBytes } from './bytes.ts';
import { ComparedStep, textOf, textsOf } from './compared.ts';
import { isWorldPath, pointOf } from './history.ts';
import { logsAround } from './logs.ts';
import { mapsOf } from './map.ts';
import type { ByteRow, History, LogRow, StepChange, StepView, TreeNode, WorldView } from './model.ts';
import { treeOf } from './tree.ts';
import { WorldPair } from './world.ts';

const INPUT_STEPS_SHOWN = 20;
const CHANGES_MAX = 500;
const HISTORY_RADIUS = 100;
const HISTORY_SLICE_MS = 2;

/** One tape, or two that are compared. Steps are read when they are asked for. */
export class Pair {
  readonly tapes: Tape[];
  readonly criteria: Criteria;
  /** The verdict on the last tape, if it came from just this comparison. */
  readonly result: StoredResult | undefined;
  readonly #worlds: WorldPair;

  constructor(tapes: Tape[], criteria: Criteria, result?: StoredResult) {
    this.tapes = tapes;
    this.criteria = criteria;
    this.result = result;
    this.#worlds = new WorldPair(tapes, criteria);
  }

  /** With a crash's step that never came, which has the fatal input and the last output. */
  get steps(): number {
    const { tapes, result } = this;
    if (result) return Math.max(tapes.at(-1)?.steps ?? 0, (result.failedAt ?? -1) + 1);
    return Math.max(...tapes.map(({ steps, summary }) => steps + Number(summary.closedBy === 'server')));
  }

  async compare(step: number): Promise<ComparedStep> {
    return new ComparedStep(await this.#payloads(step), this.criteria);
  }

  async step(step: number): Promise<StepView> {
    const [compared, inputs] = await Promise.all([this.compare(step), this.#inputs(step)]);
    const [{ differences, payloads, spans }, { profile }] = [compared, this.criteria];
    const changes = differences.slice(0, CHANGES_MAX).map((difference): StepChange => {
      const { path, kind, ...values } = toChange(difference);
      const [expected, actual] = textsOf([values.expected, values.actual]);
      return { segments: difference.path.map((segment) => formatPath([segment])), path, kind, expected, actual };
    });
    const sides = mapsOf(compared, profile).map((map, side) =>
      payloads[side] ? { tick: snapshotNumber(spans[side], 'tick', profile)?.toString() ?? null, map } : null,
    );
    const caveat = payloads[0] && payloads[1] ? this.#caveatOn(step, differences.length) : null;
    return { step, sides, changes, omittedChanges: differences.length - changes.length, inputs, caveat };
  }

  async tree(step: number, only?: PathPattern): Promise<TreeNode> {
    return treeOf(await this.compare(step), this.criteria.profile.shapes.server, only);
  }

  async bytes(step: number): Promise<ByteRow[]> {
    return explainBytes(await this.#payloads(step), this.criteria.profile.limits.depthMax);
  }

  async world(step: number): Promise<WorldView> {
    return this.#worlds.view(step, this.#worlds.exists ? mapsOf(await this.compare(step), this.criteria.profile) : []);
  }

  logs(step: number): Promise<LogRow[]> {
    return logsAround(this.tapes, step, this.result?.hiddenDivergence);
  }

  async history(path: string, around: number): Promise<History> {
    const [pattern, points]: [PathPattern, History['points']] = [new PathPattern(path), []];
    const end = Math.min(this.steps, around + HISTORY_RADIUS + 1);
    if (this.#worlds.exists && isWorldPath(path)) return this.#worlds.history(path, around - HISTORY_RADIUS, end);
    for (let step = Math.max(0, around - HISTORY_RADIUS), yieldedAt = 0; step < end; step++) {
      points.push(pointOf(step, await this.tree(step, pattern), path));
      // A jump must not wait for a plot.
      if (performance.now() - yieldedAt > HISTORY_SLICE_MS) yieldedAt = await nextTurn().then(() => performance.now());
    }
    return { path, points };
  }

  /** The page compares with today's profile, and can go where the verdict did not. */
  #caveatOn(step: number, changes: number): string | null {
    if (!this.result) return null;
    const { steps, ranges, firstDivergence } = this.result;
    if (step >= steps) return `The verdict is about the first ${plural(steps, 'step')}, and not about this one.`;
    const didDiffer = ranges.some(([first, last]) => step >= first && step <= last);
    const counted = step === firstDivergence?.step ? firstDivergence.changes : didDiffer ? changes : 0;
    return counted === changes
      ? null
      : `The verdict counted ${plural(counted, 'change')} on this step, and today's profile and migrations give ${changes}. Replay it again.`;
  }

  #payloads(step: number): Promise<(Buffer | undefined)[]> {
    return Promise.all(this.tapes.map((tape) => (step < tape.steps ? tape.snapshot(step) : undefined)));
  }

  /** From the last side, since a run has its inputs where they really went. */
  async #inputs(last: number): Promise<StepView['inputs']> {
    const inputs: StepView['inputs'] = [];
    const first = Math.max(0, last - INPUT_STEPS_SHOWN);
    for await (const { kind, step, data } of this.tapes.findLast(({ steps }) => steps >= last)?.events(first) ?? []) {
      if (kind === 'snapshot' && step >= last) break;
      if (kind !== 'input' || step < first || step > last) continue;
      const { inputs: values, error } = readBatch(data, this.criteria.profile);
      const texts = error?.rejectsBatch ? [`rejected: ${error.message}`] : values.map(textOf);
      inputs.push(...texts.map((text) => ({ step, text })));
    }
    return inputs;
  }
}
