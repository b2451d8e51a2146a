// No output replaces an input or a tape, and no failed write exits with 0.
import {
  chmodSync,
  cpSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { AS_USER, it } from '../support/fixtures.ts';
import { CLI } from '../support/sandbox.ts';

const SAMPLE = join(PACKAGE_ROOT, 'fixtures', 'tapes', 'v1', 'sealed.srtape');

it('refuses an output that is an input, a tape or another output, however it is spelt', async ({ box }) => {
  cpSync(SAMPLE, box.path('v.srtape'));
  cpSync(SAMPLE, box.path('other tape'));
  const { id } = await box.json('import', 'v.srtape');
  box.write('walk.jsonl', '\n\n');
  box.write('sr-tape.yaml', 'builds: { mine: ./run.sh --fast }\n');
  box.write('run.sh', 'exit 1\n');
  symlinkSync('.', box.path('here'));
  symlinkSync('v.srtape', box.path('page.html'));
  linkSync(box.path('walk.jsonl'), box.path('twin.jsonl'));
  const kept = ['v.srtape', 'other tape', 'walk.jsonl', 'sr-tape.yaml', `recordings/${id}/manifest.json`];
  const before = kept.map((name) => readFileSync(box.path(name)));
  const against = ['--against', 'gauntlet'];
  for (const args of [
    ['replay', 'v.srtape', ...against, '--html', 'v.srtape'],
    ['replay', id, ...against, '--html', 'page.html'],
    ['diff', id, id, '--html', 'here/other tape'],
    ['shrink', 'walk.jsonl', ...against, '--out', 'twin.jsonl'],
    ['replay', id, '--against', 'mine', '--html', 'run.sh'],
    ['replay', id, ...against, '--server-args', '--content=walk.jsonl', '--html', 'walk.jsonl'],
    ['inputs', id, '--out', 'missing/../sr-tape.yaml'],
    ['export', id, '--out', `here/recordings/${id}/manifest.json`],
    ['suite', '.', ...against, '--junit', 'report', '--markdown', 'here/report'],
    ['client', '--server', 'gauntlet', '--ticks', '1', '--log', 'v.srtape'],
  ]) {
    expect(await box.run(...args), args.join(' ')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('is left as it is'),
    });
  }
  expect(kept.map((name) => readFileSync(box.path(name)))).toEqual(before);
});

it('exports through a link, and over an older export', async ({ box }) => {
  symlinkSync('kept/bug.srtape', box.path('link.srtape'));
  for (const _ of [1, 2]) expect((await box.run('export', SAMPLE, '--out', 'link.srtape')).code).toBe(0);
  expect(lstatSync(box.path('link.srtape')).isSymbolicLink()).toBe(true);
  expect(readFileSync(box.path('kept/bug.srtape'))).toEqual(readFileSync(SAMPLE));
});

it.for([
  ['inputs', SAMPLE],
  ['show', SAMPLE, '--step', '1', '--json'],
  ['gauntlet', '--tour', '200'],
])('exits with 2 when the disk takes only part of what %s prints', async (args, { box }) => {
  const limited = box.spawn('sh', '-c', 'ulimit -f 1 && exec "$@" > out', 'sh', process.execPath, CLI, ...args);
  expect(await limited.finished).toMatchObject({ code: 2, stderr: expect.stringContaining('Cannot write the output') });
});

it('exits with 2 when a run or a page that was asked for cannot be written', async ({ box }) => {
  box.write('idle.jsonl', '\n');
  mkdirSync(box.path('locked'));
  chmodSync(box.path('locked'), 0o555);
  for (const flags of [
    ['--name', 'keep', '--store', 'locked'],
    ['--html', 'locked/page.html'],
  ]) {
    const args = ['replay', 'idle.jsonl', '--against', 'gauntlet', '--json', ...flags];
    const { code, stdout } = await box.spawn(...AS_USER, process.execPath, CLI, ...args).finished;
    expect([code, JSON.parse(stdout)]).toMatchObject([
      2,
      { verdict: 'recorded', unsaved: [expect.stringContaining('locked')] },
    ]);
  }
});

it('leaves no draft behind when an export is interrupted', async ({ box }) => {
  // The draft's rename never ends, so the interrupt comes while there is one.
  const hook = box.write(
    '../hold.cjs',
    "require('fs').rename = () => { console.error('held'); setInterval(() => {}, 1000); };",
  );
  const running = box.spawn(process.execPath, '--require', hook, CLI, 'export', SAMPLE, '--out', 'bug.srtape');
  await running.waitFor(/held/);
  expect(readdirSync(box.dir)).toHaveLength(1);
  await running.stop();
  expect([readdirSync(box.dir), existsSync(box.path('bug.srtape'))]).toEqual([[], false]);
});
