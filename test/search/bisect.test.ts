import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { repositoryIn } from '../support/repository.ts';
import { CLI, GAUNTLET_COMMAND } from '../support/sandbox.ts';

const source = (flags = '') => `#!/bin/sh\nexec ${GAUNTLET_COMMAND} ${flags} "$@"\n`;
const FAULTY = source('--fault mover-order');

/** A game whose build copies a script into place, unless the commit has a file named `broken`. */
async function game(box) {
  const repository = repositoryIn(box);
  const first = repository.commit('first', {
    '.gitignore': 'recordings\nmade\ntarget\n*.jsonl\n',
    'sr-tape.yaml': 'build: sh build.sh\nserver: target/server\n',
    // It fails on what another commit's build left outside the target folder.
    'build.sh':
      'mkdir made && touch made/x || exit 1\nif [ -s broken ]; then echo "error: expected ;" >&2; exit 1; fi\nmkdir -p target && cp server.sh target/server && chmod +x target/server\n',
    'server.sh': source(),
  });
  box.write('idle.jsonl', '\n'.repeat(24));
  await box.json('replay', 'idle.jsonl', '--against', 'gauntlet', '--name', 'tape');
  const bisect = (...flags) => box.json('bisect', 'tape', '--good', first, '--bad', 'main', ...flags);
  return { ...repository, first, bisect };
}

const stateOf = (box, git) => [
  git('status', '--porcelain=v2', '--branch'),
  git('worktree', 'list'),
  readdirSync(box.path('.git')),
  box.read('server.sh'),
];

function worktreesLeft(box) {
  const builds = join(box.root, 'cache', 'sr-tape', 'builds');
  return readdirSync(builds).filter((slot) => existsSync(join(builds, slot, 'tree')));
}

it("names the first bad commit on a merged branch, and leaves the user's checkout alone", async ({ box }) => {
  const { git, commit, bisect } = await game(box);
  git('checkout', '--quiet', '-b', 'side');
  commit('side 1');
  const planted = commit('side 2', { 'server.sh': FAULTY });
  commit('side 3');
  git('checkout', '--quiet', 'main');
  for (const subject of ['main 1', 'main 2', 'main 3']) commit(subject);
  git('merge', '--quiet', '--no-ff', '--message', 'merge', 'side');
  commit('last');
  box.write('server.sh', 'unsaved work');
  git('add', 'server.sh');
  git('bisect', 'start');
  const before = stateOf(box, git);
  expect(await bisect()).toMatchObject({ exit: 0, commit: planted, firstDivergence: { step: 15, tick: 15 } });
  expect(stateOf(box, git)).toEqual(before);
  expect(worktreesLeft(box)).toEqual([]);
});

it('removes its worktree on Ctrl-C in mid-build', async ({ box }) => {
  const { git, commit, first } = await game(box);
  commit('faulty', { 'server.sh': FAULTY });
  const [before, started] = [stateOf(box, git), join(box.root, 'started')];
  const running = box.start(
    'bisect',
    'tape',
    '--good',
    first,
    '--bad',
    'main',
    '--build',
    `touch "${started}" && sleep 600`,
  );
  await expect.poll(() => existsSync(started), { timeout: 60_000 }).toBe(true);
  expect((await running.stop()).code).toBe(130);
  expect([stateOf(box, git), worktreesLeft(box)]).toEqual([before, []]);
});

it('replays against a branch, and keeps its build cache for the next time', async ({ box }) => {
  const { git, commit } = await game(box);
  git('checkout', '--quiet', '-b', 'new-build');
  const hash = commit('faulty', { 'server.sh': FAULTY });
  git('checkout', '--quiet', 'main');
  const { run, verdict } = await box.json('replay', 'tape', '--against', 'new-build', '--first');
  expect([verdict, (await box.json('show', run)).server.gitCommit]).toEqual(['diverged', hash]);
  box.write('sr-tape.yaml', 'build: test -d target && sh build.sh\nserver: target/server\n');
  expect(await box.json('replay', 'tape', '--against', 'main')).toMatchObject({ verdict: 'identical' });
  commit('broken', { broken: 'yes' });
  expect((await box.run('replay', 'tape', '--against', 'main')).stderr).toMatch(
    /main does not build[\s\S]*\| error: expected ;/,
  );
});

it('serves plain "git bisect run", which skips what cannot be started', async ({ box }) => {
  const { git, commit, first } = await game(box);
  commit('sound');
  commit('unstartable', { 'server.sh': 'exit 1' });
  commit('mended', { 'server.sh': source() });
  const planted = commit('faulty', { 'server.sh': FAULTY });
  git('bisect', 'start', 'main', first);
  const output = git(
    'bisect',
    'run',
    process.execPath,
    CLI,
    'replay',
    'tape',
    '--against',
    'sh server.sh',
    '--first',
    '--git-bisect',
  );
  expect(output).toContain(`${planted} is the first bad commit`);
});
