import { Span } from '../wire/read.ts';
import { encode } from '../wire/write.ts';
import { isCount, listOf } from './check.ts';
import { damage } from './checksum.ts';

/** The server's clock at the start of a tape, in µs. */
export interface ClockStart {
  /** The wall clock as the process began, since 1970. */
  wallUs: number;
  /** From there to just before, and just after, it accepted its client. */
  beforeAcceptUs: number;
  afterAcceptUs: number;
}

/** For inputs that come with no clock. It is fixed, so that the times in a log repeat. */
export const DEFAULT_START: ClockStart = { wallUs: Date.UTC(2026, 0, 1) * 1000, beforeAcceptUs: 0, afterAcceptUs: 0 };

export const CLOCK_UNIT_US = 100;

/** One step's `clock` record. docs/tape-format.md says what the numbers mean. */
export interface StepClock {
  samples: number[];
  /** One for each input of the step. */
  moments: number[];
}

export function encodeClock({ samples, moments }: StepClock): Buffer {
  return encode([samples, moments]);
}

export function decodeClock(data: Buffer): StepClock {
  const value = Span.of(data, 4)?.value();
  const [samples, moments] = Array.isArray(value) ? value : [];
  const isCounts = listOf(isCount);
  if (isCounts(samples) && isCounts(moments)) return { samples, moments };
  throw damage('a record of the clock is malformed');
}
