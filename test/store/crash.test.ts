import { randomBytes } from 'node:crypto';
import { chmodSync, cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { encode } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { Recording } from '../../recorder/recording.ts';
import { TapeLog } from '../../recorder/tape-log.ts';
import { listTapes } from '../../store/care/listing.ts';
import { readProgress } from '../../store/progress.ts';
import { TapeWriter } from '../../store/writer.ts';
import { buildProfile } from '../../wire/profile.ts';
import { AS_USER, IS_SOAK, it, serveHere } from '../support/fixtures.ts';
import { batch, framed, play, seeded } from '../support/player.ts';
import { CLI } from '../support/sandbox.ts';
import { payloadsOf, storeIn, workspaceIn, writeTape } from '../support/tapes.ts';

const KILLS = IS_SOAK ? 100 : 6;

/** A server that sends what `snapshotAt` gives, every few milliseconds, until its client has gone. */
function streamSnapshots(snapshotAt, mayGoOn = () => true) {
  return serveHere((socket) => {
    let step = 0;
    const timer = setInterval(() => mayGoOn(step) && socket.write(framed(snapshotAt(step++))), 2);
    socket
      .on('end', () => socket.destroy())
      .on('close', () => clearInterval(timer))
      .resume();
  });
}

it(`opens the tape after each of ${KILLS} kills, as an exact prefix of what was sent`, async ({ box }) => {
  let lastStep = 0;
  const port = await streamSnapshots(
    (tick) => encode({ tick, filler: 'tile '.repeat(3000) }),
    (step) => step <= lastStep,
  );
  const random = seeded(4);
  const lostMs = [];
  for (let kill = 0; kill < KILLS; kill++) {
    const recorder = box.start('record', '--upstream', `127.0.0.1:${port}`, '--listen', '0', '--name', `kill-${kill}`);
    const [killStep, extraMs] = [Math.floor(random() * 700), random() * 20];
    // Every third kill comes when play has paused, and all of it has had time to be written.
    const hasPaused = kill % 3 === 2;
    lastStep = hasPaused ? killStep : Infinity;
    const times = [];
    const onStep = async (step, send) => {
      times.push(performance.now());
      if (step % 7 === 0) send(batch(step, 'MoveEast'));
      if (step !== killStep) return;
      // A kill in the first milliseconds leaves no tape at all.
      await expect
        .poll(async () => (await storeIn(box.dir).entries()).length, { timeout: 60_000, interval: 2 })
        .toBe(kill + 1);
      const { id } = (await storeIn(box.dir).entries()).at(-1);
      const stored = async () => (await readProgress(box.path('recordings', id))).steps;
      if (hasPaused) await expect.poll(stored, { timeout: 60_000 }).toBe(killStep + 1);
      setTimeout(() => recorder.child.kill('SIGKILL'), extraMs);
    };
    const { sent, received } = await play(await recorder.port(), { steps: 1e9, onStep });
    await recorder.finished;
    const [snapshots, inputs] = await Promise.all(
      ['snapshot', 'input'].map((kind) => payloadsOf(box.dir, `kill-${kill}`, kind)),
    );
    expect(Buffer.concat(snapshots).equals(Buffer.concat(received.slice(0, snapshots.length)))).toBe(true);
    expect(inputs).toEqual(sent.slice(0, inputs.length));
    lostMs.push(times.at(-1) - (times[snapshots.length] ?? times.at(-1)));
  }
  const tapes = await box.json('list');
  expect(tapes.map(({ complete, live, problem }) => [complete, live, problem])).toEqual(
    Array(KILLS).fill([false, false, null]),
  );
  expect(Math.max(...tapes.map(({ steps }) => steps))).toBeGreaterThan(256);
  expect(new Set(lostMs.filter((_, kill) => kill % 3 === 2))).toEqual(new Set([0]));
  if (IS_SOAK) console.info(`The most that a kill lost: ${Math.max(...lostMs).toFixed(0)} ms`);
});

function contentsOf(folder) {
  const names = readdirSync(folder, { recursive: true }).sort();
  return names.map((name) => [
    name,
    statSync(join(folder, name)).isFile() && readFileSync(join(folder, name)).toString('base64'),
  ]);
}

it('reads a tape from several processes while it is recorded, and replays it after a kill', async ({ box }) => {
  const recorder = box.start('record', '--server', 'gauntlet', '--listen', '0', '--name', 'live');
  const playing = play(await recorder.port(), {
    steps: 1e9,
    onStep: (step, send) => step % 4 === 0 && send(batch(step, 'MoveWest')),
  });
  await expect
    .poll(async () => (await listTapes(workspaceIn(box.dir)))[0]?.steps, { timeout: 60_000 })
    .toBeGreaterThan(10);
  const readers = [
    ['list'],
    ['show', 'live', '--step', '3'],
    ['diff', 'live', 'live', '--until', '9'],
    ['replay', 'live', '--against', 'gauntlet'],
    ['verify', 'live'],
  ];
  expect(await Promise.all(readers.map(async (args) => (await box.run(...args)).code))).toEqual([0, 0, 0, 0, 0]);
  expect(await box.json('rm', 'live')).toMatchObject({ exit: 2, error: { code: 'tape-is-live' } });
  await recorder.stop('SIGKILL');
  await playing;
  const before = contentsOf(box.path('recordings'));
  expect(await box.json('show', 'live')).toMatchObject({ complete: false });
  await box.run('export', 'live', '--out', 'killed.srtape');
  expect(await box.json('replay', 'killed.srtape', '--against', 'gauntlet')).toMatchObject({
    verdict: 'identical',
    notes: [expect.stringContaining('incomplete')],
  });
  expect(contentsOf(box.path('recordings'))).toEqual(before);
  expect(readdirSync(join(box.root, 'tmp'))).toEqual([]);
});

it('leaves alone the tables that a recorder has begun and not yet listed', async ({ box }) => {
  cpSync(join(PACKAGE_ROOT, 'fixtures', 'tapes', 'v1'), box.path('recordings'), { recursive: true });
  const { id } = await box.json('show', 'killed');
  for (let number = 7; number < 12; number++)
    box.write(`recordings/${id}/db/${String(number).padStart(6, '0')}.ldb`, 'half a table');
  const before = contentsOf(box.path('recordings'));
  expect(await box.json('verify', id)).toMatchObject({ ok: true, steps: 12 });
  expect(contentsOf(box.path('recordings'))).toEqual(before);
});

it('reads and replays in a read-only store, and says that nothing was saved', async ({ box }) => {
  box.write('idle.jsonl', '\n\n');
  await box.run('replay', 'idle.jsonl', '--against', 'gauntlet', '--name', 'old');
  const store = box.path('recordings');
  const paths = [store, ...readdirSync(store, { recursive: true }).map((name) => join(store, name))];
  const run = (...args) => box.spawn(...AS_USER, process.execPath, CLI, ...args).finished;
  for (const path of paths) chmodSync(path, 0o555);
  try {
    expect(await run('show', 'old', '--step', '1')).toMatchObject({ code: 0, stderr: '' });
    expect(await run('replay', 'old', '--against', 'gauntlet:entity-order')).toEqual({
      code: 1,
      stdout: expect.stringMatching(/^diverged/),
      stderr: expect.stringContaining('Nothing was saved'),
    });
    expect(await run('record', '--server', 'gauntlet', '--listen', '0')).toMatchObject({ code: 2, stdout: '' });
  } finally {
    for (const path of paths) chmodSync(path, 0o755);
  }
});

it('lets play go on when the disk takes no more, says so at once, and keeps what came before', async ({ box }) => {
  // On a busy machine, the very first write could otherwise be the one that is too large.
  let hasStoredSome = false;
  const port = await streamSnapshots(
    (tick) => encode({ tick, noise: randomBytes(4000) }),
    (step) => step < 5 || hasStoredSome,
  );
  const record = [process.execPath, CLI, 'record', '--upstream', `127.0.0.1:${port}`, '--listen', '0', '--once'];
  const recorder = box.spawn('sh', '-c', 'ulimit -f 1000 && exec "$@"', 'sh', ...record);
  let warningByThen = '';
  const onStep = () => {
    warningByThen = recorder.output.stderr;
  };
  const playing = play(await recorder.port(), { steps: 900, onStep });
  await expect.poll(() => payloadsOf(box.dir, 'latest', 'snapshot'), { timeout: 100_000 }).toHaveLength(5);
  hasStoredSome = true;
  const { received } = await playing;
  expect([received.length, warningByThen]).toEqual([900, expect.stringContaining('Play goes on, unrecorded')]);
  const finished = await recorder.finished;
  const { ok, complete, steps } = await box.json('verify', 'latest');
  expect(finished).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(`: ${steps} steps .*\nNot all of it was saved`),
  });
  expect([ok, complete, steps > 0]).toEqual([true, false, true]);
  expect(finished.stderr).toContain(`ends before step ${steps}:`);
  expect(
    Buffer.concat(await payloadsOf(box.dir, 'latest', 'snapshot')).equals(Buffer.concat(received.slice(0, steps))),
  ).toBe(true);
});

