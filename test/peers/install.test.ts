import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { it } from '../support/fixtures.ts';
import { buildDebugPeer, flagsFor, namedLines, plantedLines } from '../support/planted.ts';
import { play } from '../support/player.ts';
import { repositoryIn } from '../support/repository.ts';
import { Sandbox } from '../support/sandbox.ts';

const source = new Sandbox();
const made = {};

/** npm may need a proxy to reach its registry. What the npm that runs these tests sets for them is left out. */
const NPM_ENVIRONMENT = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(?!config_(registry|cache|userconfig))/i.test(name) && name !== 'PATH',
  ),
);
const PATH = process.env.PATH.split(':')
  .filter((folder) => !folder.includes('node_modules'))
  .join(':');

function npm(cwd, ...args) {
  const env = { ...NPM_ENVIRONMENT, PATH };
  return execFileSync('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], {
    cwd,
    env,
    encoding: 'utf8',
    stdio: 'pipe',
  });
}

/** Files of a dependency that the checkout has and an install lacks, where both have the same version. */
function lostFiles(modules) {
  const manifest = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return Object.keys(manifest(PACKAGE_ROOT).dependencies).flatMap((name) => {
    const [ours, theirs] = [join(PACKAGE_ROOT, 'node_modules', name), join(modules, name)];
    if (name === 'nanoid' || manifest(ours).version !== manifest(theirs).version) return [];
    return readdirSync(ours, { recursive: true }).filter((file) => !existsSync(join(theirs, file)));
  });
}

/** The shim and the probe must be compiled from the sources that were installed. A traced build is found by the hash of its own. */
async function expectNativeParts(box, run) {
  rmSync(box.shimCache);
  const build = `${await buildDebugPeer()} --update-us 0 ${flagsFor('urandom')}`;
  const recorder = run('record', '--server', build, '--listen', '0', '--once');
  const [demo] = await Promise.all([
    run('demo').finished,
    play(await recorder.port(), { steps: 90 }),
    recorder.finished,
  ]);
  const stepped = await run('replay', 'latest', '--against', build, '--pace', 'step', '--until', '5').finished;
  const why = await run('why', 'latest', '--against', build, '--json').finished;
  expect([demo, stepped, why], demo.stderr + stepped.stderr + why.stderr).toMatchObject([
    { code: 0 },
    { code: 0, stdout: expect.stringContaining('stepped') },
    { code: 1 },
  ]);
  expect(namedLines(JSON.parse(why.stdout))).toEqual(plantedLines('urandom'));
}

beforeAll(() => {
  // The working tree as it is, so that uncommitted changes are tested too.
  const names = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: PACKAGE_ROOT,
    encoding: 'utf8',
  });
  for (const name of names.split('\0').filter((path) => path && existsSync(join(PACKAGE_ROOT, path))))
    cpSync(join(PACKAGE_ROOT, name), source.path(name));
  repositoryIn(source).commit('everything');
  const [{ filename, files }] = JSON.parse(npm(source.dir, 'pack', '--json', '--pack-destination', source.root));
  Object.assign(made, {
    files: files.map(({ path }) => path),
    tarball: join(source.root, filename),
    git: `git+file://${source.dir}`,
  });
});
afterAll(() => source[Symbol.asyncDispose]());

it('packs only what it needs', () => {
  const needed =
    /^(package.json|README.md|CHANGELOG.md|docs\/[\w-]+\.md|native\/(?!.*target\/)[\w/-]+\.([ch]|rs|sh|toml|lock)|node_modules\/nanoid\/.*|dist\/(viewer\/page\/)?LICENSES.md|dist\/(?!test|bench).*\.(js|css|d\.ts))$/;
  expect(made.files.filter((path) => !needed.test(path))).toEqual([]);
});

it.for([
  ['tarball', 'a project'],
  ['tarball', 'the global folder'],
  ['git', 'a project'],
  ['git', 'the global folder'],
])('installs from a %s into %s, and works from elsewhere', { timeout: 300_000 }, async ([from, into], { box }) => {
  const home = join(box.root, 'home');
  box.write('../home/package.json', '{"private": true}');
  npm(home, 'install', ...(into === 'a project' ? [] : ['--global', '--prefix', home]), made[from]);
  expect(lostFiles(join(home, into === 'a project' ? '' : 'lib/node_modules/sr-tape', 'node_modules'))).toEqual([]);
  const bin = (name) => join(home, into === 'a project' ? 'node_modules/.bin' : 'bin', name);
  const run = (...args) => box.spawn(bin('sr-tape'), ...args);
  // Once from each source, and once in each place.
  if ((from === 'tarball') === (into === 'a project')) await expectNativeParts(box, run);
  else expect((await run('demo').finished).code).toBe(0);
  const origin = `http://127.0.0.1:${await run('view').port()}`;
  expect(await (await fetch(origin)).text()).toContain('Next divergence');
  expect((await box.spawn(bin('settled-reach-test-client'), '--help').finished).code).toBe(0);
  if (into !== 'a project') return;
  const script =
    "for (const name of ['sr-tape', 'sr-tape/testing']) console.log(Object.keys(await import(name)).length)";
  expect(execFileSync(process.execPath, ['--input-type=module', '-e', script], { cwd: home, encoding: 'utf8' })).toBe(
    '5\n5\n',
  );
  box.write(
    '../home/use.mts',
    "import { replay } from 'sr-tape';\nimport 'sr-tape/testing';\nawait replay('a', { against: 'b' });",
  );
  const typeRoots = join(PACKAGE_ROOT, 'node_modules', '@types');
  const checking = ['--noEmit', '--strict', '--module', 'nodenext', '--typeRoots', typeRoots, join(home, 'use.mts')];
  const tsc = join(PACKAGE_ROOT, 'node_modules', '.bin', 'tsc');
  expect(await box.spawn(tsc, ...checking).finished).toMatchObject({ code: 0, stdout: '' });
});
