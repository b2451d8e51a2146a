import { Span } from '../wire/read.ts';
import { encode } from '../wire/write.ts';
import { isCount, listOf, orAbsent } from './check.ts';
import { damage } from './checksum.ts';

/** The server's clock at the start of a tape, in µs. */
export interface ClockStart {
  /** The wall clock as the process began, since 1970. */
  wallUs: number;
  /** From there to just before, and just after, it accepted its client. */
  beforeAcceptUs: number;
  afterAcceptUs: number;
  /** The monotonic clock as the process began. A tape before format 4 lacks it. */
  monotonicUs?: number;
}

/** For inputs that come with no clock. It is fixed, so that the times in a log repeat. */
export const DEFAULT_START: ClockStart = { wallUs: Date.UTC(2026, 0, 1) * 1000, beforeAcceptUs: 0, afterAcceptUs: 0 };

export const CLOCK_UNIT_US = 100;

/** The moment of bytes that become readable as soon as those before them have been read. */
export const ONCE_READ = 2 ** 50;

/** One step's `clock` record. docs/tape-format.md says what the numbers mean. */
export interface StepClock {
  samples: number[];
  /** One for each input of the step. */
  moments: number[];
  /** Only where the moments do not say it all: each time that more of the client's stream became readable. */
  arrivals?: Arrival[];
}

/** For a step in which the clock moved while a thread worked. */
export interface StepLength {
  wholeNs: number;
  /** The part that the loop's other waits took. */
  sleptNs: number;
  /** The lengths of the waits by which it polled for that work. */
  pollsNs: number[];
}

/** It was readable for this many whole inputs, from the step's first, and this many bytes of the next. */
export type Arrival = [inputs: number, bytes: number, moment: number];

export function encodeClock({ samples, moments, arrivals }: StepClock): Buffer {
  return encode(arrivals ? [samples, moments, arrivals] : [samples, moments]);
}

const isCounts = listOf(isCount);
const isArrivals = orAbsent(listOf((value): value is Arrival => isCounts(value) && value.length === 3));

export function decodeClock(data: Buffer): StepClock {
  const value = Span.of(data, 4)?.value();
  const [samples, moments, arrivals] = Array.isArray(value) ? value : [];
  if (isCounts(samples) && isCounts(moments) && isArrivals(arrivals)) return { samples, moments, arrivals };
  throw damage('a record of the clock is malformed');
}
