// The many ways in which a game keeps its files. Each game here is a few lines on the toy server.
import { existsSync, mkdirSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { campaign, recordPlay, saveOf, setUpCampaign } from '../support/campaign.ts';
import { it, TOY_SERVER, toyGame } from '../support/fixtures.ts';
import { repositoryIn } from '../support/repository.ts';

const record = (box, build) => recordPlay(box, build, 5, () => undefined);
const replay = (box, build, ...flags) => box.json('replay', 'latest', '--against', build, ...flags);
const stateIn = async (box) => (await box.json('show', 'latest', '--step', '0')).state;

it('gives the newest slot to a game that goes by the time of its folders', async ({ box }) => {
  const build = toyGame(
    box,
    `const timeOf = (slot) => fs.statSync('saves/' + slot).mtimeMs;
    const [slot] = fs.readdirSync('saves').sort((left, right) => timeOf(right) - timeOf(left));
    export const state = fs.readFileSync('saves/' + slot + '/world', 'utf8');`,
  );
  const date = (slot, seconds) => utimesSync(box.path(`saves/${slot}`), seconds, seconds);
  for (const slot of ['a', 'b']) box.write(`saves/${slot}/world`, slot);
  date('a', 2000);
  date('b', 1000);
  await record(box, build);
  date('b', 3000);
  expect([await stateIn(box), (await replay(box, build)).verdict]).toEqual(['a', 'identical']);
});

it('gives a link among the saves the target that it had', async ({ box }) => {
  const build = toyGame(box, `export const state = fs.readFileSync('saves/' + fs.readlinkSync('saves/last'), 'utf8');`);
  for (const slot of ['a', 'b']) box.write(`saves/${slot}`, slot);
  symlinkSync('a', box.path('saves/last'));
  await record(box, build);
  rmSync(box.path('saves/last'));
  symlinkSync('b', box.path('saves/last'));
  expect(await replay(box, build)).toMatchObject({ verdict: 'identical' });
});

it('gives a journal that is only appended to the length that it had', async ({ box }) => {
  const build = toyGame(
    box,
    `const journal = fs.openSync('journal', 'a');
    export const state = fs.fstatSync(journal).size;
    fs.writeSync(journal, 'a session');`,
  );
  for (const _ of [1, 2]) await record(box, build);
  expect([await stateIn(box), (await replay(box, build)).verdict]).toEqual([9, 'identical']);
});

it('hides the lock that live play now holds', async ({ box }) => {
  const build = toyGame(
    box,
    `fs.writeFileSync('saves/.lock', '', { flag: 'wx' });
    export const end = () => { fs.rmSync('saves/.lock'); process.exit(0); };`,
  );
  mkdirSync(box.path('saves'));
  await record(box, build);
  box.write('saves/.lock', 'live');
  expect([(await replay(box, build)).verdict, box.read('saves/.lock')]).toEqual(['identical', 'live']);
});

it("does not wait for a lock on the user's own file", async ({ box }) => {
  box.write('server', `#!/bin/sh\nexec 9<world\nflock --nonblock 9 && exec ${toyGame(box, '')} "$@"\n`, 0o755);
  box.write('world', '');
  repositoryIn(box).commit('A world');
  await record(box, './server');
  const holder = box.spawn('flock', '--no-fork', 'world', 'sh', '-c', 'touch ../held; exec sleep 600');
  await expect.poll(() => existsSync(join(box.root, 'held')), { timeout: 60_000 }).toBe(true);
  expect(await replay(box, './server')).toMatchObject({ verdict: 'identical' });
  await holder.stop();
});

it('shows a new file among tracked content, and not the cache that the server writes there', async ({ box }) => {
  const build = toyGame(
    box,
    `export const state = fs.readdirSync('rooms').length;
    fs.writeFileSync('rooms/index.cache', 'x');`,
  );
  repositoryIn(box).commit('Rooms', { 'rooms/hall': '' });
  await record(box, build);
  expect(await replay(box, build)).toMatchObject({ verdict: 'identical' });
  box.write('rooms/cellar', '');
  expect(await replay(box, build)).toMatchObject({ verdict: 'diverged', startDifferences: [{ name: 'rooms/cellar' }] });
});

it('gives the earlier slots to a game that makes a folder for each session', async ({ box }) => {
  const build = toyGame(
    box,
    `export const state = [0, 1, 2].find((slot) => !fs.existsSync('slots/' + slot));
    fs.mkdirSync('slots/' + state, { recursive: true });`,
  );
  for (const _ of [1, 2]) await record(box, build);
  rmSync(box.path('slots'), { recursive: true });
  expect([await stateIn(box), (await replay(box, build)).verdict]).toEqual([1, 'identical']);
});

it('tells slots from the tracked template beside them', async ({ box }) => {
  const build = toyGame(
    box,
    `export const state = fs.readdirSync('worlds').sort();
    fs.mkdirSync('worlds/slot' + state.length);`,
  );
  repositoryIn(box).commit('A template', { 'worlds/template/map': '' });
  for (const _ of [1, 2]) await record(box, build);
  mkdirSync(box.path('worlds/slot3'));
  rmSync(box.path('worlds/slot1'), { recursive: true });
  expect([await stateIn(box), (await replay(box, build)).verdict]).toEqual([['slot1', 'template'], 'identical']);
});

it('shows a new file in a folder that the server made only to list it, unless git ignores it', async ({ box }) => {
  const build = toyGame(
    box,
    `fs.mkdirSync('mods', { recursive: true });
    export const state = fs.readdirSync('mods').length;`,
  );
  repositoryIn(box).commit('Start', { '.gitignore': '*.world\n' });
  await record(box, build);
  box.write('mods/first.world', '');
  expect(await replay(box, build)).toMatchObject({ verdict: 'identical' });
  rmSync(box.path('mods/first.world'));
  box.write('mods/sword', '');
  expect(await replay(box, build)).toMatchObject({ verdict: 'diverged', startDifferences: [{ name: 'mods/sword' }] });
});

it('names a folder that the server only looks for, beside one that it makes', async ({ box }) => {
  const build = toyGame(
    box,
    `fs.mkdirSync('logs', { recursive: true });
    export const state = fs.existsSync('extras');`,
  );
  box.write('extras/map', '');
  await record(box, build);
  rmSync(box.path('extras'), { recursive: true });
  expect(await replay(box, build)).toMatchObject({ verdict: 'diverged', startDifferences: [{ name: 'extras' }] });
});

it('names a folder of content that is gone', async ({ box }) => {
  const build = toyGame(box, `export const state = fs.existsSync('rooms') && fs.readdirSync('rooms').length;`);
  box.write('rooms/hall', '');
  await record(box, build);
  rmSync(box.path('rooms'), { recursive: true });
  expect(await replay(box, build)).toMatchObject({ startDifferences: [{ name: 'rooms', actual: null }] });
});

it('blames no build for a dotfile that the server itself has moved on', async ({ box }) => {
  const build = toyGame(
    box,
    `export const state = fs.readFileSync('.count', 'utf8');
    fs.writeFileSync('.count', state + 'i');`,
  );
  box.write('.count', 'i');
  await record(box, build);
  expect(await replay(box, build)).toMatchObject({ verdict: 'inconclusive', startDifferences: [{ name: '.count' }] });
});

it('keeps a save with a password off the tape, until the config names it', async ({ box }) => {
  const build = toyGame(box, `export const state = fs.readFileSync('saves/account').length;`);
  box.write('saves/account', 'password = "open sesame"');
  const withheld = async () =>
    (await box.json('show', 'latest')).files.find(({ name }) => /account/.test(name)).withheld;
  expect((await record(box, build)).stderr).toMatch(/saves\/account.*secret/);
  expect(await withheld()).toContain('secret');
  box.write('sr-tape.yaml', 'saves: [saves/account]\n');
  await record(box, build);
  expect(await withheld()).toBeNull();
});

it('lets live play finish a slow save', async ({ box }) => {
  const build = toyGame(
    box,
    `export function end() {
      let parts = 0;
      setInterval(() => (parts++ < 80 ? fs.appendFileSync('world.sav', 'x') : process.exit(0)), 100);
    }`,
  );
  expect(await record(box, build)).toMatchObject({ serverExit: { code: 0 } });
  expect(box.read('world.sav')).toHaveLength(80);
});

it('finds a save beside the program, when the program is in another folder', async ({ box }) => {
  toyGame(box, `export const state = fs.readFileSync(process.argv[1] + '.sav', 'utf8');`);
  const buildIn = (folder) => {
    box.write(`${folder}/server.mjs.sav`, folder);
    box.write(`${folder}/server.mjs`, `import ${JSON.stringify(TOY_SERVER)};`);
    return `node ${folder}/server.mjs --period 5 --game game.mjs`;
  };
  await record(box, buildIn('old'));
  expect(await replay(box, buildIn('new'))).toMatchObject({ verdict: 'identical' });
});

it("gives a revision the user's saves, and keeps what live play saves there", async ({ box }) => {
  setUpCampaign(box);
  box.write('server.sh', `#!/bin/sh\nexec ${campaign()} "$@"\n`, 0o755);
  repositoryIn(box).commit('A campaign', {
    '.gitignore': 'recordings\nsaves\n',
    'sr-tape.yaml': 'server: server.sh\n',
  });
  box.write('saves/auto.sav', saveOf(6));
  await recordPlay(box, 'HEAD', 12);
  expect(box.read('saves/auto.sav')).toContain('"sessions":7');
  expect(await replay(box, './server.sh')).toMatchObject({ verdict: 'identical', saves: ['saves/auto.sav'] });
});

it('keeps a write through PWD or a link private where there is no supervisor', async ({ box }) => {
  toyGame(box, `for (const path of [process.env.PWD + '/out', 'linked/out']) fs.writeFileSync(path, '');`);
  // No shell starts it, since one would set PWD right.
  const build = [TOY_SERVER, '--server-args', '--period 5 --game game.mjs --test-mode --port 0'];
  mkdirSync(join(box.root, 'outside'));
  symlinkSync(join(box.root, 'outside'), box.path('linked'));
  await record(box, toyGame(box, '', 'plain.mjs'));
  rmSync(box.shimCache);
  Object.assign(box.env, { PWD: box.dir, CC: 'no-such-compiler' });
  const { code, stderr } = await box.run('replay', 'latest', '--against', ...build);
  expect([code, stderr]).toEqual([0, expect.stringContaining('Only the working folder')]);
  expect([existsSync(box.path('out')), existsSync(box.path('linked/out'))]).toEqual([false, false]);
});
