import { createHash, randomBytes } from 'node:crypto';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { encode } from '@msgpack/msgpack';
import fc from 'fast-check';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { Block, encodeBlock } from '../../store/block.ts';
import { BlockDraft } from '../../store/block-draft.ts';
import { verifyTape } from '../../store/care/mend.ts';
import { exportTape, importTape } from '../../store/care/share.ts';
import { appendCrc, formatCheckedJson } from '../../store/checksum.ts';
import { plansOf } from '../../store/plans.ts';
import { startStateOf } from '../../store/start-state.ts';
import { toHex } from '../../wire/value.ts';
import { it } from '../support/fixtures.ts';
import { seeded } from '../support/player.ts';
import { repositoryIn } from '../support/repository.ts';
import { payloadsOf, recordsOf, storeIn, workspaceIn, writeTape } from '../support/tapes.ts';

const SAMPLES = join(PACKAGE_ROOT, 'fixtures', 'tapes', 'v1');
const SAMPLE_FILE = join(SAMPLES, 'sealed.srtape');

async function digestOf(box, reference) {
  const hash = createHash('sha256');
  for (const { kind, step, timeUs, data } of await recordsOf(box.dir, reference))
    hash.update(`${kind} ${step} ${timeUs} ${data.toString('hex')}\n`);
  return hash.digest('hex');
}

// These figures belong to the sample files, and neither may ever change.
it.for([
  ['sealed', { steps: 280, complete: true }, '5f50e22da3a05ff1b513dd49246d97be7b3df6d8ed764e99f6f7003f93825944'],
  [SAMPLE_FILE, { steps: 280, complete: true }, '5f50e22da3a05ff1b513dd49246d97be7b3df6d8ed764e99f6f7003f93825944'],
  ['killed', { steps: 12, complete: false }, 'a685c12a33a1ec04cbe5353eb1fbf3e58d8462b7a074d68dc3d0ec807813e67c'],
  ['flooded', { steps: 250, complete: false }, 'd4b70dde061673c64156bdc786145dabc35fa5cb7e3d6c6a5027b06da23140f6'],
])('opens the version 1 sample %s, whole', async ([reference, expected, digest], { box }) => {
  cpSync(SAMPLES, box.path('recordings'), { recursive: true });
  expect(await verifyTape(workspaceIn(box.dir), reference)).toMatchObject({ ok: true, ...expected });
  expect(await digestOf(box, reference)).toBe(digest);
  expect(await box.json('show', reference)).toMatchObject({
    protocolVersion: 7,
    marks: [{ text: 'the sentry turned here' }],
  });
});

const WHOLE_RUN = [{ steps: 280, complete: true }, '9bb5260b94cab039326c91e6436c9d5de4e41340a4770fcbb2ccc4db8bbcc6f0'];
const CLOCKED = [{ steps: 280, complete: true }, '808009fc6f05b3a9a0e74d215b96604b6007ffce8a406d121114eb044b3d4455'];

it.for([
  [4, 'sealed', ...WHOLE_RUN],
  [4, 'recordings/sealed.srtape', ...WHOLE_RUN],
  [3, 'sealed', ...CLOCKED],
  [3, 'recordings/sealed.srtape', ...CLOCKED],
  [2, 'sealed', ...CLOCKED],
  [2, 'recordings/sealed.srtape', ...CLOCKED],
  [2, 'killed', { steps: 6, complete: false }, 'd226d6f2462c08b45fbd0d03e4b46e1e4d0457e9304f061960c75e3885a446c5'],
])('opens the version %i sample %s, whole', async ([format, name, expected, digest], { box }) => {
  const reference = name.includes('/') ? box.path(name) : name;
  cpSync(join(SAMPLES, '..', `v${format}`), box.path('recordings'), { recursive: true });
  expect(await verifyTape(workspaceIn(box.dir), reference)).toMatchObject({ ok: true, ...expected });
  expect(await digestOf(box, reference)).toBe(digest);
  expect(await box.json('show', reference)).toMatchObject({
    format,
    clockSteps: expected.steps,
    entropy: expect.any(String),
  });
});

it('reads the save, the order of a folder and the split frames of the version 4 sample', async ({ box }) => {
  await using tape = await storeIn(box.dir).open(join(SAMPLES, '..', 'v4', 'sealed.srtape'));
  const { files, listings, helperEnds } = await startStateOf(tape);
  expect(String(files.get('./saves/auto.sav').bytes)).toBe('{"sessions":3,"x":12.5,"y":30.5}\n');
  expect([listings.get('./content/npcs').entries[0], helperEnds.length]).toEqual(['docker.yaml', 1]);
  const split = [];
  for await (const { step, stream } of plansOf(tape, 0))
    if (stream) split.push([step, stream.arrivals.at(-1).slice(0, 2), stream.ahead.length]);
  expect(split).toEqual([
    [11, [0, 4], 1],
    [261, [0, 4], 1],
  ]);
});

