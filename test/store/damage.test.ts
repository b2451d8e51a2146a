import { randomBytes } from 'node:crypto';
import { chmodSync, cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync, constants } from 'node:zlib';
import { expect } from 'vitest';
import { exportTape } from '../../store/care/share.ts';
import { appendCrc } from '../../store/checksum.ts';
import { encodeSection } from '../../store/file-format.ts';
import { AS_USER, IS_SOAK, it } from '../support/fixtures.ts';
import { batch, seeded } from '../support/player.ts';
import { CLI } from '../support/sandbox.ts';
import { payloadsOf, storeIn, workspaceIn, writeTape } from '../support/tapes.ts';

const MUTATIONS = IS_SOAK ? 1000 : 120;

async function storeLongTape(box) {
  const random = seeded(1);
  const snapshots = Array.from({ length: 800 }, (_, tick) => ({ tick, x: random() }));
  const inputs = Array.from({ length: 80 }, (_, index) => [index * 10, batch(index, 'MoveEast')]);
  const id = await writeTape(box.dir, {
    name: 'long',
    snapshots,
    inputs,
    notes: [[700, { type: 'mark', text: 'late' }]],
  });
  await storeIn(box.dir).annotate(id, { moves: [{ input: 1, step: 11 }], settledSteps: 800 });
  await exportTape(workspaceIn(box.dir), id, box.path('long.srtape'));
  return id;
}

/** As a killed recorder leaves it: the last steps are in the journal, one entry packed, and nothing is sealed. */
async function storeUnsealedTape(box, header) {
  const writer = storeIn(box.root).create({ ...header, id: 'unsealed00' });
  for (let step = 0; step < 300; step++) {
    writer.append({ kind: 'snapshot', step, timeUs: step, data: batch(step, 'x'.repeat(step === 270 ? 300_000 : 1)) });
    if (step % 20 === 19) await writer.flush();
  }
  cpSync(join(box.root, 'recordings', 'unsealed00'), box.path('recordings', 'unsealed00'), { recursive: true });
  await writer.close();
  return 'unsealed00';
}

async function everythingIn(box, reference) {
  await using tape = await storeIn(box.dir).open(reference);
  const records = [];
  for await (const { data, ...rest } of tape.records()) records.push(JSON.stringify([rest, data.toString('base64')]));
  return {
    header: tape.header,
    annotations: tape.annotations,
    complete: tape.summary.complete,
    records,
  };
}

it(`reports each of ${MUTATIONS} flipped bits and cuts, unless it is harmless`, async ({ box }) => {
  const id = await storeLongTape(box);
  const references = [box.path('long.srtape'), id, await storeUnsealedTape(box, (await everythingIn(box, id)).header)];
  const originals = await Promise.all(references.map((reference) => everythingIn(box, reference)));
  const random = seeded(2);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const outcomes = { reported: 0, harmless: 0 };
  for (let turn = 0; turn < MUTATIONS; turn++) {
    const [reference, original] = [references[turn % 3], originals[turn % 3]];
    const folder = box.path('recordings', reference);
    const files =
      turn % 3 === 0 ? [reference] : readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
    const candidates = files.filter((file) => statSync(file).isFile() && statSync(file).size > 0);
    const path =
      random() < 0.5 ? pick(candidates) : (candidates.find((file) => /\.(ldb|log)$/.test(file)) ?? pick(candidates));
    const bytes = readFileSync(path);
    const [damaged, offset] = [Buffer.from(bytes), Math.floor(random() * bytes.length)];
    damaged[offset] ^= 1 << Math.floor(random() * 8);
    writeFileSync(path, random() < 0.25 ? bytes.subarray(0, offset) : damaged);
    const read = await everythingIn(box, reference).catch((error) => error);
    writeFileSync(path, bytes);
    if (read instanceof Error) expect(read.code, read.stack).toMatch(/^(damaged-tape|not-a-tape)$/);
    else expect(read, `${path} at ${offset}`).toEqual(original);
    outcomes[read instanceof Error ? 'reported' : 'harmless']++;
  }
  expect(outcomes.reported).toBeGreaterThan(MUTATIONS / 2);
  if (IS_SOAK) console.info(outcomes);
});

