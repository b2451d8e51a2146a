// Revisions, with real cargo and real Git LFS.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { repositoryIn } from '../support/repository.ts';

/** A server whose snapshots hold `value`, which is Rust for a small number. */
const source = (value) => `use std::{io::Write, net::TcpListener};
fn main() {
  let listener = TcpListener::bind("127.0.0.1:0").unwrap();
  println!("LISTENING:{}", listener.local_addr().unwrap().port());
  let mut client = listener.accept().unwrap().0;
  while client.write_all(&[0, 0, 0, 4, 0x81, 0xa1, b'x', ${value}]).is_ok() {
    std::thread::sleep(std::time::Duration::from_millis(50));
  }
}`;

function crate(box, value) {
  box.write('server/Cargo.toml', '[package]\nname = "game-server"\nversion = "0.1.0"\nedition = "2021"\n');
  box.write('server/src/main.rs', source(value));
  box.write('.gitignore', 'target\nrecordings\n');
  box.write('idle.jsonl', '\n\n');
  return repositoryIn(box);
}

it.for([
  ['CARGO_TARGET_DIR', (box, shared) => Object.assign(box.env, { CARGO_TARGET_DIR: shared })],
  ['CARGO_BUILD_TARGET_DIR', (box, shared) => Object.assign(box.env, { CARGO_BUILD_TARGET_DIR: shared })],
  [
    'a config above the checkout',
    (box, shared) => box.write('../.cargo/config.toml', `build.target-dir = "${shared}"`),
  ],
])("leaves the user's build alone where %s shares the target folder", async ([, share], { box }) => {
  const shared = join(box.root, 'shared');
  share(box, shared);
  const { git, commit } = crate(box, 1);
  expect((await box.run('init')).code).toBe(0);
  git('tag', 'v1', commit('sound'));
  box.write('server/src/main.rs', source(2));
  await box.run('replay', 'idle.jsonl', '--against', 'current');
  const own = join(shared, 'debug', 'game-server');
  const before = readFileSync(own);
  const result = await box.json('replay', 'idle.jsonl', '--good', 'v1', '--against', 'current');
  expect(result).toMatchObject({
    verdict: 'diverged',
    binary: { path: own },
    goodBinary: { path: expect.stringContaining('builds') },
  });
  expect(readFileSync(own).equals(before)).toBe(true);
  box.write('sr-tape.yaml', `build: cd server && cargo build\nserver: ${own}\n`);
  expect(await box.json('replay', 'idle.jsonl', '--good', 'v1', '--against', own)).toMatchObject({
    verdict: 'diverged',
  });
});

it('finds the server in a crate with a second program, with a config and without', async ({ box }) => {
  box.write('server/src/bin/mapgen.rs', 'fn main() {}');
  crate(box, 1).commit('sound');
  expect(await box.json('replay', 'idle.jsonl', '--against', 'main')).toMatchObject({ verdict: 'recorded' });
  expect(await box.json('init')).toMatchObject({ exit: 0, selfCheck: { verdict: 'identical' } });
  expect(await box.json('replay', 'idle.jsonl', '--against', 'current', '--good', 'main')).toMatchObject({
    verdict: 'identical',
  });
});

it('builds with an LFS file that only an old commit has, or says what to fetch', async ({ box }) => {
  const { git, commit } = crate(box, 'include_bytes!("../level.bin")[0]');
  const origin = join(box.root, 'origin.git');
  git('init', '--quiet', '--bare', origin);
  git('remote', 'add', 'origin', `${pathToFileURL(origin)}`);
  git('lfs', 'install', '--local');
  git('lfs', 'track', '*.bin');
  git('tag', 'v1', commit('a level', { 'server/level.bin': '\x07' }));
  rmSync(box.path('server/level.bin'));
  commit('no level', { 'server/src/main.rs': source(7) });
  git('push', '--quiet', 'origin', 'main');
  const compare = () => box.json('replay', 'idle.jsonl', '--good', 'v1', '--against', 'main');
  const forget = () => rmSync(box.path('.git/lfs/objects'), { recursive: true });
  forget();
  expect(await compare()).toMatchObject({ verdict: 'identical' });
  box.env.GIT_LFS_SKIP_SMUDGE = '1';
  expect(await compare()).toMatchObject({ verdict: 'identical' });
  forget();
  rmSync(origin, { recursive: true });
  expect(await compare()).toMatchObject({
    exit: 2,
    error: { message: expect.stringContaining('git lfs fetch origin') },
  });
  expect(existsSync(box.path('server/target'))).toBe(false);
});

it("does not run an earlier commit's binary, or build into a target folder that the config names", async ({ box }) => {
  box.write('server/Cargo.toml', '');
  const { git, commit } = crate(box, 1);
  const manifest = box.read('server/Cargo.toml').replace('game-server', 'settled-reach-server');
  git('tag', 'v1', commit('sound', { 'server/Cargo.toml': manifest }));
  await box.run('replay', 'idle.jsonl', '--against', 'v1', '--name', 'tape');
  commit('a workspace', { 'Cargo.toml': '[workspace]\nmembers = ["server"]\n', 'server/src/main.rs': source(2) });
  expect(await box.json('replay', 'tape', '--against', 'main')).toMatchObject({ verdict: 'diverged' });
  const shared = join(box.root, 'shared');
  box.write(
    'sr-tape.yaml',
    `build: cd server && cargo build --target-dir ${shared}\nserver: ${shared}/debug/settled-reach-server\n`,
  );
  expect([(await box.json('replay', 'tape', '--against', 'v1')).verdict, existsSync(shared)]).toEqual([
    'identical',
    false,
  ]);
});
