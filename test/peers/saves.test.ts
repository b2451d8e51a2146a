// A tape holds the saves that its session began with, and knows its content.
import { randomBytes } from 'node:crypto';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { campaign, recordPlay, recordUntilLogged, saveOf, setUpCampaign, walking } from '../support/campaign.ts';
import { it } from '../support/fixtures.ts';
import { RUST_PEER } from '../support/peers.ts';
import { batch, inTwoPieces, play } from '../support/player.ts';
import { repositoryIn } from '../support/repository.ts';
import { CLI } from '../support/sandbox.ts';
import { recordsOf } from '../support/tapes.ts';

const replay = (box, build, ...flags) => box.json('replay', 'latest', '--against', build, ...flags);
const savesOf = async (box, tape = 'latest') =>
  (await box.json('show', tape)).files.filter(({ role, kind }) => role === 'save' && kind !== 'folder');

it.for(['write', 'rename', 'tempfile', 'sqlite'])('replays after a save by %s has moved on', async (way, { box }) => {
  setUpCampaign(box);
  const build = campaign(`--save-by ${way}`);
  const [first, second] = [await recordPlay(box, build, 12), await recordPlay(box, build, 12)];
  await recordPlay(box, build, 12);
  expect(await box.json('show', second.id, '--step', '0')).toMatchObject({ game_time: { day: 2 } });
  const save = readFileSync(box.path('saves/auto.sav'));
  for (const { id, stderr } of [first, second]) {
    expect(stderr).toBe('');
    expect(await box.json('replay', id, '--against', build, '--runs', '3')).toMatchObject({
      verdict: 'identical',
      saves: id === first.id ? [] : ['saves/auto.sav'],
    });
  }
  expect(readFileSync(box.path('saves/auto.sav'))).toEqual(save);
});

it.for(['saves/auto.sav', 'data'])(
  'replays a session with split frames and the save "%s" in another folder, home and file system',
  async (save, { box }) => {
    const home = setUpCampaign(box);
    const flags = `--campaign --io lossy --save ${save}`;
    await recordPlay(box, `${RUST_PEER} ${flags}`, 12);
    const pieces = inTwoPieces([4, 16]);
    const onStep = (step, ...ways) => (step >= 8 && step < 15 ? walking : pieces)(step, ...ways);
    await recordUntilLogged(box, /lost an input.*lost an input/s, `${RUST_PEER} ${flags}`, 30, onStep);
    const other = mkdtempSync('/dev/shm/sr-tape-test-');
    onTestFinished(() => rmSync(other, { recursive: true }));
    expect(statSync(other).dev).not.toBe(statSync(box.dir).dev);
    await box.run('export', 'latest', '--out', join(other, 'game', 'session.srtape'));
    cpSync(box.path('content'), join(other, 'game', 'content'), { recursive: true });
    cpSync(RUST_PEER, join(other, 'game', 'server'));
    for (const path of [home, box.path('content'), box.path('saves')]) rmSync(path, { recursive: true, force: true });
    box.env.HOME = join(other, 'home');
    const command = [CLI, 'replay', 'session.srtape', '--against', `./server ${flags}`, '--runs', '3', '--json'];
    const { stdout } = await box.spawn('env', '-C', join(other, 'game'), process.execPath, ...command).finished;
    expect(JSON.parse(stdout)).toMatchObject({
      verdict: 'identical',
      saves: [save === 'data' ? '$XDG_DATA_HOME/settled-reach/auto.sav' : save],
    });
  },
);

it('bisects a session that loaded a save, which has moved on', async ({ box }) => {
  setUpCampaign(box);
  const { commit } = repositoryIn(box);
  const server = (flags) => box.write('server.sh', `#!/bin/sh\nexec ${campaign(flags)} "$@"\n`, 0o755);
  server('');
  const good = commit('A campaign', { '.gitignore': 'recordings\nsaves\n', 'sr-tape.yaml': 'server: server.sh\n' });
  box.write('saves/auto.sav', saveOf(6));
  await recordPlay(box, './server.sh', 12);
  commit('Notes', { NOTES: '1' });
  server('--fault late-input');
  const bad = commit('Late inputs');
  commit('More notes', { NOTES: '2' });
  expect(await box.json('bisect', 'latest', '--good', good, '--bad', 'HEAD')).toMatchObject({ commit: bad });
});

it('gives each of several runs side by side its own scratch file', async ({ box }) => {
  setUpCampaign(box);
  const build = campaign('--fault scratch-file');
  for (const steps of [20, 21, 22, 23]) await recordPlay(box, build, steps, walking, '--out', `tapes/${steps}.srtape`);
  const { tapes } = await box.json('suite', 'tapes', '--against', build, '--jobs', '4', '--runs', '3');
  expect(tapes.map(({ verdict }) => verdict)).toEqual(Array(4).fill('identical'));
});

it("dates a file by the run's clock", async ({ box }) => {
  setUpCampaign(box);
  const build = campaign('--fault file-age');
  await recordPlay(box, build, 24);
  const isOld = async (step) =>
    (await box.json('show', 'latest', '--step', step)).entities.find(({ entity_id }) => entity_id === 601).x;
  expect([await isOld('19'), await isOld('20')]).toEqual([1, 0]);
  expect(await replay(box, build, '--runs', '2')).toMatchObject({ verdict: 'identical' });
});

