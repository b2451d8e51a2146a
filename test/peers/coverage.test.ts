import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { linesIn, oracleOf } from '../support/oracle.ts';
import { copyRustPeer, RUST_CRATE } from '../support/peers.ts';
import { walkOf } from '../support/planted.ts';
import { SERVER as SMALL_SERVER, sprintGame } from '../support/sprints.ts';
import { SERVER } from '../support/village.ts';

it('agrees with -C instrument-coverage on every line of the Bevy peer that both can judge, to 98 %', async ({
  box,
}) => {
  copyRustPeer(box);
  cpSync(join(RUST_CRATE, 'content'), box.path('content'), { recursive: true });
  const flags = '--campaign --town --update-us 0';
  // What the warm dependencies were built with.
  box.env.CARGO_PROFILE_DEV_DEBUG = 'true';
  box.env.XDG_DATA_HOME = join(box.root, 'data');
  expect((await box.spawn('cargo', 'build', '--locked', '--quiet').finished).code).toBe(0);
  box.write('walk.jsonl', walkOf(150));
  await box.run('replay', 'walk.jsonl', '--against', `${SERVER} ${flags}`, '--name', 'walk');
  await box.run('export', 'walk', '--out', 'tapes/walk.srtape');
  const result = await box.json('suite', 'tapes', '--against', `${SERVER} ${flags}`, '--coverage', 'lcov.info');
  expect(result).toMatchObject({ exit: 0, untested: null });
  const [ours, oracle] = [linesIn(box.read('lcov.info'), box.dir), await oracleOf(box, SERVER, 'tapes', flags)];
  const both = [...ours.keys()].filter((line) => oracle.has(line));
  const differing = both.filter((line) => ours.get(line) !== oracle.get(line));
  expect(both.length).toBeGreaterThan(700);
  expect(differing.filter((line) => ours.get(line))).toEqual([]);
  expect(differing.length).toBeLessThanOrEqual(0.02 * both.length);
});

/** Each line says whether it runs. `Take` 9 kills the server in the middle of a statement. */
const AWKWARD = `
const LIMIT: u32 = 3; // runs
const SPARE: u32 = 4; // never
const fn twice(number: u32) -> u32 { 2 * number }
fn half(number: u32) -> Option<u32> { // runs
    if number == 9 { std::process::abort() } // runs
    (number % 2 == 0).then_some(number / 2) // runs
}
fn chain(number: u32) -> Option<u32> { // runs
    half(number)? // runs
        .checked_add(SPARE) // never
}
fn leave(number: u32) -> u32 { // runs
    u32::max(match half(number) { Some(one) => one, None => return 0 }, // runs
        twice(number)) // never
}
fn awkward(item: u32) { // runs
    leave(1); // runs
    let row = [0u8; { 1 + 1 }]; // runs
    for turn in 0..LIMIT { // runs
        if turn == 1 { // runs
            continue; // runs
        } else if turn > 5 // runs
            && row.len() > 1 // never
        {
            break; // never
        }
    }
    #[cfg(windows)] // never
    drop(row); // never
    let later = |by: u32| // runs
        by + twice(item); // never
    match chain(1) { // runs
        Some(0) => {} // never
        Some(by) if by > 1 => drop(later(by)), // never
        _ => {} // runs
    }
    let sum = u32::wrapping_add( // runs
        1, // runs
        2); // runs
    if item == 9 { // runs
        let _ = half(item) // runs
            .unwrap_or(sum); // never
        println!("after"); // never
    }
}
`;

it('judges jumps, empty arms and cut-off statements rightly, also in a run that crashes', async ({ box }) => {
  const { build, edit, commit } = sprintGame(box);
  await build();
  const base = commit('before', { 'sr-tape.yaml': `build: cargo build\nserver: ${SMALL_SERVER}\n` });
  edit(undefined, [
    ['let slot =', 'awkward(item); // runs\nlet slot ='],
    [/$/, AWKWARD],
  ]);
  await build();
  const take = (item) => `{"tick":0,"action":{"Take":{"item":${item}}}}\n\n`;
  box.write('tapes/a.jsonl', take(1));
  box.write('tapes/b.jsonl', take(1) + take(9));
  const result = await box.json('suite', 'tapes', '--against', SMALL_SERVER, '--good', base, '--coverage', 'lcov.info');
  const lines = box.read('server/src/main.rs').split('\n');
  const marked = (mark) => lines.flatMap((text, index) => (text.endsWith(mark) ? index + 1 : []));
  expect(result.tapes.map(({ verdict }) => verdict)).toEqual(['identical', 'crashed']);
  expect(result.untested.map(({ line }) => line)).toEqual(marked('// never'));
  expect(result).toMatchObject({
    changed: { lines: marked('// never').length + marked('// runs').length },
    untestedParts: [],
    unmeasured: [{ source: expect.stringContaining('const fn twice') }],
  });

  commit('awkward');
  edit(undefined, [['std::process::abort()', 'std::process::exit(3)']]);
  await build();
  const { code, stdout } = await box.run(
    'suite',
    'tapes/a.jsonl',
    '--against',
    SMALL_SERVER,
    '--good',
    'HEAD',
    '--fail-untested',
  );
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/Untested: 1 of 1 changed line\.\n.*main.rs:\d+ \(only its change never ran\)/),
  ]);
});

