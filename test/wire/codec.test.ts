import * as oracle from '@msgpack/msgpack';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseJsonValues } from '../../wire/json-read.ts';
import { formatJson } from '../../wire/json-write.ts';
import { decode, Span } from '../../wire/read.ts';
import { scan } from '../../wire/scan.ts';
import { encode } from '../../wire/write.ts';
import { hex } from '../support/fixtures.ts';
import { anyInteger, anyValue, SEED } from '../support/values.ts';

it('reads back exactly the value that it wrote', () => {
  fc.assert(
    fc.property(anyValue, (value) => {
      expect(decode(encode(value))).toEqual(value);
      expect(decode(encode(value, 'godot'))).toEqual(value);
    }),
    { ...SEED, numRuns: 1000 },
  );
});

it('agrees with @msgpack/msgpack on plain values, in both directions', () => {
  const plain = fc.jsonValue().map((value) => JSON.parse(JSON.stringify(value).replaceAll('__proto__', 'proto')));
  fc.assert(
    fc.property(plain, (value) => {
      const ours = decode(Buffer.from(oracle.encode(value)));
      expect(JSON.parse(formatJson(ours))).toEqual(value);
      expect(oracle.decode(encode(ours))).toEqual(value);
    }),
    { ...SEED, numRuns: 500 },
  );
  fc.assert(
    fc.property(anyInteger, (value) => {
      expect(BigInt(oracle.decode(encode(value), { useBigInt64: true }))).toBe(BigInt(value));
    }),
    SEED,
  );
});

it('loses nothing but float widths through JSON', () => {
  const exact = (value) => formatJson(value, { widenFloats: true });
  fc.assert(
    fc.property(anyValue, (value) => {
      expect(Array.from(parseJsonValues(exact(value)), exact)).toEqual([exact(value)]);
    }),
    { ...SEED, numRuns: 1000 },
  );
});

it.each([
  ['cf ffffffffffffffff', '18446744073709551615'],
  ['d3 8000000000000000', '-9223372036854775808'],
  ['ca 3dcccccd', '0.1'],
  ['ca 41900000', '18.0'],
  ['cb 8000000000000000', '-0.0'],
  ['ca 7fc00000', '{"$float":"NaN"}'],
  ['82 a162 01 a161 02', '{"b":1,"a":2}'],
  ['81 01 c0', '{"$map":[[1,null]]}'],
  ['a2 c328', '{"$text":"c328"}'],
  ['c4 02 0102', '{"$bin":"0102"}'],
  ['d4 05 ff', '{"$ext":[5,"ff"]}'],
  ['a2 1b5b', '"\\u001b["'],
])('shows %s as %s', (bytes, json) => {
  expect(formatJson(decode(hex(bytes)))).toBe(json);
});

it.each([
  [255, 'ccff', 'ccff'],
  [256, 'cd0100', 'd10100'],
  [32_768, 'cd8000', 'cd8000'],
  [65_536, 'ce00010000', 'd200010000'],
  [2 ** 32, 'cf0000000100000000', 'd30000000100000000'],
])('writes %d as %s for Rust and %s for Godot', (value, rust, godot) => {
  expect([encode(value).toString('hex'), encode(value, 'godot').toString('hex')]).toEqual([rust, godot]);
});

it('finds every proper prefix of a value cut short', () => {
  fc.assert(
    fc.property(anyValue, fc.nat(), (value, position) => {
      const bytes = encode(value);
      expect(scan(bytes.subarray(0, position % bytes.length), 128).ok).toBe(false);
    }),
    { ...SEED, numRuns: 500 },
  );
});

it.each([
  ['100,000 nested arrays', Buffer.alloc(100_000, 0x91), /nested more than 128 deep/],
  ['an array that claims 4 billion items', hex('dd ffffffff 00'), /ends inside a value/],
  ['a string that claims 4 GB', hex('db ffffffff 41'), /ends inside a value/],
  ['the reserved byte', hex('91 c1'), /byte 1: the byte c1/],
])('refuses %s', (_, bytes, message) => {
  expect(() => decode(bytes)).toThrow(message);
});

it('scans to the same result when it is told of a like value', () => {
  fc.assert(
    fc.property(anyValue, anyValue, fc.nat(), (first, second, position) => {
      const around = (value) => encode([value, 'x'.repeat(200), [['y'.repeat(200)]], value]);
      const like = Span.of(around(first), 128);
      const bytes = around(second);
      for (const tried of [bytes, bytes.subarray(0, position % bytes.length)])
        expect(scan(tried, 128, like)).toEqual(scan(tried, 128));
    }),
    { ...SEED, numRuns: 300 },
  );
});

it('tells apart more short names than it remembers', () => {
  const names = Array.from({ length: 5000 }, (_, index) => `n${index}`);
  expect(decode(encode([...names, ...names]))).toEqual([...names, ...names]);
});
