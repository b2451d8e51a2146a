// What `why` can do with no probe and no cargo. test/peers/why.test.ts has the rest.
import { expect } from 'vitest';
import { it, toy } from '../support/fixtures.ts';
import { repositoryIn } from '../support/repository.ts';
import { GAUNTLET_COMMAND } from '../support/sandbox.ts';

it('finds nothing to explain in a sound build, and says what it could not vary', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(20));
  expect(await box.json('why', 'idle.jsonl', '--against', 'gauntlet')).toMatchObject({
    exit: 0,
    cause: 'none',
    sites: [],
    hiddenDivergence: null,
    missing: [expect.stringContaining('does not use Bevy'), expect.stringContaining('not varied')],
  });
});

it('is what a failing verdict suggests, and proves that entropy decides an order', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(20));
  const { stdout } = await box.run('replay', 'idle.jsonl', '--against', 'gauntlet:tile-order', '--good', 'gauntlet');
  const [, words] = /^Next: sr-tape (why .*)/m.exec(stdout);
  expect(await box.json(...words.split(' '))).toMatchObject({
    exit: 1,
    cause: 'hash-order',
    verdict: 'nondeterministic',
  });
});

it('does not guess at a build that differs for a reason which it cannot hold', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(8));
  const result = await box.json('why', 'idle.jsonl', '--against', toy('--variant random --lockstep'));
  expect(result).toMatchObject({ exit: 2, cause: 'unknown', sites: [], summary: expect.stringContaining('step 5') });
});

it('says that a running server cannot be experimented on', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(3));
  const server = box.start('gauntlet', '--test-mode', '--port', '0');
  expect(await box.json('why', 'idle.jsonl', '--against', `127.0.0.1:${await server.port()}`)).toMatchObject({
    exit: 2,
    cause: 'unknown',
    missing: [expect.stringContaining('already running')],
  });
});

it("gives a crash's fewest inputs, and writes them", async ({ box }) => {
  box.write(
    'walk.jsonl',
    ['MoveEast', 'MoveWest', 'TeleportToHub', 'MoveEast']
      .map((action, tick) => `${JSON.stringify({ tick, action })}\n`)
      .join(''),
  );
  const result = await box.json(
    'why',
    'walk.jsonl',
    '--against',
    toy('--variant fragile --lockstep'),
    '--out',
    'small.jsonl',
  );
  expect(result).toMatchObject({
    exit: 1,
    cause: 'crash',
    sites: [{ file: 'src/world.rs', line: 12 }],
    crash: { step: 3 },
  });
  expect(box.read('small.jsonl')).toBe('[{"tick":2,"action":"TeleportToHub"}]\n');
});

it.for(['committed', 'uncommitted'])(
  'names the one %s hunk that matters, in a file with CRLF and Latin-1',
  async (state, { box }) => {
    const settings = (fault, note) =>
      Buffer.from(['# caf\xe9', `# ${note}`, '#', `fault=${fault}`, '#', `# ${note}`].join('\r\n'), 'latin1');
    box.write(
      'server.sh',
      `#!/bin/sh\nfault=$(grep -a ^fault= built | tr -d '\\r' | cut -d= -f2)\nexec ${GAUNTLET_COMMAND} \${fault:+--fault $fault} "$@"\n`,
      0o755,
    );
    const { git, commit } = repositoryIn(box);
    commit('sound', {
      'sr-tape.yaml': 'build: cp settings built\nserver: server.sh\n',
      '.gitignore': '*.jsonl\nrecordings\nbuilt\n',
      settings: settings('', 'old'),
      gone: '',
    });
    box.write('idle.jsonl', '\n'.repeat(24));
    for (const name of ['settings', 'built']) box.write(name, settings('mover-order', 'new'));
    box.write('added.toml', 'a = 1\n');
    git('rm', '--quiet', 'gone');
    const planted = state === 'committed' ? commit('tidy') : null;
    const before = [git('status', '--porcelain'), git('count-objects')];
    const builds = planted ? ['--against', 'HEAD', '--good', 'HEAD~1'] : ['--against', './server.sh', '--good', 'HEAD'];
    expect(await box.json('why', 'idle.jsonl', ...builds)).toMatchObject({
      exit: 1,
      cause: 'code-change',
      commit: planted,
      summary: expect.stringContaining('1 of 5 hunks'),
      sites: [{ file: 'settings', line: 4, source: 'fault=mover-order' }],
    });
    expect([git('status', '--porcelain'), git('count-objects')]).toEqual(before);
  },
);
