import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Framer } from '../../wire/framer.ts';
import { DEFAULT_LIMITS } from '../../wire/limits.ts';
import { frame, PREFIXES } from '../../wire/prefix.ts';
import { toHex } from '../../wire/value.ts';
import { encode } from '../../wire/write.ts';
import { hex } from '../support/fixtures.ts';
import { anyValue, SEED } from '../support/values.ts';

const framerFor = (prefix = undefined) => new Framer({ prefix, limits: DEFAULT_LIMITS });
const payloadsIn = (events) => events.flatMap((event) => (event.type === 'frame' ? [event.payload] : []));

it('gives the same frames for any split of the stream', () => {
  const asHex = (bytes) => Buffer.from(bytes).toString('hex');
  const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  fc.assert(
    fc.property(
      fc.array(anyValue, { minLength: 1 }),
      fc.constantFrom(...PREFIXES),
      sizes,
      (values, prefix, chunkSizes) => {
        const payloads = values.map((value) => encode(value));
        const stream = Buffer.concat(payloads.map((payload) => frame(payload, prefix)));
        // A 32-bit prefix is detected, in either byte order.
        const framer = framerFor(prefix.startsWith('u16') ? prefix : undefined);
        const events = [];
        for (let offset = 0, turn = 0; offset < stream.length; turn++) {
          const end = offset + chunkSizes[turn % chunkSizes.length];
          events.push(...framer.push(stream.subarray(offset, end)));
          offset = end;
        }
        expect(payloadsIn(events).map(asHex)).toEqual(payloads.map(asHex));
        expect(events.map(({ type }) => type)).toEqual(payloads.flatMap(() => ['begin', 'frame']));
      },
    ),
    { ...SEED, numRuns: 500 },
  );
});

it('says that a frame has begun at its first byte', () => {
  expect(framerFor().push(hex('00'))).toEqual([{ type: 'begin' }]);
});

it.each([256, 65_536])('detects the byte order of a %d-byte frame, whose length reads both ways', (size) => {
  const payload = encode('x'.repeat(size - (size > 256 ? 3 : 2)));
  for (const prefix of ['u32be', 'u32le'])
    expect(payloadsIn(framerFor().push(frame(payload, prefix))).map(toHex)).toEqual([toHex(payload)]);
});

it.each([
  ['a 4 GB length', hex('ffffffff 00'), /claims 4294967295 bytes/],
  ['HTTP', Buffer.from('GET / HTTP/1.1\r\n\r\n'), /looks like HTTP/],
  ['a 16-bit prefix', frame(encode('x'.repeat(600)), 'u16be'), /profile.prefix: u16be/],
])('gives up on %s, and keeps its bytes', (_, bytes, reason) => {
  const framer = framerFor();
  expect(framer.push(bytes).slice(1)).toEqual([
    { type: 'unframed', reason: expect.stringMatching(reason) },
    { type: 'raw', bytes },
  ]);
  expect(framer.push(hex('01'))).toEqual([{ type: 'raw', bytes: hex('01') }]);
});

it('hands over a half-received frame', () => {
  const framer = framerFor();
  framer.push(hex('00000001 c0 00000005 93'));
  expect(framer.giveUpIfSuspect()).toEqual([]);
  expect(framer.takeRest()).toEqual(hex('00000005 93'));
});
