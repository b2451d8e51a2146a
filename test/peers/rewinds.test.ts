// What a tape that is still being recorded must hold for a rewind, against a server in C.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { it } from '../support/fixtures.ts';
import { framed } from '../support/player.ts';
import { Recorder } from '../support/playing-on.ts';
import { Sandbox } from '../support/sandbox.ts';
import { payloadsOf } from '../support/tapes.ts';

const built = new Sandbox();
const SERVER = built.path('slots');
beforeAll(() => void execFileSync('cc', ['-o', SERVER, join(PACKAGE_ROOT, 'test', 'peers', 'c', 'slots.c')]));
afterAll(() => built[Symbol.asyncDispose]());

const BOTH_IDENTICAL = ['identical', 'identical'];

const order = (client, letters) =>
  client.socket.write(Buffer.concat([...letters].map((letter) => framed(Buffer.from([0xa1, letter.charCodeAt(0)])))));
const stateOf = (client) => client.seen.at(-1)?.state ?? [];

/** The one time that the server knows. Node cannot set nanoseconds. */
const date = (path) => execFileSync('touch', ['-d', '@1000.000000123', path]);

/** Helpers that have ended, and that their server has not waited for. */
const zombiesNamed = (name) => spawnSync('pgrep', ['--runstates', 'Z', '--exact', name]).stdout.length;

async function start(box, build, ...flags) {
  const recorder = new Recorder(box, '--server', build, '--once', ...flags);
  const client = await recorder.connect();
  await client.steps(2);
  return {
    recorder,
    client,
    async backToMark() {
      await client.steps(3);
      const [{ length }, answer] = [client.jumps, await recorder.post('/back-to-mark')];
      await client.until(() => client.jumps.length > length);
      return answer;
    },
    /** Gives the slot's first byte, as a letter. */
    async load(slot) {
      const [before] = stateOf(client);
      order(client, slot);
      await client.until(() => stateOf(client)[0] > before);
      return String.fromCharCode(stateOf(client)[1]);
    },
    async lastVerdict() {
      await client.leave();
      return (await box.json('replay', (await recorder.tapes()).at(-1).id, '--against', build)).verdict;
    },
    async verdicts() {
      await client.leave();
      const replays = (await recorder.tapes()).map(({ id }) => box.json('replay', id, '--against', build));
      return (await Promise.all(replays)).map(({ verdict }) => verdict);
    },
  };
}

it('gives the next server all the inputs that were in the socket at the mark', async ({ box }) => {
  const { recorder, client, backToMark, lastVerdict } = await start(box, SERVER);
  order(client, '.'.repeat(100));
  await client.until(() => stateOf(client)[0] > 2);
  await recorder.post('/mark');
  await backToMark();
  await client.steps(110);
  order(client, '.');
  await client.steps(20);
  expect([stateOf(client)[0], await lastVerdict()]).toEqual([101, 'identical']);
});

it('lets a helper end when it did, before the mark or after the wait for a client', async ({ box }) => {
  const first = await start(box, SERVER);
  order(first.client, '!');
  await first.client.until(() => stateOf(first.client)[2]);
  const endedOn = stateOf(first.client)[2];
  await first.recorder.post('/mark');
  expect([(await first.backToMark()).firstDivergence, stateOf(first.client)[2]]).toEqual([null, endedOn]);
  expect(await first.lastVerdict()).toBe('identical');

  const started = first.client.seen.find(({ state }) => state[0] === 1).tick;
  const recorder = new Recorder(box, '--server', SERVER, '--once', '--resume', 'latest', '--until', String(started));
  await recorder.running.port();
  await expect.poll(() => zombiesNamed('slots'), { timeout: 60_000 }).toBeGreaterThan(0);
  const client = await recorder.connect();
  await client.until(() => stateOf(client)[2]);
  await client.leave();
  // Its time is on the clock, and steps may be slower or quicker now.
  expect(stateOf(client)[2]).toBeGreaterThan(started + 3);
  const [{ id }] = await recorder.tapes();
  expect(await box.json('replay', id, '--against', SERVER)).toMatchObject({ verdict: 'identical' });
});

