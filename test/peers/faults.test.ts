// How sure a pass is, and which crashes are the same one.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { it } from '../support/fixtures.ts';
import { repositoryIn } from '../support/repository.ts';

/** With time enough for every extra run on any machine. */
async function dice(box) {
  execFileSync('cc', ['-o', box.path('dice'), join(PACKAGE_ROOT, 'test', 'peers', 'c', 'dice.c')]);
  box.write('idle.jsonl', '\n'.repeat(100));
  await box.run('replay', 'idle.jsonl', '--against', './dice', '--name', 'tape');
  box.env.SR_TAPE_EXTRA_SECONDS = '600';
}

/** A build with a fault on these of its starts, and on no other. */
const faultyOn = (box, starts, fault) =>
  box.write(
    'server',
    `#!/bin/sh\nn=1; until mkdir starts/$n 2>/dev/null; do n=$((n+1)); done\ncase $n in ${starts}) exec ./dice ${fault}:1;; esac\nexec ./dice\n`,
    0o755,
  ) && box.write('starts/none', '');

describe('a plain replay', () => {
  it('says how many runs agreed, and makes do with one under --runs 1', async ({ box }) => {
    await dice(box);
    const replay = (...flags) => box.json('replay', 'tape', '--against', './dice', ...flags);
    expect([await replay(), await replay('--runs', '1'), await replay('--entropy', 'a')]).toMatchObject([
      { verdict: 'identical', runs: 17, agreedRuns: 17 },
      { verdict: 'identical', runs: 1, agreedRuns: 1 },
      { verdict: 'identical', runs: 1 },
    ]);
    expect((await box.run('replay', 'idle.jsonl', '--against', './dice')).stdout).toMatch(
      /^recorded.* 17 runs alike\n/,
    );
    await box.run('export', 'tape', '--out', 'tapes/a.srtape');
    expect((await box.run('suite', 'tapes', '--against', './dice')).stdout).toContain('rests on 17 runs');
  });

  it.for([
    ['x:40', 'tape', 'nondeterministic'],
    ['x:40', 'idle.jsonl', 'nondeterministic'],
    ['panic:40', 'tape', 'crashed'],
    ['hang:4', 'tape', 'stalled'],
  ])('catches %s in one run of four, on %s', async ([fault, source, verdict], { box }) => {
    await dice(box);
    faultyOn(box, '4|8|12|16|20', fault);
    expect(await box.json('replay', source, '--against', './server', '--stall-timeout', '2')).toMatchObject({
      verdict,
      exit: 1,
    });
  });

  it('does not blame a server that cannot run beside its twin', async ({ box }) => {
    await dice(box);
    // The second of two gets another value from step 9 on.
    box.write('server', '#!/bin/sh\nexec 9>sent\nflock -n 9 || exec ./dice x:9:1\nsleep 0.05; exec ./dice\n', 0o755);
    expect(await box.json('replay', 'tape', '--against', './server')).toMatchObject({ verdict: 'identical' });
  });

  it('is not all: golden update refuses such a build, and writes nothing', async ({ box }) => {
    await dice(box);
    faultyOn(box, '8|12|16', 'x:40');
    expect(await box.run('golden', 'update', '--against', './server')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('disagree at step 40'),
    });
    expect(existsSync(box.path('golden'))).toBe(false);
  });

  it('is not all: suite --update refuses a build that fails now and then as it exits', async ({ box }) => {
    await dice(box);
    await box.run('export', 'tape', '--out', 'tapes/a.srtape');
    faultyOn(box, '12|16|20', 'y:5:1 exit:1');
    box.write('server', box.read('server').replace(/dice\n$/, 'dice y:5:1\n'), 0o755);
    const { stdout, stderr } = await box.run('suite', 'tapes', '--against', './server', '--update');
    expect(stdout + stderr).toMatch(/Nothing was updated.*code 4 once its client had gone/);
  });
});

/** `Pause` brings the first fault about, or after a `MoveEast` the second. */
const gameWith = (helpers, first, second) => `use std::io::{Read, Write};
${helpers}
fn first() { ${first} }
fn second() { ${second} }
fn main() {
  let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
  println!("LISTENING:{}", listener.local_addr().unwrap().port());
  let mut client = listener.accept().unwrap().0;
  let mut has_moved = false;
  for tick in 0_u32.. {
    client.set_nonblocking(true).unwrap();
    let mut bytes = [0; 4096];
    if matches!(client.read(&mut bytes), Ok(0)) { return; }
    let has = |action: &str| bytes.windows(action.len()).any(|part| part == action.as_bytes());
    if has("Pause") && !has_moved { first(); }
    if has("Pause") && has_moved { second(); }
    has_moved |= has("MoveEast");
    client.set_nonblocking(false).unwrap();
    client.write_all(&[&b"\\0\\0\\0\\x0b\\x81\\xa4tick\\xce"[..], &tick.to_be_bytes()].concat()).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(50));
  }
}
`;
const PANIC = 'fn fail(text: &str) { panic!("{text}") }';
const EXIT = 'fn fail(text: &str) { eprintln!("{text}"); std::process::exit(3) }';
const DEEP = (name) => `fn ${name}(n: u64) -> u64 { if n == 1 << 60 { 0 } else { 1 + ${name}(n + 1) } }`;

