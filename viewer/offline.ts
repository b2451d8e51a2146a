import { gzipSync } from 'node:zlib';
import { addRange } from '../differ/runs.ts';
import { pageDocument } from './document.ts';
import type { Range, StepView } from './model.ts';
import { overviewOf, stepsOf } from './overview.ts';
import type { Pair } from './pair.ts';
import { TimelineBuilder } from './timeline.ts';

/** Leaves the page itself, its verdict and its timeline room below 2 MB. */
const STEPS_BYTES_MAX = 1_600_000;
const DATA_BYTES_MAX = 1_900_000;
const ABRIDGED_CHANGES = 20;
const STEPS = { before: 20, after: 40 };

/** Each route is packed by itself, so that the page unpacks only what it shows. */
export const pack = (route: string, content: unknown): string =>
  `${route} ${gzipSync(JSON.stringify(content)).toString('base64')}\n`;

/** The viewer as one file, with as many steps as fit around those that the result points at. */
export async function offlineDocument(pair: Pair): Promise<string> {
  const named = pair.result ? stepsOf(pair.result) : [];
  const centres = (named.length > 0 ? named : [(pair.result?.steps || pair.steps) - 1]).map((step) =>
    Math.min(step, pair.steps - 1),
  );
  const offsets = Array.from({ length: STEPS.before + STEPS.after + 1 }, (_, index) => index - STEPS.before);
  offsets.sort((left, right) => Math.abs(left) - Math.abs(right));
  const nearestFirst = new Set(offsets.flatMap((offset) => centres.map((centre) => centre + offset)));
  const keptSteps: number[] = [];
  let data = '';
  const wanted = [...nearestFirst].filter((one) => one >= 0 && one < pair.steps);
  // A world is quick to read only in order.
  const worlds = new Map<number, string>();
  for (const step of wanted.toSorted((left, right) => left - right))
    worlds.set(step, pack(`world?n=${step}`, await pair.world(step)));
  for (const step of wanted) {
    const view = await pair.step(step);
    const parts = [pack(`step?n=${step}`, view)];
    for (const part of ['logs', 'tree', 'bytes'] as const)
      parts.push(pack(`${part}?n=${step}`, await pair[part](step)));
    parts.splice(2, 0, worlds.get(step) as string);
    const fits = (text: string): boolean => data.length + text.length <= STEPS_BYTES_MAX;
    if (!centres.includes(step) && !fits(parts.join(''))) break;
    // Of a huge snapshot, the page says which parts it lacks.
    if (!fits(parts[0] as string)) parts[0] = pack(`step?n=${step}`, abridged(view));
    for (const part of parts) if (fits(part)) data += part;
    keptSteps.push(step);
  }
  keptSteps.sort((left, right) => left - right);
  const keptRanges: Range[] = [];
  for (const step of keptSteps) addRange(keptRanges, step);
  const builder = new TimelineBuilder(pair, keptRanges);
  await builder.done;
  data += pack('overview', { ...overviewOf(pair), focusStep: Math.max(0, centres[0] ?? 0), keptSteps });
  for (const part of [pack('timeline', builder.timeline), pack('inputs', await builder.inputs)])
    if (data.length + part.length <= DATA_BYTES_MAX) data += part;
  return pageDocument(data);
}

function abridged({ sides, changes, omittedChanges, ...view }: StepView): StepView {
  const kept = changes.slice(0, ABRIDGED_CHANGES);
  return {
    ...view,
    sides: sides.map((side) => side && { ...side, map: null }),
    changes: kept,
    omittedChanges: omittedChanges + changes.length - kept.length,
    caveat: view.caveat ?? 'This file had no room for all of this step. "sr-tape view" shows it.',
  };
}
