import { isNumber, numberOf } from '../wire/access.ts';
import { decimalOf } from '../wire/decimal.ts';
import { BadText, Ext, Float, type Integer, isInteger, type Value } from '../wire/value.ts';

export function sameScalar(expected: Value, actual: Value): boolean {
  // Object.is keeps 0 and -0 apart, and lets NaN equal itself.
  if (expected instanceof Float) return actual instanceof Float && Object.is(expected.value, actual.value);
  if (expected instanceof Uint8Array) return actual instanceof Uint8Array && Buffer.compare(expected, actual) === 0;
  if (expected instanceof BadText) return actual instanceof BadText && sameScalar(expected.bytes, actual.bytes);
  if (expected instanceof Ext) {
    return actual instanceof Ext && expected.type === actual.type && sameScalar(expected.bytes, actual.bytes);
  }
  return expected === actual;
}

/** Whether `written` is what jq or serde_json could have made of `actual`. */
export function sameAsJson(written: Value, actual: Value): boolean {
  if (written instanceof Float && isInteger(actual)) {
    return Number.isInteger(written.value) && BigInt(written.value) === BigInt(actual);
  }
  if (!(actual instanceof Float)) return sameScalar(written, actual);
  if (written === null) return !Number.isFinite(actual.value);
  if (!isNumber(written)) return false;
  return Object.is(new Float(numberOf(written), actual.bits).value, actual.value);
}

/** Exact for two integers, however large. */
function distance(expected: Float | Integer, actual: Float | Integer): number {
  if (isInteger(expected) && isInteger(actual)) return Math.abs(Number(BigInt(expected) - BigInt(actual)));
  return Math.abs(numberOf(expected) - numberOf(actual));
}

/** At most this share of two float32s' size lies between their distance and that of their decimals. */
const FLOAT32_ROUNDING = 2 ** -24;

/** The float32s 0.1 and 0.2 are within 0.1 of each other, as their decimals are. */
export function areWithin(amount: number, expected: Float | Integer, actual: Float | Integer): boolean {
  const exact = distance(expected, actual);
  if (exact <= amount) return true;
  const isNarrow = [expected, actual].some((number) => number instanceof Float && number.bits === 32);
  const rounding = FLOAT32_ROUNDING * (Math.abs(numberOf(expected)) + Math.abs(numberOf(actual)));
  if (amount === 0 || !isNarrow || exact > amount + rounding) return false;
  // The subtraction has a rounding of its own.
  return Number(Math.abs(decimalOf(expected) - decimalOf(actual)).toPrecision(10)) <= amount;
}
