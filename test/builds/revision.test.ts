// A revision is built and run apart from the user's checkout, however git is set up.
import { existsSync, readdirSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { repositoryIn } from '../support/repository.ts';
import { CLI } from '../support/sandbox.ts';

/** A server that starts quickly, and sends the snapshot `{ x }` until its client leaves. */
const source = (x) => `import { createServer } from 'node:net';
const server = createServer((client) => {
  client.on('error', () => {}).on('close', () => process.exit()).resume();
  setInterval(() => client.write(Buffer.from([0, 0, 0, 4, 0x81, 0xa1, 0x78, ${x}])), 5);
}).listen(0, '127.0.0.1', () => console.log('LISTENING:' + server.address().port));
`;
const [SOUND, FAULTY] = [source(1), source(2)];

/** Tag v1 is sound, and the checkout is faulty. */
function game(box, config = 'server: server.mjs\n') {
  const repository = repositoryIn(box);
  // With no inputs, none can be late, so a busy machine causes no further runs.
  box.write('idle.jsonl', '');
  repository.git(
    'tag',
    'v1',
    repository.commit('sound', { 'server.mjs': SOUND, 'sr-tape.yaml': config, '.gitignore': 'recordings\nout\n' }),
  );
  repository.commit('faulty', { 'server.mjs': FAULTY });
  return repository;
}

const compare = (box, ...flags) =>
  box.json('replay', 'idle.jsonl', '--good', 'v1', '--against', 'main', '--pace', 'realtime', ...flags);

/** Puts a clone of the game in its place. */
function replaceByClone(box, git, ...flags) {
  const origin = join(box.root, 'origin');
  git('config', 'uploadpack.allowFilter', 'true');
  git('clone', '--quiet', ...flags, `${pathToFileURL(box.dir)}`, join(box.root, 'clone'));
  renameSync(box.dir, origin);
  renameSync(join(box.root, 'clone'), box.dir);
  git('remote', 'set-url', 'origin', `${pathToFileURL(origin)}`);
  return origin;
}

it.for([
  ['a path', (link) => `server: ${link}/server.mjs`],
  ['a command line', (link) => `server: node "${link}/server.mjs"`],
  ['a working directory', (link) => `server: game\nbuilds: { game: { command: node server.mjs, cwd: ${link} } }`],
])("runs each revision's own server where %s reaches the checkout through a link", async ([, configFor], { box }) => {
  const link = join(box.root, 'link');
  symlinkSync(box.dir, link);
  game(box, `${configFor(link)}\n`);
  const { verdict, binary, goodBinary } = await compare(box);
  expect(verdict).toBe('diverged');
  if (process.platform === 'linux')
    expect([binary.path, goodBinary.path]).toEqual(Array(2).fill(expect.stringMatching(/builds.*server\.mjs$/)));
});

it('keeps two builds apart that both write one file outside the checkout', async ({ box }) => {
  const shared = join(box.root, 'shared.mjs');
  game(box, `build: cp server.mjs ${shared}\nserver: ${shared}\n`);
  expect(await compare(box)).toMatchObject({ verdict: 'diverged' });
});

it.runIf(process.platform === 'linux')(
  "refuses a revision whose script starts the user's own server",
  async ({ box }) => {
    box.write('run.sh', `exec node ${box.path('server.mjs')} "$@"\n`);
    game(box, 'server: sh run.sh\n');
    expect(await compare(box)).toMatchObject({
      exit: 2,
      error: { code: 'wrong-binary', message: expect.stringContaining(box.path('server.mjs')) },
    });
  },
);

it.runIf(process.platform === 'linux')(
  'names the binary behind a script, and says when two builds are one',
  async ({ box }) => {
    game(box);
    box.write('run.sh', '#!/bin/sh\nnode server.mjs "$@"\n', 0o755);
    const { stdout } = await box.run('replay', 'idle.jsonl', '--good', 'run.sh', '--against', 'server.mjs');
    expect(stdout).toContain(`run.sh ran ${box.path('server.mjs')} (sha256 `);
    expect(stdout).toContain('run.sh and server.mjs are one and the same binary');
    box.write('crash.jsonl', '{"tick":0,"action":"ToggleStanceUp"}\n{"tick":1,"action":"TeleportToHub"}\n');
    const builds = ['--good', 'gauntlet:teleport-crash', '--against', 'server.mjs'];
    expect(await box.json('replay', 'crash.jsonl', ...builds)).toMatchObject({
      verdict: 'inconclusive',
      binary: null,
      notes: [],
    });
  },
);

it('builds an old commit of a clone without blobs, or says what to fetch', async ({ box }) => {
  delete box.env.GIT_NO_LAZY_FETCH;
  const origin = replaceByClone(box, game(box).git, '--filter=blob:none');
  expect(await compare(box)).toMatchObject({ verdict: 'diverged' });
  rmSync(origin, { recursive: true });
  expect((await compare(box)).error.message).toContain('git fetch --refetch');
});

it('says what a shallow clone lacks, and does not blame its oldest commit', async ({ box }) => {
  const { git, commit } = game(box);
  commit('later');
  replaceByClone(box, git, '--depth=1');
  expect((await compare(box)).error.message).toContain('git fetch --unshallow');
  git('fetch', '--quiet', '--depth=1', 'origin', 'tag', 'v1');
  await box.json('replay', 'idle.jsonl', '--against', 'v1', '--name', 'tape');
  expect(await box.json('bisect', 'tape', '--good', 'v1', '--bad', 'main')).toMatchObject({
    exit: 2,
    error: { message: expect.stringContaining('git fetch --unshallow') },
  });
});

it('builds with a submodule at ../sim, from what the user has or else from its address', async ({ box }) => {
  const sim = repositoryIn({ dir: join(box.write('../sim/server.mjs', SOUND), '..'), env: box.env });
  sim.commit('sound');
  const { git, commit } = game(box, 'server: sim/server.mjs\n');
  git('-c', 'protocol.file.allow=always', 'submodule', '--quiet', 'add', '../sim', 'sim');
  git('tag', '--force', 'v1', commit('with the submodule'));
  box.write('../sim/server.mjs', FAULTY);
  // The user's own copy of the submodule does not have this commit.
  git('update-index', '--cacheinfo', `160000,${sim.commit('faulty')},sim`);
  git('commit', '--quiet', '--message', 'a newer submodule');
  expect(await compare(box)).toMatchObject({ verdict: 'diverged' });
  rmSync(join(box.root, 'sim'), { recursive: true });
  expect(await box.json('replay', 'idle.jsonl', '--against', 'v1')).toMatchObject({ verdict: 'recorded' });
  expect((await compare(box)).error.message).toMatch(/submodule .*sim.*git submodule update/s);
});

it('starts a build as the recorded server was, where that is plain or in the config', async ({ box }) => {
  box.write('idle.jsonl', '');
  box.write('server.mjs', source('process.argv.length'));
  const against = ['--against', 'node server.mjs', '--pace', 'realtime'];
  const tapeWith = async (args) => (await box.json('replay', 'idle.jsonl', ...against, '--server-args', args)).run;
  const verdictOf = async (tape) => (await box.json('replay', tape, ...against)).verdict;
  const [plain, other] = [await tapeWith('--port 0'), await tapeWith('--port 0 --period 49')];
  expect([await verdictOf(plain), await verdictOf(other)]).toEqual(['identical', 'inconclusive']);
  box.write('sr-tape.yaml', 'builds: { campaign: { command: anything, args: --period 49 --port 0 } }\n');
  expect(await verdictOf(other)).toBe('identical');
});

it("builds the revision from a linked worktree, although the config is the main checkout's", async ({ box }) => {
  const { git } = game(box, 'build: mkdir -p out && cp server.mjs out\nserver: out/server.mjs\n');
  git('worktree', 'add', '--quiet', 'linked');
  const args = ['replay', '../idle.jsonl', '--good', 'v1', '--against', 'main', '--config', '../sr-tape.yaml'];
  const { stdout } = await box.spawn('sh', '-c', 'cd linked && exec "$@"', 'sh', process.execPath, CLI, ...args)
    .finished;
  expect([stdout.split(':')[0], existsSync(box.path('out'))]).toEqual(['diverged', false]);
});

it('turns a committed link to the checkout into one to the revision', async ({ box }) => {
  symlinkSync(box.path('server.mjs'), box.path('link.mjs'));
  game(box, 'server: link.mjs\n');
  expect(await compare(box)).toMatchObject({ verdict: 'diverged' });
});

it('refuses a name that is a branch and a tag', async ({ box }) => {
  game(box).git('branch', 'v1');
  expect(await compare(box)).toMatchObject({ exit: 2, error: { code: 'ambiguous-revision' } });
});

it("says that the cache's disk is full, and takes over the empty lock that a kill can leave", async ({ box }) => {
  game(box);
  const replay = ['replay', 'idle.jsonl', '--against', 'HEAD', '--pace', 'realtime'];
  const { code, stderr } = await box.spawn(
    'sh',
    '-c',
    'ulimit -f 0 && exec "$@"',
    'sh',
    process.execPath,
    CLI,
    ...replay,
  ).finished;
  expect([code, stderr]).toEqual([2, expect.stringMatching(/the disk is full.*XDG_CACHE_HOME/)]);
  const builds = join(box.root, 'cache', 'sr-tape', 'builds');
  const slots = readdirSync(builds, { recursive: true });
  expect(slots).toHaveLength(1);
  const lock = join(builds, slots[0], 'lock');
  writeFileSync(lock, '');
  utimesSync(lock, 0, 0);
  expect([(await box.run(...replay)).code, readdirSync(builds)]).toEqual([0, slots]);
});