it('ends the tape, with bounded memory, when the store cannot keep up', async ({ box }) => {
  const store = storeIn(box.dir);
  await using old = await store.open(await writeTape(box.dir, { snapshots: [] }));
  const stuck = { create: () => new TapeWriter(new Promise(() => undefined)) };
  const warnings = [];
  const recording = new Recording(stuck, old.header, buildProfile(), [], (message) => warnings.push(message));
  const bytes = Buffer.from(encode({ filler: Buffer.alloc(1_000_000) }));
  const keepAlive = setInterval(() => undefined, 1000);
  for (let step = 0; step < 500; step++) {
    recording.observe({ type: 'frame', direction: 'server', step, bytes });
    await recording.pause();
  }
  clearInterval(keepAlive);
  expect(warnings).toEqual([expect.stringContaining('the store could not keep up')]);
  expect(recording.summary.bytes).toBeLessThan(40_000_000);
});

it("keeps the server's log while the store is behind, all but a flood", () => {
  const tape = new TapeLog(new TapeWriter(new Promise(() => undefined)));
  while (!tape.writer.isBehind) tape.append('snapshot', tape.summary.steps, Buffer.alloc(1_000_000));
  const before = tape.summary.records;
  for (let line = 0; line < 100; line++) tape.log(Buffer.alloc(100_000, 'x'));
  expect(tape.summary.records - before).toBe(41);
});

it('says that the tape ends before step 0 when the disk takes no snapshot', async ({ box }) => {
  const port = await streamSnapshots((tick) => encode({ tick, noise: randomBytes(40_000) }));
  const record = [process.execPath, CLI, 'record', '--upstream', `127.0.0.1:${port}`, '--listen', '0', '--once'];
  const recorder = box.spawn('sh', '-c', 'ulimit -f 20 && exec "$@"', 'sh', ...record);
  await play(await recorder.port(), { steps: 12 });
  expect((await recorder.finished).stderr).toContain('ends before step 0:');
  expect((await box.json('verify', 'latest')).steps).toBe(0);
});
