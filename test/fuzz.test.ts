import { readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect } from 'vitest';
import { SrTapeError } from '../base/error.ts';
import { decodeText } from '../base/text-file.ts';
import { Rules } from '../differ/rules.ts';
import { diffSnapshots } from '../differ/snapshot.ts';
import { Simulation } from '../gauntlet/simulation.ts';
import { appendCrc } from '../store/checksum.ts';
import { encodeSection } from '../store/file-format.ts';
import { Findings } from '../wire/findings.ts';
import { Framer } from '../wire/framer.ts';
import { formatJson } from '../wire/json-write.ts';
import { parseBatch, readBatch } from '../wire/jsonl.ts';
import { frame } from '../wire/prefix.ts';
import { buildProfile } from '../wire/profile.ts';
import { decode } from '../wire/read.ts';
import { encode } from '../wire/write.ts';
import { IS_SOAK, it } from './support/fixtures.ts';
import { batch, seeded } from './support/player.ts';
import { recordsOf, writeTape } from './support/tapes.ts';
import { anyValue, SEED } from './support/values.ts';

const SOAK_MS = 60_000;
const MEMORY_GROWTH_MAX = 300_000_000;
const profile = buildProfile();
const simulation = new Simulation();
simulation.update([]);
const VALUES = fc.sample(anyValue, { ...SEED, numRuns: 200 });
const PAYLOADS = [
  ...VALUES.map((value) => encode(value)),
  encode(simulation.snapshot()),
  batch(3, { Interact: [1, 'Talk'] }),
];
const TELLING_BYTES = [0x00, 0xff, 0x7f, 0x80, 0xc1, 0xdb, 0xdd, 0xdf, 0x91, 0x22, 0x5c, 0x5b, 0x7b, 0x0a];

function mutate(original, random) {
  const below = (limit) => Math.floor(random() * limit);
  let bytes = Buffer.from(original);
  for (let edits = 1 + below(4); edits > 0; edits--) {
    const [at, kind] = [below(bytes.length), below(5)];
    if (kind === 0) bytes[at] ^= 1 << below(8);
    else if (kind === 1) bytes[at] = TELLING_BYTES[below(TELLING_BYTES.length)];
    else if (kind === 2) bytes = Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + 1 + below(8))]);
    else if (kind === 3)
      bytes = Buffer.concat([
        bytes.subarray(0, at),
        ...Array(1 + below(200)).fill(bytes.subarray(at, at + 1 + below(4))),
        bytes.subarray(at),
      ]);
    else bytes[at] = below(256);
  }
  return bytes;
}

/** Feeds `parse` mutations of the samples: a fixed number, or in a soak for a minute. Only our own errors may come out. */
async function fuzz(name, samples, count, parse) {
  const [random, startedAt, memoryBefore] = [seeded(7), performance.now(), process.memoryUsage.rss()];
  const outcomes = { taken: 0, refused: 0, growthMb: 0 };
  for (let turn = 0; IS_SOAK ? performance.now() - startedAt < SOAK_MS : turn < count; turn++) {
    const sample = samples[Math.floor(random() * samples.length)];
    try {
      await parse(mutate(sample, random), sample, random);
      outcomes.taken++;
    } catch (error) {
      if (!(error instanceof SrTapeError) || /\b(undefined|NaN|\[object)\b/.test(error.message)) throw error;
      outcomes.refused++;
    }
    if (turn % 500 === 0)
      outcomes.growthMb = Math.max(outcomes.growthMb, Math.round((process.memoryUsage.rss() - memoryBefore) / 1e6));
  }
  if (IS_SOAK) console.info(name, outcomes);
  expect(outcomes.growthMb * 1e6).toBeLessThan(MEMORY_GROWTH_MAX);
  return outcomes;
}

it('the framer accounts for every byte of any stream', async () => {
  const streams = PAYLOADS.map((payload, index) =>
    Buffer.concat([payload, PAYLOADS.at(-index)].map((part) => frame(part, index % 2 ? 'u32be' : 'u32le'))),
  );
  const { refused } = await fuzz('framer', streams, 5000, (bytes, _, random) => {
    const [framer, cut] = [
      new Framer({ prefix: undefined, limits: profile.limits }),
      Math.floor(random() * bytes.length),
    ];
    const events = [
      ...framer.push(bytes.subarray(0, cut)),
      ...framer.push(bytes.subarray(cut)),
      ...framer.giveUpIfSuspect(),
    ];
    const out = Buffer.concat([...events.flatMap((event) => event.framed ?? event.bytes ?? []), framer.takeRest()]);
    if (!out.equals(bytes)) throw new Error(`Lost bytes of ${bytes.toString('hex')}`);
  });
  expect(refused).toBe(0);
});

it('MessagePack is read, linted and compared, or refused', async () => {
  const criteria = { profile, rules: new Rules({ unordered: ['*'], tolerance: ['0.1'] }) };
  const { taken, refused } = await fuzz('MessagePack', PAYLOADS, 5000, (bytes, sample) => {
    for (const direction of ['client', 'server']) new Findings(profile).addFrame(direction, 0, bytes);
    readBatch(bytes, profile);
    for (const difference of diffSnapshots(sample, bytes, criteria).differences) difference.values();
    formatJson(decode(bytes));
  });
  expect(Math.min(taken, refused)).toBeGreaterThan(500);
});

it('JSON text is read or refused', async () => {
  const lines = VALUES.map((value) => Buffer.from(`[{"tick":1,"action":{"Use":${formatJson(value)}}}]\n`));
  const quiet = () => undefined;
  const { taken, refused } = await fuzz('JSON', lines, 5000, (bytes) =>
    parseBatch(decodeText(bytes, 'f'), 'f', profile, quiet),
  );
  expect(Math.min(taken, refused)).toBeGreaterThan(50);
});

it('a .srtape is read or refused, also where its checksums were made to fit', async ({ box }) => {
  const id = await writeTape(box.dir, { snapshots: PAYLOADS.slice(0, 30), inputs: [[1, batch(0, 'Pause')]] });
  await box.run('export', id, '--out', 'seed.srtape');
  const file = readFileSync(box.path('seed.srtape'));
  const sections = [];
  for (let at = 20; at < file.length; at += 12 + file.readUInt32BE(at + 4)) {
    sections.push({
      tag: file.toString('latin1', at, at + 4),
      body: file.subarray(at + 8, at + 8 + file.readUInt32BE(at + 4)),
    });
  }
  const { refused } = await fuzz('.srtape', [file, ...sections.map(({ body }) => body)], 600, (bytes, sample) => {
    const refit = ({ tag, body }) =>
      encodeSection(tag, body !== sample ? body : tag === 'BLCK' ? appendCrc(bytes.subarray(0, -4)) : bytes);
    writeFileSync(
      box.path('fuzzed.srtape'),
      sample === file ? bytes : Buffer.concat([file.subarray(0, 20), ...sections.map(refit)]),
    );
    return recordsOf(box.dir, box.path('fuzzed.srtape'));
  });
  expect(refused).toBeGreaterThan(300);
});
