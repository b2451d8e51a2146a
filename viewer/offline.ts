import { gzipSync } from 'node:zlib';
import type { DiffResult, ReplayResult } from '../verdict/result.ts';
import { pageDocument } from './document.ts';
import type { Overview } from './model.ts';
import { cardOf, type Pair } from './pair.ts';
import { Survey } from './survey.ts';

/** Leaves the page itself room below 2 MB. */
const DATA_BYTES_MAX = 1_850_000;
const STEPS = { before: 20, after: 40 };

/** Each route is packed by itself, so that the page unpacks only what it shows. */
const pack = (route: string, content: unknown): string =>
  `${route} ${gzipSync(JSON.stringify(content)).toString('base64')}\n`;

/** The viewer as one file, with as many steps around `focusStep` as fit. */
export async function offlineDocument(
  pair: Pair,
  result: DiffResult | ReplayResult,
  focusStep: number,
): Promise<string> {
  const reach = {
    first: Math.max(0, focusStep - STEPS.before),
    last: Math.min(pair.steps - 1, focusStep + STEPS.after),
  };
  const nearestFirst = Array.from({ length: reach.last - reach.first + 1 }, (_, offset) => reach.first + offset);
  nearestFirst.sort((left, right) => Math.abs(left - focusStep) - Math.abs(right - focusStep));
  let [data, firstStep, lastStep] = ['', focusStep, focusStep];
  for (const step of nearestFirst) {
    const packed =
      pack(`trees?n=${step}`, await pair.trees(step)) +
      pack(`step?n=${step}`, await pair.step(step)) +
      pack(`bytes?n=${step}`, await pair.bytes(step));
    if (data !== '' && data.length + packed.length > DATA_BYTES_MAX) break;
    data += packed;
    [firstStep, lastStep] = [Math.min(firstStep, step), Math.max(lastStep, step)];
  }
  const survey = new Survey(pair, firstStep, lastStep, result);
  await survey.done;
  const { verdict, reason } = result;
  const output = ('failure' in result && result.failure?.stderr) || [];
  const overview: Overview = {
    sides: pair.tapes.map((tape) => cardOf(tape.header.id, tape)),
    firstStep,
    lastStep,
    focusStep,
    verdict,
    explanation: reason === null ? undefined : { reason, output },
  };
  return pageDocument(pack('overview', overview) + pack('timeline', survey.timeline) + data);
}