it.for([
  ['panic through one helper', PANIC, 'fail("no key")', 'fail("no door")', [2, 4, 16]],
  ['panic through one helper, with one message', PANIC, 'fail("bad")', 'fail("bad")', [2, 4, 16]],
  ['exit with one code', EXIT, 'fail("no key")', 'fail("no door")', [2, 4, 16]],
  ['overflow the stack', `${DEEP('up')} ${DEEP('down')}`, 'up(0);', 'down(0);', [2]],
])('keeps two bugs apart that %s', async ([, helpers, first, second, lines], { box }) => {
  const { commit } = repositoryIn(box);
  box.write('Cargo.toml', '[package]\nname = "game"\nversion = "0.1.0"\nedition = "2021"\n');
  commit('first', { 'src/main.rs': gameWith(helpers, first, second), '.gitignore': 'target\nrecordings\n' });
  expect(await box.spawn('cargo', 'build', '--quiet').finished).toMatchObject({ code: 0 });
  const actions = ['MoveWest', 'MoveEast', 'MoveWest', 'Pause'];
  box.write('walk.jsonl', actions.map((action, tick) => `${JSON.stringify({ tick, action })}\n`).join(''));
  const against = ['--against', 'target/debug/game'];
  const why = await box.json('why', 'walk.jsonl', ...against);
  const linesOf = (site) => (site ? [site.line, ...linesOf(site.calledFrom)] : []);
  // Without the move, the other bug shows.
  expect([linesOf(why.sites[0]), why.crash.inputs.flatMap(({ inputs }) => inputs.map(({ action }) => action))]).toEqual(
    [lines, ['MoveEast', 'Pause']],
  );
  box.write('other.jsonl', '{"tick":0,"action":"Pause"}\n');
  const { findings } = await box.json(
    'hunt',
    'walk.jsonl',
    'other.jsonl',
    ...against,
    '--steps',
    '300',
    '--seed',
    '1',
    '--jobs',
    '1',
  );
  expect(findings.map(({ inputs }) => inputs).sort()).toEqual([1, 2]);
});

it('shrinks to the same error, where two have one farewell and one call of exit', async ({ box }) => {
  const stop =
    '{ eprintln!("{}", ["no key", "no door"][has_moved as usize]); eprintln!("bye"); std::process::exit(1) }';
  box.write('main.rs', gameWith('', '', '').replace('&& !has_moved { first(); }', stop));
  expect(await box.spawn('rustc', '-g', 'main.rs').finished).toMatchObject({ code: 0 });
  box.write('walk.jsonl', '{"tick":0,"action":"MoveEast"}\n{"tick":1,"action":"Pause"}\n');
  await box.run('shrink', 'walk.jsonl', '--against', './main', '--out', 'less.jsonl');
  expect(box.read('less.jsonl').match(/MoveEast|Pause/g)).toEqual(['MoveEast', 'Pause']);
});

it('does not name the commit of a mended crash that had the same message', async ({ box }) => {
  const { commit } = repositoryIn(box);
  const game = (first, second) => ({
    'main.rs': gameWith(PANIC, first, second).replace('&& has_moved', '&& !has_moved'),
    '.gitignore': 'main\nrecordings\n',
  });
  const good = commit('Sound', { ...game('', ''), 'walk.jsonl': '{"tick":0,"action":"Pause"}\n' });
  expect(await box.spawn('rustc', '-g', 'main.rs').finished).toMatchObject({ code: 0 });
  await box.run('replay', 'walk.jsonl', '--against', './main', '--name', 'tape');
  const commits = [commit('One bug', game('fail("bad")', '')), commit('Another', game('', 'fail("bad")'))];
  const flags = ['--good', good, '--bad', 'HEAD', '--build', 'rustc -g main.rs', '--against', 'main'];
  expect(await box.json('bisect', 'tape', ...flags)).toMatchObject({ commit: null, candidates: commits });
});
