import { expect } from 'vitest';
import { CONTENT_PACK, inDistrict } from '../support/content-pack.ts';
import { it } from '../support/fixtures.ts';
import { copyRustPeer } from '../support/peers.ts';
import { batch, play } from '../support/player.ts';
import { repositoryIn } from '../support/repository.ts';
import { CLI } from '../support/sandbox.ts';

const GAME_MAKEFILE = 'lint-server:\n\t! grep -r "dbg!" server/src\n';

it('sets up a game whose make pre-pr passes, and fails at each link that is broken', async ({ box }) => {
  box.env.SR_TAPE = `"${process.execPath}" "${CLI}"`;
  // The summary has a test of its own.
  box.env.SUITE_FLAGS = '--no-world --no-hunt';
  copyRustPeer(box, 'server');
  const { commit, git } = repositoryIn(box);
  commit('the game', { ...CONTENT_PACK, '.gitignore': 'target\n.cache\n', Makefile: GAME_MAKEFILE });
  // The cargo run of init would compile the dependencies again.
  await box.spawn('cargo', 'build', '--manifest-path', 'server/Cargo.toml').finished;

  const { record, ...first } = await box.json('init');
  expect(first).toMatchObject({
    exit: 0,
    crate: 'server',
    kept: [],
    selfCheck: { verdict: 'identical' },
    notes: expect.arrayContaining([expect.stringContaining('include sr-tape.mk')]),
  });
  expect([box.read('Makefile'), (await box.json('init')).written]).toEqual([GAME_MAKEFILE, []]);

  await box.record(record.slice(1), (port) =>
    play(port, { steps: 45, onStep: (step, send) => step % 9 === 0 && send(batch(step, 'MoveEast')) }),
  );
  box.write('Makefile', `${GAME_MAKEFILE}include sr-tape.mk\n`);
  const make = (...targets) => box.spawn('make', ...targets).finished;
  expect((await make('fixtures-client', 'golden-update')).code).toBe(0);
  commit('tapes and fixtures');
  expect(
    await make('pre-pr', 'test-layer3', 'golden-diff', 'perf-baseline-update', 'SR_RELEASE=current'),
  ).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/1 passed, 0 failed\n=== PRE-PR: ALL CHECKS PASSED[\s\S]*Wrote 1 benchmark/),
  });

  const edited = (name, from, to) => [name, box.read(name).replace(from, to)];
  const links = Object.entries({
    'lint-server': edited('server/src/lib.rs', /$/, '// dbg!\n'),
    'build-server': edited('server/src/lib.rs', /$/, 'fn broken(\n'),
    'test-server': edited('server/src/lib.rs', /$/, '#[test]\nfn fails() { panic!() }\n'),
    'validate-content': edited(inDistrict('npcs/clerk.yaml'), 'debts', 'love'),
    'fixtures-check': ['server/tests/gdscript/COVERAGE.md', 'stale'],
    'pr-summary': edited('server/src/options.rs', '""', '"guard-jumps"'),
  });
  for (const [target, [name, text]] of links) {
    box.write(name, text);
    const { code, stdout, stderr } = await make('pre-pr');
    expect([code, /\*\*\* \[.*: (\S+)\] Error/.exec(stderr)?.[1], stdout.includes('ALL CHECKS PASSED')]).toEqual([
      2,
      target,
      false,
    ]);
    git('checkout', '--', name);
  }
  box.write(...edited(inDistrict('npcs/clerk.yaml'), 'missing', 'lost'));
  expect((await make('check-fact-ids')).code).toBe(2);
});