it.for(['lists', 'does not list'])(
  'gives back a save that was overwritten unread, by a server that %s them',
  async (way, { box }) => {
    box.write('saves/a', 'A');
    const { recorder, client, backToMark, load, lastVerdict } = await start(box, `${SERVER} ${way}`);
    await recorder.post('/mark');
    order(client, 'AB');
    await client.until(() => stateOf(client)[0] === 2);
    await backToMark();
    // The server gives 1 for a slot that is not there.
    expect([await load('a'), await load('b'), box.read('saves/a'), await lastVerdict()]).toEqual([
      'A',
      '\x01',
      '+',
      'identical',
    ]);
    const [{ id }] = await recorder.tapes();
    await box.run('export', id, '--without', 'saves', '--out', 'shared.srtape');
    rmSync(box.path('saves'), { recursive: true });
    for (const [tape, found] of [
      [id, true],
      ['shared.srtape', false],
    ]) {
      const again = await start(box, `${SERVER} ${way}`, '--resume', tape, '--until', 'mark');
      expect((await again.load('a')) === 'A').toBe(found);
      expect(await again.lastVerdict()).toBe('identical');
      expect(again.recorder.running.output.stderr.includes('got zeros')).toBe(!found && way === 'lists');
    }
  },
);

it('gives back the files of any folder, and puts none on the tape that is not called a save', async ({ box }) => {
  box.write('data/a', 'A');
  box.write('data/d', 'a log, not for sharing');
  const { recorder, client, backToMark, load, lastVerdict } = await start(box, `env SLOTS=data ${SERVER}`);
  await recorder.post('/mark');
  order(client, 'ABD');
  await client.until(() => stateOf(client)[0] === 3);
  await backToMark();
  expect([await load('a'), await load('b'), await lastVerdict()]).toEqual(['A', '\x01', 'identical']);
  const attached = (await recorder.tapes()).map(({ id }) => payloadsOf(box.dir, id, 'attachment'));
  expect((await Promise.all(attached)).map(String)).toEqual(['', 'A']);
});

it.for([
  ['saves', 'C', 'unread'],
  ['data', 'C', 'unread'],
  ['data', 'C', 'read'],
  ['data', '\x01', 'read'],
  ['saves', '\x01', 'unread'],
])('hides from the next server what the old one writes to %s on its way out: %j, %s', async (row, { box }) => {
  const [folder, before, way] = row;
  box.write(`${folder}/${before === 'C' ? 'c' : 'a'}`, before);
  const build = `env SLOTS=${folder} SAVES_ON_EXIT=1 ${SERVER} lists`;
  const { recorder, backToMark, load, lastVerdict } = await start(box, build);
  if (way === 'read') await load('c');
  await recorder.post('/mark');
  await backToMark();
  await recorder.running.waitFor(/"closedBy":"recorder"/);
  expect([await load('c'), box.read(`${folder}/c`), await lastVerdict()]).toEqual([before, '+', 'identical']);
});

it('hides from the waiting server what a later connection writes', async ({ box }) => {
  box.write('data/a', 'A');
  const recorder = new Recorder(box, '--server', `env SLOTS=data ${SERVER}`);
  const first = await recorder.connect();
  await first.steps(2);
  await recorder.post('/mark');
  await recorder.post('/back-to-mark');
  await recorder.standby();
  await first.leave();
  const second = await recorder.connect();
  order(second, 'A');
  await second.steps(20);
  await recorder.post('/back-to-mark');
  await second.until(() => second.jumps.length > 0);
  order(second, 'a');
  await second.until(() => stateOf(second)[0] === 1);
  expect([stateOf(second)[1], box.read('data/a')]).toEqual(['A'.charCodeAt(0), '+']);
});

it('gives back a folder of saves that has been replaced, and so does a replay', async ({ box }) => {
  box.write('saves/a', 'A');
  const { recorder, client, backToMark, load, verdicts } = await start(box, SERVER);
  await recorder.post('/mark');
  order(client, '/..B');
  await client.until(() => stateOf(client)[0] === 4);
  await backToMark();
  expect([await load('a'), await load('b'), await verdicts()]).toEqual(['A', '\x01', BOTH_IDENTICAL]);
});

it.for([
  ['saves', 'a new name'],
  ['saves', 'an empty folder'],
  ['data', 'a new name'],
  ['data', 'an empty folder'],
])('does not take what was moved in %s to %s for what was there at the start', async ([folder, onto], { box }) => {
  box.write(`${folder}/w/inner/a`, 'A');
  if (onto === 'an empty folder') mkdirSync(box.path(`${folder}/v`));
  const { recorder, backToMark, load, verdicts } = await start(box, `env SLOTS=${folder} ${SERVER}`);
  const before = await load('=');
  await recorder.post('/mark');
  await load('>');
  await backToMark();
  expect([await load('='), await load('>'), await verdicts()]).toEqual([before, '6', BOTH_IDENTICAL]);
});