it('gives no verdict from a damaged tape, lists its problems, and recovers what is whole', async ({ box }) => {
  await storeLongTape(box);
  const bytes = readFileSync(box.path('long.srtape'));
  bytes[bytes.indexOf('BLCK', bytes.indexOf('BLCK') + 1) + 200] ^= 1;
  box.write('hurt.srtape', bytes);
  const readers = [
    ['replay', 'hurt.srtape', '--against', 'gauntlet'],
    ['diff', 'long', 'hurt.srtape'],
    ['lint', 'hurt.srtape'],
    ['inputs', 'hurt.srtape'],
    ['import', 'hurt.srtape'],
  ];
  for (const args of readers)
    expect(await box.run(...args)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining('is damaged') });
  expect(await box.json('verify', 'hurt.srtape')).toMatchObject({
    exit: 1,
    ok: false,
    steps: 544,
    problems: [expect.stringMatching(/^bytes \d+ to \d+ are damaged/), 'missing: steps 256 to 511'],
  });
  const { id, ...recovered } = await box.json('recover', 'hurt.srtape');
  expect(recovered).toEqual({ exit: 1, steps: 256, strandedSteps: 288, lost: ['steps 256 to 511'] });
  expect(await box.json('verify', id)).toMatchObject({ ok: true, complete: false });
  expect(await box.json('diff', 'long', id)).toMatchObject({ verdict: 'inconclusive', steps: 256, divergentSteps: 0 });
  expect(await box.json('show', id, '--step', '700')).toMatchObject({ tick: 700 });
  expect(await box.json('recover', 'long.srtape')).toMatchObject({ exit: 0, steps: 800, lost: [] });
});

it('finds any step of a stored tape by itself, and never one from a damaged block', async ({ box }) => {
  const [id, store] = [await storeLongTape(box), storeIn(box.dir)];
  const [snapshots, steps] = [await payloadsOf(box.dir, id, 'snapshot'), [0, 255, 256, 511, 512, 799, 800]];
  expect(await Promise.all(steps.map((step) => store.peek(id, step)))).toEqual(steps.map((step) => snapshots[step]));
  await using tape = await store.open(id);
  const digest = Buffer.from(tape.blockAt(300).digest, 'hex');
  for (const name of readdirSync(box.path('recordings', id, 'db'))) {
    const bytes = readFileSync(box.path('recordings', id, 'db', name));
    if (bytes.includes(digest)) bytes[bytes.indexOf(digest) + 500] ^= 1;
    box.write(`recordings/${id}/db/${name}`, bytes);
  }
  expect(await box.json('show', id, '--step', '300')).toMatchObject({ exit: 2, error: { code: 'damaged-tape' } });
});

it('recovers every step of the tables after a damaged one', async ({ box }) => {
  const id = await writeTape(box.dir, { snapshots: Array.from({ length: 1700 }, () => randomBytes(2000)) });
  await exportTape(workspaceIn(box.dir), id, box.path('long.srtape'));
  await box.run('import', 'long.srtape', '--store', 'other');
  const [first] = readdirSync(box.path('other', id, 'db')).filter((name) => name.endsWith('.ldb'));
  box.write(`other/${id}/db/${first}`, readFileSync(box.path('other', id, 'db', first)).subarray(0, -4));
  const { lost } = await box.json('recover', id, '--store', 'other');
  expect(lost).toEqual([expect.stringMatching(/^steps 0 to \d{3}$/)]);
});

it('lists a tape whose manifest is gone as damaged, and recovers all of it', async ({ box }) => {
  const id = await storeLongTape(box);
  rmSync(box.path('recordings', id, 'manifest.json'));
  expect((await box.run('list')).stdout).toMatch(new RegExp(`${id}.*DAMAGED`));
  const recovered = await box.json('recover', id);
  expect(await box.json('diff', 'long.srtape', recovered.id)).toMatchObject({ verdict: 'identical', steps: 800 });
});

it('does not call a tape damaged when LevelDB is missing, or its files may not be read', async ({ box }) => {
  const id = await writeTape(box.dir, { snapshots: [{ tick: 0 }] });
  const breakLevel = box.write('break.cjs', "require.extensions['.node'] = () => { throw new Error('no binary'); };");
  expect(await box.spawn(process.execPath, '--require', breakLevel, CLI, 'recover', id).finished).toEqual({
    code: 2,
    stdout: '',
    stderr: 'LevelDB does not load (no binary). Install sr-tape again.\n',
  });
  chmodSync(box.path('recordings', id, 'db', 'CURRENT'), 0);
  expect(await box.spawn(...AS_USER, process.execPath, CLI, 'verify', id).finished).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(/^Cannot read \w+: .*permission denied/),
  });
});

it('stops a file that expands without end, even with right checksums', async ({ box }) => {
  const id = await writeTape(box.dir, { snapshots: [{ tick: 0 }] });
  await exportTape(workspaceIn(box.dir), id, box.path('small.srtape'));
  const file = readFileSync(box.path('small.srtape'));
  const at = file.indexOf('BLCK');
  const block = file.subarray(at + 8, at + 8 + file.readUInt32BE(at + 4));
  const bomb = brotliCompressSync(Buffer.alloc(400_000_000), { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } });
  for (const claimedSize of [block.readUInt32BE(22), 400_000_000]) {
    const head = Buffer.from(block.subarray(0, 62 + block.readUInt32BE(26)));
    head.writeUInt32BE(claimedSize, 22);
    box.write(
      'bomb.srtape',
      Buffer.concat([
        file.subarray(0, at),
        encodeSection('BLCK', appendCrc(head, bomb)),
        file.subarray(at + 12 + block.length),
      ]),
    );
    expect(await box.run('show', 'bomb.srtape', '--step', '0')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/expand/),
    });
  }
});
