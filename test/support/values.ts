import fc from 'fast-check';
import { BadText, Ext, Float, narrowInteger, WireMap } from '../../wire/value.ts';

export const SEED = { seed: 20_261_225 };

const bytes = fc.uint8Array({ maxLength: 20 }).map((array) => Buffer.from(array));

export const anyInteger = fc
  .oneof(
    fc.bigInt({ min: -(2n ** 63n), max: 2n ** 64n - 1n }),
    fc
      .tuple(fc.integer({ min: 0, max: 62 }), fc.bigInt({ min: -1n, max: 1n }), fc.constantFrom(1n, -1n))
      .map(([bits, offset, sign]) => sign * 2n ** BigInt(bits) + offset),
  )
  .map(narrowInteger);

const scalar = fc.oneof(
  fc.constantFrom(null, true, false, '_t', '__proto__', '$bin'),
  anyInteger,
  fc.string({ unit: 'binary', maxLength: 40 }),
  fc.float().map((value) => new Float(value, 32)),
  fc.double().map((value) => new Float(value, 64)),
  bytes,
  bytes.map((tail) => new BadText(Buffer.concat([Buffer.from([0xff]), tail]))),
  fc.tuple(fc.integer({ min: -128, max: 127 }), bytes).map(([type, data]) => new Ext(type, data)),
);

/** Any MessagePack value, with keys of any type that may repeat. */
export const anyValue = fc.letrec((tie) => ({
  value: fc.oneof(
    { depthSize: 'small', maxDepth: 4 },
    scalar,
    fc.array(tie('value'), { maxLength: 18 }),
    fc
      .array(fc.tuple(fc.oneof(fc.constantFrom('a', 'b', '_t', '__proto__'), scalar), tie('value')), { maxLength: 6 })
      .map((entries) => new WireMap(entries)),
  ),
})).value;