it.for([
  ['a', '../cloud/a', 'cloud/a'],
  ['latest', 'a', 'saves/a'],
])('keeps the bytes of a save that the listed link %s leads to', async ([link, target, file], { box }) => {
  mkdirSync(box.path('saves'));
  box.write(file, 'A');
  symlinkSync(target, box.path(`saves/${link}`));
  const { recorder, backToMark, load, verdicts } = await start(box, SERVER);
  await load('a');
  await load('=');
  await recorder.post('/mark');
  await load('A');
  await backToMark();
  expect([await load('a'), await verdicts()]).toEqual(['A', BOTH_IDENTICAL]);
});

it.for(['before the mark', 'after its saves', 'never'])(
  'gives back the time of a folder, which a save then moves, if the old server looked at it %s',
  async (when, { box }) => {
    box.write('data/a', 'A');
    date(box.path('data'));
    const { recorder, backToMark, load, verdicts } = await start(box, `env SLOTS=data ${SERVER}`);
    if (when === 'before the mark') await load('?');
    await recorder.post('/mark');
    for (const slot of when === 'after its saves' ? 'AB?' : 'AB') await load(slot);
    await backToMark();
    const times = [await load('?'), await load('A').then(() => load('?')), await load('C').then(() => load('?'))];
    expect([times.join(''), await verdicts()]).toEqual(['TTF', BOTH_IDENTICAL]);
  },
);

it('gives back the time of a save to the nanosecond', async ({ box }) => {
  box.write('saves/a', 'A');
  date(box.path('saves/a'));
  const { recorder, backToMark, load, verdicts } = await start(box, SERVER);
  for (const slot of 'a@') await load(slot);
  await recorder.post('/mark');
  await load('A');
  await backToMark();
  expect([await load('@'), await verdicts()]).toEqual(['T', BOTH_IDENTICAL]);
});

it('hides a dotfile that was made after the mark, also from the replay of a tape resumed from that', async ({
  box,
}) => {
  box.write('data/a', 'A');
  const build = `env SLOTS=data DOTFILES=1 ${SERVER}`;
  const { recorder, client, backToMark, load, lastVerdict } = await start(box, build);
  await recorder.post('/mark');
  order(client, 'B');
  await client.until(() => stateOf(client)[0] === 1);
  await backToMark();
  expect([await load('b'), await lastVerdict()]).toEqual(['\x01', 'identical']);
  const again = await start(box, build, '--resume', (await recorder.tapes()).at(-1).id, '--until', 'mark');
  expect([await again.load('b'), await again.lastVerdict()]).toEqual(['\x01', 'identical']);
});

it('passes an overwritten save on from tape to tape', async ({ box }) => {
  box.write('saves/a', 'A');
  const { recorder, client, backToMark, lastVerdict } = await start(box, `${SERVER} lists`);
  await recorder.post('/mark');
  order(client, 'A');
  await client.until(() => stateOf(client)[0] === 1);
  await backToMark();
  await lastVerdict();
  const again = await start(box, `${SERVER} lists`, '--resume', (await recorder.tapes()).at(-1).id);
  expect([await again.load('a'), await again.lastVerdict()]).toEqual(['A', 'identical']);
});

it('takes an input that is sent as soon as a route has answered', async ({ box }) => {
  const { recorder, client } = await start(box, SERVER);
  await recorder.post('/mark');
  for (const standbys of [0, 1, 2]) {
    await recorder.standby(standbys);
    await recorder.post('/back-to-mark');
    order(client, '.');
    await client.steps(15);
    expect(stateOf(client)[0]).toBe(1);
  }
});

it('sees that content has changed under the waiting server, through a link that leads elsewhere', async ({ box }) => {
  for (const version of ['1', '2']) box.write(`v${version}/a`, version);
  symlinkSync('v1', box.path('current'));
  const { recorder, backToMark, load } = await start(box, `env SLOTS=current ${SERVER}`);
  expect(await load('a')).toBe('1');
  await recorder.post('/mark');
  await backToMark();
  await recorder.standby();
  rmSync(box.path('current'));
  symlinkSync('v2', box.path('current'));
  expect((await backToMark()).firstDivergence?.changes).toMatchObject([{ expected: 0x31, actual: 0x32 }]);
});

it('makes a tape that replays, although only its source shows that a listed folder has saves', async ({ box }) => {
  box.write('data/a', 'A');
  const { recorder, client, backToMark, lastVerdict } = await start(box, `env SLOTS=data ${SERVER} lists`);
  await recorder.post('/mark');
  order(client, 'B');
  await client.until(() => stateOf(client)[0] === 1);
  expect([(await backToMark()).firstDivergence, await lastVerdict()]).toEqual([null, 'identical']);
});
