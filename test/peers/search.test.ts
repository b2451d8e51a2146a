import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { copyRustPeer, RUST_PEER } from '../support/peers.ts';
import { seeded } from '../support/player.ts';
import { repositoryIn } from '../support/repository.ts';

it('names the planted commit among 30, two of which do not build, with no config', async ({ box }) => {
  copyRustPeer(box, 'server');
  const { commit } = repositoryIn(box);
  const options = box.read('server/src/options.rs');
  const commits = Array.from({ length: 30 }, (_, number) => {
    const source =
      options.replace('""', number >= 19 ? '"guard-jumps"' : '""') + ([14, 15].includes(number) ? 'fn broken(' : '');
    return commit(`change ${number}`, {
      '.gitignore': 'target\nrecordings\n',
      'server/src/options.rs': `// ${number}\n${source}`,
    });
  });
  box.write('idle.jsonl', '\n'.repeat(50));
  await box.run('replay', 'idle.jsonl', '--against', RUST_PEER, '--name', 'tape');
  const result = await box.json('bisect', 'tape', '--good', commits[0], '--bad', 'HEAD');
  expect(result).toMatchObject({
    exit: 0,
    commit: commits[19],
    firstDivergence: { tick: 37, changes: [{ path: 'entities[entity_id=102].x' }] },
  });
  expect(result.tested.map(({ outcome }) => outcome)).toContain('skipped');
});

it.for([
  ['teleport-crash', []],
  ['teleport-overshoots', ['--good', RUST_PEER]],
])('shrinks 200 inputs to the two that %s needs', async ([fault, flags], { box }) => {
  const random = seeded(3);
  const actionAt = (line) =>
    ({ 61: 'ToggleStanceUp', 158: 'TeleportToHub' })[line] ?? (random() < 0.5 ? 'MoveEast' : 'MoveNorth');
  box.write(
    'walk.jsonl',
    Array.from({ length: 200 }, (_, tick) => `${JSON.stringify({ tick, action: actionAt(tick) })}\n`).join(''),
  );
  const result = await box.json(
    'shrink',
    'walk.jsonl',
    '--against',
    `${RUST_PEER} --fault ${fault}`,
    ...flags,
    '--out',
    'small.jsonl',
  );
  expect(result).toMatchObject({ exit: 0, before: { inputs: 200 }, verified: true });
  expect(box.read('small.jsonl')).toBe(
    '[{"tick":61,"action":"ToggleStanceUp"}]\n[{"tick":158,"action":"TeleportToHub"}]\n',
  );
});

it('keeps to the fault that a mended build lacks, beside an intended change in the same field', async ({ box }) => {
  const lineOf = (action, tick) => `${JSON.stringify({ tick, action })}\n`;
  box.write(
    'walk.jsonl',
    ['MoveEast', 'ToggleStanceUp', 'MoveNorth', 'TeleportToHub', 'MoveWest'].map(lineOf).join(''),
  );
  // The intended change moves the guard, and the fault moves the player: both are entities[].x.
  const mended = `${RUST_PEER} --fault guard-jumps --fault-tick 1`;
  const shrink = (...flags) =>
    box.json(
      'shrink',
      'walk.jsonl',
      '--against',
      `${RUST_PEER} --fault guard-jumps,teleport-overshoots --fault-tick 1`,
      '--out',
      'small.jsonl',
      ...flags,
    );
  expect(await shrink('--good', RUST_PEER)).toMatchObject({ after: { inputs: 0 } });
  expect(await shrink('--passes-on', mended)).toMatchObject({ exit: 0, after: { inputs: 2 } });
  expect(await shrink('--passes-on', mended, '--good', RUST_PEER)).toMatchObject({
    exit: 2,
    reason: expect.stringContaining('fail on'),
  });
});

it("gives a panic's message and place under RUST_BACKTRACE, and shrinks by them", async ({ box }) => {
  box.env.RUST_BACKTRACE = '1';
  box.write('walk.jsonl', '{"tick":0,"action":"ToggleStanceUp"}\n{"tick":1,"action":"TeleportToHub"}\n');
  const args = ['walk.jsonl', '--against', `${RUST_PEER} --fault teleport-crash`];
  expect((await box.run('replay', ...args)).stdout).toMatch(
    /panicked at src\/simulation.rs:\d+.*\n.*no path to the hub/,
  );
  expect((await box.json('shrink', ...args, '--out', 'small.jsonl')).fault).toMatch(
    /simulation.rs:\d+: no path to the hub/,
  );
});
