// The float32 nearest to 0.1 is a little more than 0.1, and a person who writes 0.1 means it all the same.
import { Float, type Integer } from './value.ts';

/** The fewest digits that give this float32 again. */
export function shortestFloat32(value: number): number {
  for (let precision = 1; precision < 9; precision++) {
    const rounded = Number(value.toPrecision(precision));
    if (Math.fround(rounded) === value) return rounded;
  }
  return Number(value.toPrecision(9));
}

/** The number to compare with one that a person wrote. */
export function decimalOf(number: Float | Integer): number {
  if (!(number instanceof Float)) return Number(number);
  const { value, bits } = number;
  // A whole or a half is exact as it is, and most positions are one of those.
  return bits === 64 || Number.isInteger(value * 2) ? value : shortestFloat32(value);
}