it('names the content that differs, and not the save', async ({ box }) => {
  setUpCampaign(box);
  box.write('saves/auto.sav', saveOf(3));
  await recordPlay(box, campaign());
  box.write('content/world.yaml', box.read('content/world.yaml').replace('patrol_pause: 3', 'patrol_pause: 5'));
  cpSync(box.path('content/npcs/baker.yaml'), box.path('content/npcs/zookeeper.yaml'));
  const { verdict, startDifferences } = await replay(box, campaign());
  expect([verdict, startDifferences.map(({ name }) => name).sort()]).toEqual([
    'diverged',
    ['content/npcs/zookeeper.yaml', 'content/world.yaml'],
  ]);
  expect((await box.run('replay', 'latest', '--against', campaign())).stdout).toMatch(
    /Files that differ: .*zookeeper.yaml \(new\).*content\/world.yaml/,
  );
});

it('takes neither a tracked file nor a dotfile for a save, although the server writes beside them', async ({ box }) => {
  setUpCampaign(box);
  repositoryIn(box).commit('Content');
  box.write('content/.auto', saveOf(2));
  await recordPlay(box, campaign('--save content/auto'), 12);
  expect(await savesOf(box)).toMatchObject([{ name: './content/auto', kind: 'absent' }]);
  await recordPlay(box, campaign('--save content/.auto'), 12);
  expect(await savesOf(box)).toEqual([]);
});

it('follows a link to the saves, on either machine', async ({ box }) => {
  setUpCampaign(box);
  const link = (folder, sessions) => {
    mkdirSync(join(box.root, folder));
    writeFileSync(join(box.root, folder, 'auto.sav'), saveOf(sessions));
    rmSync(box.path('saves'), { force: true });
    symlinkSync(join(box.root, folder), box.path('saves'));
  };
  link('here', 4);
  await recordPlay(box, campaign(), 12);
  link('there', 8);
  expect(await replay(box, campaign())).toMatchObject({ verdict: 'identical', saves: ['saves/auto.sav'] });
  expect(box.read('saves/auto.sav')).toBe(saveOf(8));
});

it('rests no verdict on a save that the tape lacks', async ({ box }) => {
  setUpCampaign(box);
  box.write('saves/auto.sav', saveOf(3));
  await recordPlay(box, campaign(), 12);
  await box.run('export', 'latest', '--out', 'bare.srtape', '--without', 'saves');
  expect(await recordsOf(box.dir, box.path('bare.srtape'), 'attachment')).toEqual([]);
  const bare = () => box.json('replay', 'bare.srtape', '--against', campaign('--movement tick'));
  expect(await bare()).toMatchObject({ reasonCode: 'missing-save', reason: expect.stringContaining('saves/auto.sav') });
  box.write('saves/auto.sav', saveOf(3));
  expect(await bare()).toMatchObject({ verdict: 'identical', saves: [] });
  box.write('sr-tape.yaml', 'limits: { saveBytesMax: 10 }\n');
  expect((await recordPlay(box, campaign(), 12)).stderr).toMatch(/lacks the save saves\/auto.sav.*saveBytesMax/);
  expect(await replay(box, campaign())).toMatchObject({ reasonCode: 'missing-save', exit: 2 });
});

it('stores a save of 30 MB without cutting the tape', async ({ box }) => {
  setUpCampaign(box);
  box.write('saves/auto.sav', `{"pad":"${randomBytes(22e6).toString('base64')}",${saveOf(3).slice(1)}`);
  expect(await recordPlay(box, campaign(), 20)).toMatchObject({ complete: true, stderr: '' });
  expect(await replay(box, campaign())).toMatchObject({ verdict: 'identical', saves: ['saves/auto.sav'] });
});

it('puts the save in a bug folder, and on a tape whose recorder is killed', async ({ box }) => {
  setUpCampaign(box);
  box.write('saves/auto.sav', saveOf(3));
  const recorder = box.start('record', '--listen', '0', '--server', campaign());
  const playing = play(await recorder.port(), { steps: 10_000 });
  await expect.poll(() => box.read('saves/auto.sav'), { timeout: 60_000 }).toContain('"sessions":4');
  const [{ folder }] = (await box.json('mark', 'here')).marks;
  await recorder.stop('SIGKILL');
  await playing;
  for (const tape of ['latest', join(folder, 'bug.srtape')])
    expect(await box.json('replay', tape, '--against', campaign())).toMatchObject({ verdict: 'identical' });
});

it("shrinks and hunts from the tape's save, and says how to repeat that", async ({ box }) => {
  setUpCampaign(box);
  const build = campaign('--fault teleport-crash');
  box.write('saves/auto.sav', saveOf(3));
  const onStep = (step, send) => step === 3 && send(batch(step, 'ToggleStanceUp', 'TeleportToHub'));
  const { id } = await recordPlay(box, build, 12, onStep);
  // With this one the server does not start.
  box.write('saves/auto.sav', 'broken');
  const { stdout } = await box.run('shrink', id, '--against', build, '--out', 'small.jsonl');
  expect(stdout).toContain(`--saves ${id}`);
  expect(await box.json('replay', 'small.jsonl', '--against', build, '--saves', id)).toMatchObject({
    verdict: 'crashed',
  });
  const { findings } = await box.json('hunt', id, '--against', build, '--steps', '50', '--first');
  expect(findings).toMatchObject([{ kind: 'crashed', saves: id }]);
});

it('keeps the save when a suite updates the tape', async ({ box }) => {
  setUpCampaign(box);
  box.write('saves/auto.sav', saveOf(3));
  await recordPlay(box, campaign(), 25, walking, '--out', 'tapes/one.srtape');
  box.write('content/world.yaml', box.read('content/world.yaml').replace('patrol_pause: 3', 'patrol_pause: 5'));
  expect(await box.json('suite', 'tapes', '--against', campaign(), '--update')).toMatchObject({
    tapes: [{ updated: true }],
  });
  rmSync(box.path('saves'), { recursive: true });
  expect(await box.json('replay', 'tapes/one.srtape', '--against', campaign())).toMatchObject({
    verdict: 'identical',
    saves: ['saves/auto.sav'],
  });
});