it('keeps a script for an untested line with none of the inputs that the server rejects, and says how to accept a change in it', async ({
  box,
}) => {
  const { build, edit, commit } = sprintGame(box);
  await build();
  box.write('tapes/a.jsonl', '{"tick":0,"action":"MoveNorth"}\n\n');
  commit('before', { 'sr-tape.yaml': `build: cargo build\nserver: ${SMALL_SERVER}\n` });
  edit(undefined, [['("East", world.entities[0].x + 1.0)', '("East", 1.0 + world.entities[0].x)']]);
  await build();
  const builds = ['--against', SMALL_SERVER, '--good', 'HEAD'];
  const hunt = await box.json('hunt', 'tapes/a.jsonl', ...builds, '--steps', '200', '--seed', '1', '--keep', 'tapes');
  expect(hunt).toMatchObject({ exit: 0, untested: [{ isReached: true, script: 'tapes/reach-1.jsonl' }] });
  expect(box.read('tapes/reach-1.jsonl').match(/Move\w+/g)).toEqual(['MoveEast']);
  commit('after');
  edit(undefined, [['1.0 + world', '2.0 + world']]);
  await build();
  const suite = () =>
    box.json('suite', 'tapes', ...builds, '--pull-request', '--no-hunt', '--no-world', '--fail-untested');
  const { exit, summary } = await suite();
  await box.spawn('sh', '-ec', summary[0].next.command).finished;
  expect([exit, await suite()]).toMatchObject([1, { exit: 0, untested: [] }]);
});

it('lets the traced build pass for a binary only if the two were built alike', async ({ box }) => {
  const { build, edit } = sprintGame(box);
  edit(undefined, [['let slot =', 'assert!(!cfg!(odd));\nlet slot =']]);
  await build();
  box.write('tapes/a.jsonl', '{"tick":0,"action":{"Take":{"item":1}}}\n\n');
  const suite = () => box.json('suite', 'tapes', '--against', SMALL_SERVER, '--coverage', 'lcov.info');
  expect((await suite()).tapes).toMatchObject([{ verdict: 'identical' }]);
  await box.spawn('sh', '-ec', 'cd server; cargo rustc --quiet -- --cfg odd').finished;
  expect((await suite()).tapes).toMatchObject([{ verdict: 'crashed' }]);
});

it('keeps no traced build for a binary once the settings that it lacked are in the manifest', async ({ box }) => {
  const { edit } = sprintGame(box);
  const setting = 'profile.dev.package.server.debug-assertions=false';
  edit(undefined, [['let slot =', 'if !cfg!(debug_assertions) {\npanic!("odd"); }\nlet slot =']]);
  box.write('tapes/a.jsonl', '{"tick":0,"action":{"Take":{"item":1}}}\n\n');
  box.write('sr-tape.yaml', 'builds:\n  current: { command: cargo run --quiet }\n');
  await box.spawn('cargo', 'build', '--quiet', '--config', setting).finished;
  await box.run('suite', 'tapes', '--against', SMALL_SERVER, '--coverage', 'lcov.info');
  box.write('Cargo.toml', `${box.read('Cargo.toml')}${setting.replace('profile.dev.', '')}\n`);
  const { tapes } = await box.json('suite', 'tapes', '--against', 'current', '--coverage', 'lcov.info');
  const line =
    1 +
    box
      .read('server/src/main.rs')
      .split('\n')
      .findIndex((text) => text.includes('"odd"'));
  expect([tapes, box.read('lcov.info')]).toMatchObject([
    [{ verdict: 'crashed' }],
    expect.stringContaining(`DA:${line},1`),
  ]);
});

it('lets no traced build pass for a server that holds its own source', async ({ box }) => {
  const { build, edit } = sprintGame(box);
  edit(undefined, [
    ['let slot =', 'assert!(include_str!("main.rs").contains(concat!("sr_tape", "_points")));\nlet slot ='],
  ]);
  await build();
  box.write('tapes/a.jsonl', '{"tick":0,"action":{"Take":{"item":1}}}\n\n');
  const { tapes } = await box.json('suite', 'tapes', '--against', SMALL_SERVER, '--coverage', 'lcov.info');
  expect(tapes).toMatchObject([{ verdict: 'crashed' }]);
});

it('says why it cannot measure a server, and still answers for a pull request', async ({ box }) => {
  box.write('tapes/a.jsonl', '{"tick":0,"action":"MoveWest"}\n\n');
  const suite = ['suite', 'tapes', '--against', 'gauntlet', '--coverage', 'lcov.info'];
  expect(await box.json(...suite)).toMatchObject({ exit: 2, error: { code: 'no-coverage' } });
  expect(await box.run(...suite, '--pull-request', '--no-hunt')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(
      /Hidden changes: not known.*not use Bevy\.\nUntested: not known.*not written in Rust/,
    ),
  });
});
