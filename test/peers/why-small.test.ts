// Cases that tempt `why` to name an innocent line, or to keep quiet about a second cause.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { it } from '../support/fixtures.ts';
import { repositoryIn } from '../support/repository.ts';

const MAIN = readFileSync(join(PACKAGE_ROOT, 'test', 'peers', 'small', 'main.rs'), 'utf8');
const GOLD = 'let base = 5;\nlet bonus = 2;\nif tick >= 20 { base + bonus } else { base }';
const ANY_KEY = '(0..20).collect::<std::collections::HashSet<u64>>().into_iter().next().unwrap()';
const rules = (gold = GOLD, life = '100') =>
  `pub fn gold(tick: u64) -> u64 {\n${gold}\n}\n\npub fn life(tick: u64) -> u64 {\n${life}\n}\n`;

async function game(box, first = rules()) {
  const { git, commit } = repositoryIn(box);
  const build = async () => expect(await box.spawn('cargo', 'build', '--quiet').finished).toMatchObject({ code: 0 });
  box.write('Cargo.toml', '[package]\nname = "game"\nversion = "0.1.0"\nedition = "2021"\n');
  box.write('src/main.rs', MAIN);
  box.write('src/rules.rs', first);
  box.write('idle.jsonl', '\n'.repeat(60));
  await build();
  commit('first', { '.gitignore': 'target\nrecordings\n' });
  await box.run('replay', 'idle.jsonl', '--against', 'target/debug/game', '--name', 'tape');
  const ask = (source, ...flags) => box.json('why', source, '--against', 'target/debug/game', ...flags);
  return { git, commit, ask, why: (...flags) => build().then(() => ask('tape', ...flags)) };
}

it('does not take a caught panic for a later crash', async ({ box }) => {
  const life =
    'if tick == 5 { std::panic::catch_unwind(|| panic!("optional")).ok(); }\nif tick == 40 { std::process::exit(2) }\n100';
  const { ask } = await game(box, rules('1', life));
  expect(await ask('idle.jsonl')).toMatchObject({
    cause: 'crash',
    summary: 'the server exited with code 2 (in game::rules::life, from game::main)',
    sites: [{ line: 7 }],
    missing: [expect.stringContaining('does not use Bevy'), expect.stringMatching(/step 5 .*rules.rs:6/)],
  });
});

it('blames hash order where two maps must both change', async ({ box }) => {
  const gold = `let one = ${ANY_KEY};\nlet other = ${ANY_KEY};\nu64::from(tick == 3 && one < 6 && other < 6)`;
  const { ask } = await game(box, rules(gold));
  expect(await ask('idle.jsonl', '--entropy', '7', '--runs', '100', '--until', '5')).toMatchObject({
    cause: 'hash-order',
    sites: [],
    missing: expect.arrayContaining([expect.stringContaining('No line changes step 3 alone')]),
  });
});

it('finds a rule for one hour of the week', async ({ box }) => {
  const hour = 'std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 3600 % 168';
  const { ask } = await game(box, rules(`u64::from(${hour} == 84)`));
  expect(await ask('idle.jsonl')).toMatchObject({ cause: 'clock', sites: [{ line: 2 }] });
});

it('takes one run at a time where the server has a lock', async ({ box }) => {
  const { ask } = await game(box, rules(ANY_KEY));
  box.write('locked.sh', '#!/bin/sh\nexec flock --nonblock lock sh -c "sleep 0.1; exec target/debug/game"\n', 0o755);
  expect(await ask('idle.jsonl', '--against', './locked.sh')).toMatchObject({
    cause: 'hash-order',
    sites: [{ line: 2 }],
  });
});

it('says that a map decides a crash', async ({ box }) => {
  const { ask } = await game(box, rules(`assert!(tick != 30 || ${ANY_KEY} < 10);\n1`));
  const result = await ask('idle.jsonl');
  expect([result, ...result.otherCauses].find(({ cause }) => cause === 'hash-order')).toMatchObject({
    summary: expect.stringMatching(/decides whether, on step 30, the server exited/),
    sites: [{ line: 2 }],
  });
});

it('names no line that only newer source is guilty by', async ({ box }) => {
  const leakAt = (tick) => `if tick == ${tick} { ${ANY_KEY} } else { 0 }`;
  const { ask } = await game(box, rules(leakAt(10)));
  box.write('src/rules.rs', rules('0', leakAt(50)));
  expect(await ask('idle.jsonl')).toMatchObject({
    cause: 'hash-order',
    sites: [],
    missing: [
      expect.stringContaining('has changed since it was built'),
      expect.stringContaining('newer than the binary'),
      expect.stringContaining('does not show it'),
    ],
  });
});

it('names the commit on a merged branch, and the one line of its hunk, in a file that it moved', async ({ box }) => {
  const { git, commit, why } = await game(box);
  git('checkout', '--quiet', '-b', 'side');
  git('mv', 'src/rules.rs', 'src/economy.rs');
  const planted = commit('tidy', {
    'src/main.rs': MAIN.replaceAll('rules', 'economy'),
    'src/economy.rs': rules(
      GOLD.replace('let base = 5;\nlet bonus = 2;', '// Five.\nlet base: u64 = 5;\nlet bonus = 3;'),
    ),
  });
  git('checkout', '--quiet', 'main');
  git('merge', '--quiet', '--no-ff', '--no-edit', 'side');
  expect(await why()).toMatchObject({
    commit: planted,
    moreRemain: false,
    sites: [{ file: 'src/economy.rs', line: 4 }],
  });
});

it.for([
  ['a second change', 'if tick >= 50 { 90 } else { 100 }', { cause: 'code-change', moreRemain: true }],
  [
    'a later crash',
    'assert!(tick < 50);\n100',
    { cause: 'crash', otherCauses: [{ cause: 'code-change', sites: [{ line: 3 }] }] },
  ],
])('speaks of %s beside the first', async ([, life, expected], { box }) => {
  const { commit, why } = await game(box);
  const planted = commit('bonus', { 'src/rules.rs': rules(GOLD.replace('= 2', '= 3')) });
  commit('life', { 'src/rules.rs': rules(GOLD.replace('= 2', '= 3'), life) });
  expect(await why()).toMatchObject({ commit: planted, ...expected });
});
