import { isNumber, numberOf } from '../wire/access.ts';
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
export function distance(expected: Float | Integer, actual: Float | Integer): number {
  if (isInteger(expected) && isInteger(actual)) return Math.abs(Number(BigInt(expected) - BigInt(actual)));
  return Math.abs(numberOf(expected) - numberOf(actual));
}
