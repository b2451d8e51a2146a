// A name means one tape, and never a half-made one.
import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { newHeader } from '../../store/header.ts';
import { unknownOrigin } from '../../store/metadata.ts';
import { it } from '../support/fixtures.ts';
import { play } from '../support/player.ts';
import { repositoryIn } from '../support/repository.ts';
import { CLI } from '../support/sandbox.ts';
import { storeIn, writeTape } from '../support/tapes.ts';

const SAMPLES = join(PACKAGE_ROOT, 'fixtures', 'tapes', 'v1');
const SAMPLE = join(SAMPLES, 'sealed.srtape');

it('takes the tape that came last for the newest, although the clock was set back', async ({ box }) => {
  const record = () => box.record(['--server', 'gauntlet', '--name', 'bug'], (port) => play(port, { steps: 2 }));
  const older = await record();
  const yesterday =
    'const Real = Date; Date = class extends Real { static now = () => Real.now() - 864e5; constructor(...given) { given.length ? super(...given) : super(Date.now()); } };';
  box.env.NODE_OPTIONS = `--require ${box.write('../yesterday.cjs', yesterday)}`;
  const newer = await record();
  expect((await box.json('list')).map(({ id }) => id)).toEqual([older.id, newer.id]);
  expect(await box.json('show', 'bug')).toMatchObject({ id: newer.id });
  expect(await box.json('rm', 'latest')).toMatchObject({ removed: [newer.id] });
});

it('keeps tapes that begin together in their order', async ({ box }) => {
  const store = storeIn(box.dir);
  const fields = { name: null, role: 'recording', timing: 'off', source: null, server: unknownOrigin('none') };
  const headers = Array.from({ length: 20 }, () => newHeader(fields));
  await Promise.all(headers.map((header) => store.create(header).close()));
  expect((await store.entries()).map(({ id }) => id)).toEqual(headers.map(({ id }) => id));
});

it('lets a name mean the tape that was just imported', async ({ box }) => {
  for (const added of [true, false]) {
    await writeTape(box.dir, { name: 'sealed', snapshots: [{ tick: 0 }] });
    expect(await box.json('import', SAMPLE)).toMatchObject({ added });
    expect(await box.json('show', 'sealed')).toMatchObject({ steps: 280 });
  }
});

it.for(['import', 'recover'])(
  'has no tape after %s is killed, and clears up the next time',
  async (command, { box }) => {
    const hook = box.write('../kill.cjs', "require('fs').rename = () => process.kill(process.pid, 'SIGKILL');");
    await box.spawn(process.execPath, '--require', hook, CLI, command, SAMPLE, '--name', 'bug').finished;
    expect([readdirSync(box.path('recordings')).length, await box.json('list')]).toEqual([1, []]);
    const { id } = await box.json(command, SAMPLE, '--name', 'bug');
    expect(await box.json('verify', 'bug')).toMatchObject({ ok: true, steps: 280, complete: true });
    expect(readdirSync(box.path('recordings'))).toEqual([id]);
  },
);

it('opens a store that went through git with core.autocrlf', async ({ box }) => {
  const { git, commit } = repositoryIn(box);
  git('config', 'core.autocrlf', 'true');
  cpSync(SAMPLES, box.path('recordings'), { recursive: true });
  commit('a store');
  rmSync(box.path('recordings'), { recursive: true });
  git('checkout', '--', '.');
  const { id } = await box.json('show', 'sealed');
  expect(box.read(`recordings/${id}/db/CURRENT`)).toMatch(/\r\n$/);
  expect(await box.json('verify', 'sealed')).toMatchObject({ ok: true, steps: 280 });
});