it('reads back every snapshot of a tape that takes several openings of its database', async ({ box }) => {
  const snapshots = Array.from({ length: 2600 }, () => randomBytes(8000));
  const read = await payloadsOf(box.dir, await writeTape(box.dir, { snapshots }), 'snapshot');
  expect(Buffer.concat(read).equals(Buffer.concat(snapshots))).toBe(true);
});

it.for([1, 2, 3, 4])('exports the same bytes of version %i, also after an import', async (format, { box }) => {
  const sample = join(SAMPLES, '..', `v${format}`, 'sealed.srtape');
  const workspace = workspaceIn(box.dir);
  const { id } = await importTape(workspace, sample);
  await exportTape(workspace, id, box.path('with space/again.srtape'));
  expect(readFileSync(box.path('with space/again.srtape')).equals(readFileSync(sample))).toBe(true);
  expect(await importTape(workspace, sample)).toMatchObject({ id, added: false });
  expect((await importTape(workspace, sample, 'copy')).id).not.toBe(id);
});

it('keeps a file whole through git with core.autocrlf, and names a copy whose line ends were converted', async ({
  box,
}) => {
  const { git, commit } = repositoryIn(box);
  git('config', 'core.autocrlf', 'true');
  cpSync(SAMPLE_FILE, box.path('bug.srtape'));
  commit('add a tape');
  rmSync(box.path('bug.srtape'));
  git('checkout', '--', '.');
  expect(await box.json('verify', 'bug.srtape')).toMatchObject({ ok: true });
  box.write('mangled.srtape', Buffer.from(readFileSync(SAMPLE_FILE, 'latin1').replaceAll('\r\n', '\n'), 'latin1'));
  expect((await box.run('show', 'mangled.srtape')).stderr).toContain('line ends converted');
});

it('asks for an upgrade when a file or a stored tape is of a newer version', async ({ box }) => {
  const file = readFileSync(SAMPLE_FILE);
  box.write(
    'newer.srtape',
    Buffer.concat([appendCrc(file.subarray(0, 12), Buffer.from([0, 0, 0, 5])), file.subarray(20)]),
  );
  const id = await writeTape(box.dir, { snapshots: [{ tick: 0 }] });
  box.write(`recordings/${id}/manifest.json`, formatCheckedJson({ format: 5 }));
  for (const args of [
    ['show', 'newer.srtape'],
    ['recover', 'newer.srtape'],
    ['show', id],
  ]) {
    expect(await box.run(...args)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/format 5.*Upgrade sr-tape/),
    });
  }
});

it('packs a block for export in the same way, however hurriedly it was stored', async () => {
  const random = seeded(1);
  const snapshots = Array.from({ length: 256 }, () =>
    Buffer.from(encode(Array.from({ length: 200 }, () => ({ x: Math.floor(random() * 4) })))),
  );
  const stored = await Promise.all(['hurried', 'usual'].map((effort) => blockOf(snapshots, effort)));
  const [one, other] = await Promise.all(stored.map((bytes) => new Block(bytes, 1e6).repacked()));
  expect([stored[0].equals(stored[1]), one.equals(other), one.length < stored[0].length]).toEqual([false, true, true]);
});

function blockOf(snapshots, effort) {
  const draft = new BlockDraft(0, 0);
  for (const [step, data] of snapshots.entries()) draft.add({ kind: 'snapshot', step, timeUs: step, data });
  return encodeBlock(draft, effort);
}

it('gets any bytes back from a block that is packed for export', async () => {
  const cutValue = fc.tuple(fc.jsonValue(), fc.nat()).map(([value, at]) => encode([value]).subarray(0, 1 + at));
  const piece = fc.oneof(
    fc.uint8Array(),
    cutValue,
    fc.array(fc.maxSafeInteger()).map((numbers) => encode(numbers)),
  );
  const snapshot = fc.array(piece).map((pieces) => Buffer.concat(pieces));
  const roundTrip = fc.asyncProperty(fc.array(snapshot, { minLength: 1 }), async (snapshots) => {
    const read = await new Block(await blockOf(snapshots, 'best'), 1e6).snapshots();
    expect(read.map(toHex)).toEqual(snapshots.map(toHex));
  });
  await fc.assert(roundTrip, { seed: 1, numRuns: 200 });
});

it('packs the view of a player who walks nearly as tightly as that of one who stands', async () => {
  const viewFrom = (x) =>
    Buffer.from(encode(Array.from({ length: 289 }, (_, at) => ({ x: x + Math.floor(at / 17), y: (at % 17) - 20 }))));
  const sizeOf = async (speed) =>
    (
      await blockOf(
        Array.from({ length: 100 }, (_, step) => viewFrom(step * speed)),
        'best',
      )
    ).length;
  expect((await sizeOf(1)) - (await sizeOf(0))).toBeLessThan(500);
});
