import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { decode, encode } from '@msgpack/msgpack';
import { describe, expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { SILENT } from '../../base/reporter.ts';
import { openProject } from '../../config/project.ts';
import { encode as exact } from '../../wire/write.ts';
import { checkFixtures, harvestFixtures } from '../../workshop/harvest/fixtures.ts';
import { hex, it } from '../support/fixtures.ts';
import { batch, seeded } from '../support/player.ts';
import { repositoryIn } from '../support/repository.ts';
import { CLI } from '../support/sandbox.ts';
import { writeTape } from '../support/tapes.ts';

const tapeOf = (box, ...payloads) =>
  writeTape(box.dir, { snapshots: [{ tick: 0 }], inputs: payloads.map((payload) => [1, payload]) });
const fixturesIn = (box, folder) =>
  readdirSync(box.path(folder), { recursive: true })
    .filter((name) => name.endsWith('.msgpack'))
    .sort();

it('keeps one frame of each shape, byte for byte, with its value and its origin', async ({ box }) => {
  const asMap = encode([{ tick: 5, action: { Interact: { verb: 'Talk' } } }]);
  const id = await tapeOf(
    box,
    batch(3, 'MoveNorth'),
    batch(4, 'MoveNorth'),
    batch(300, 'MoveNorth'),
    asMap,
    batch(-128, 'Pause'),
    batch(255, 'Pause'),
  );
  expect(await box.json('fixtures', 'harvest', id, '--out', 'out')).toMatchObject({ fixtures: 5, rejected: 1 });
  expect(fixturesIn(box, 'out')).toEqual([
    'interact_map_fixint.msgpack',
    'move_north_array_fixint.msgpack',
    'move_north_array_uint16.msgpack',
    'pause_array_uint8.msgpack',
    'rejected/sign_wrap_tick_128.msgpack',
  ]);
  expect(readFileSync(box.path('out/move_north_array_fixint.msgpack'))).toEqual(batch(3, 'MoveNorth'));
  expect(JSON.parse(box.read('out/interact_map_fixint.json'))).toEqual([
    { tick: 5, action: { Interact: { target_entity_id: null, verb: 'Talk' } } },
  ]);
  expect(JSON.parse(box.read('out/manifest.json')).fixtures[0]).toMatchObject({
    name: 'interact_map_fixint',
    tape: id,
    step: 1,
  });
});

it('adds only what is new in a second harvest, and says what to play for the rest', async ({ box }) => {
  await box.run(
    'fixtures',
    'harvest',
    await tapeOf(box, batch(3, 'MoveNorth')),
    '--out',
    'out',
    '--rust-type',
    'Vec<game::Input>',
  );
  const { added, coverage } = await box.json(
    'fixtures',
    'harvest',
    await tapeOf(box, batch(9, 'MoveNorth'), batch(9, 'Pause')),
    '--out',
    'out',
  );
  expect(added).toEqual(['pause_array_fixint']);
  expect(readFileSync(box.path('out/move_north_array_fixint.msgpack'))).toEqual(batch(3, 'MoveNorth'));
  expect(box.read('out/main.rs')).toContain('type Decoded = Vec<game::Input>;');
  expect(coverage[0]).toMatchObject({
    covered: ['MoveNorth', 'Pause'],
    missing: [{ items: expect.arrayContaining(['TeleportToHub']) }],
  });
  expect(coverage[3].missing).toContainEqual({
    items: ['32766', '32767', '32768', '32769'],
    play: expect.stringContaining('tick 32768, 27 min'),
  });
});

it('makes dozens of files from an hour of play', async ({ box }) => {
  const random = seeded(5);
  const actions = [
    'MoveNorth',
    'MoveSouth',
    'MoveEast',
    'MoveWest',
    'ToggleStanceUp',
    'ToggleStanceDown',
    'Pause',
    'Unpause',
  ];
  const input = (tick) => [tick, actions[Math.floor(random() * actions.length)]];
  const inputs = Array.from({ length: 72_000 }, (_, tick) => [
    1,
    exact(random() < 0.1 ? [input(tick), input(tick)] : [input(tick)], 'godot'),
  ]);
  const { fixtures } = await box.json(
    'fixtures',
    'harvest',
    await writeTape(box.dir, { snapshots: [{ tick: 0 }], inputs }),
    '--out',
    'out',
  );
  expect(fixtures).toBeGreaterThan(40);
  expect(fixtures).toBeLessThan(72);
});

it('lets no string from the wire leave the folder, or enter generated source', async ({ box }) => {
  const hostile = [
    '../../escaped',
    '/tmp/escaped',
    'manifest',
    'CON',
    '"#); panic!("',
    '\n\tOS.execute("x") #',
    '\0',
    '',
    'x'.repeat(5000),
    '<img>|`',
  ];
  const plan = {
    snapshots: hostile.map((text) => ({ [text]: text })),
    inputs: hostile.flatMap((text) => [
      [1, batch(3, text)],
      [1, encode([{ tick: -1, [text]: 1 }])],
    ]),
  };
  const id = await writeTape(box.dir, plan);
  for (const direction of ['client', 'server']) {
    expect(
      (await box.json('fixtures', 'harvest', id, '--out', `deep/${direction}`, '--direction', direction)).fixtures,
    ).toBeGreaterThanOrEqual(hostile.length);
  }
  expect([readdirSync(box.dir).sort(), readdirSync(box.path('deep')).sort()]).toEqual([
    ['deep', 'recordings'],
    ['client', 'server'],
  ]);
  for (const name of fixturesIn(box, 'deep'))
    expect(name).toMatch(/^(client|server)\/(rejected\/)?[a-z][a-z0-9_]{2,79}\.msgpack$/);
  expect(box.read('deep/client/main.rs') + box.read('deep/server/test_fixtures.gd')).not.toMatch(
    /panic!|OS\.execute|\.\.\//,
  );
  expect(box.read('deep/client/COVERAGE.md')).toContain('\\<img\\>\\|\\`');
});

it('refuses a folder that holds something else', async ({ box }) => {
  const id = await tapeOf(box, batch(3, 'Pause'));
  await box.run('fixtures', 'harvest', id, '--out', 'client');
  box.write('own/main.rs', 'fn main() {}');
  box.write('foreign/manifest.json', '{}');
  const codeFor = async (...flags) => (await box.json('fixtures', 'harvest', id, ...flags)).error.code;
  expect([
    await codeFor('--out', 'client', '--direction', 'server'),
    await codeFor('--out', 'own'),
    await codeFor('--out', 'foreign'),
  ]).toEqual(['folder-in-use', 'folder-in-use', 'bad-manifest']);
});

it('writes the 41 boundary values in both dialects, and judges another encoder', async ({ box }) => {
  await box.run('fixtures', 'boundaries', '--out', 'out');
  for (const dialect of ['godot', 'rust']) {
    const files = fixturesIn(box, `out/${dialect}`).filter((name) => name.startsWith('int_'));
    const values = files.map((name) =>
      String(decode(readFileSync(box.path('out', dialect, name)), { useBigInt64: true })),
    );
    expect([new Set(values).size, values]).toEqual([
      41,
      files.map((name) => name.replace(/int_|.msgpack/g, '').replace('minus_', '-')),
    ]);
  }
  for (const [name, bytes] of Object.entries({
    'BV-P05': 'd080',
    '129': 'd10081',
    int_neg_33: 'd0df',
    int_256: 'ca43800000',
  }))
    box.write(`other/${name}.msgpack`, hex(bytes));
  expect(await box.json('fixtures', 'boundaries', '--check', 'other')).toMatchObject({
    exit: 1,
    checked: 4,
    unusual: [{ value: 129 }],
    wrong: [
      { value: 128, readsAs: '-128' },
      { value: 256, readsAs: '256.0' },
    ],
  });
});

describe('fixtures check', () => {
  const problemsIn = async (box) =>
    (await box.json('fixtures', 'check')).problems.map(({ problem, file }) => `${problem} ${file}`);

  it('names each stale, missing, orphaned and untracked file, and mends them on request', async ({ box }) => {
    const { commit, git } = repositoryIn(box);
    await box.run('export', await tapeOf(box, batch(3, 'Pause'), batch(3, 'Unpause')), '--out', 'play.srtape');
    await box.run('fixtures', 'harvest', 'play.srtape', '--out', 'tests/gd');
    commit('add fixtures', { '.gitignore': 'recordings\n' });
    expect(await box.json('fixtures', 'check')).toMatchObject({ exit: 0, folders: ['tests/gd'] });
    box.write('tests/gd/pause_array_fixint.msgpack', batch(4, 'Pause'));
    rmSync(box.path('tests/gd/unpause_array_fixint.json'));
    box.write('tests/gd/old.msgpack', '');
    git('rm', '--cached', 'tests/gd/main.rs');
    expect(await problemsIn(box)).toEqual([
      'stale tests/gd/pause_array_fixint.msgpack',
      'missing tests/gd/unpause_array_fixint.json',
      'orphaned tests/gd/old.msgpack',
      'untracked tests/gd/main.rs',
    ]);
    expect(await box.run('fixtures', 'check')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('to mend: sr-tape fixtures check --update'),
    });
    await box.run('fixtures', 'check', '--update');
    git('add', '.');
    expect(await problemsIn(box)).toEqual([]);
    rmSync(box.path('tests/gd/manifest.json'));
    expect(await problemsIn(box)).toEqual(['missing tests/gd/manifest.json']);
  });

  it('checks against the manifest where the tape is gone', async ({ box }) => {
    await box.run('fixtures', 'harvest', await tapeOf(box, batch(3, 'Pause')), '--out', 'out');
    await box.run('rm', 'latest');
    expect(await problemsIn(box)).toEqual([]);
    box.write('out/pause_array_fixint.msgpack', batch(4, 'Pause'));
    expect(await problemsIn(box)).toEqual(['stale out/pause_array_fixint.msgpack']);
  });

  it("runs the game's own generator", async ({ box }) => {
    const generate = (text, ...names) =>
      `mkdir -p made\n${names.map((name) => `echo ${name === 'a' ? text : name} > made/${name}.msgpack\n`).join('')}`;
    const { commit } = repositoryIn(box);
    box.write('sr-tape.yaml', 'fixtures:\n  generators:\n    - { command: sh make.sh, dir: made }\n');
    box.write('make.sh', generate('one', 'a', 'b', 'c'));
    await box.run('fixtures', 'check', '--update');
    commit('add fixtures');
    expect(await problemsIn(box)).toEqual([]);
    box.write('make.sh', generate('two', 'a', 'b', 'd'));
    expect(await problemsIn(box)).toEqual([
      'stale made/a.msgpack',
      'untracked made/d.msgpack',
      'orphaned made/c.msgpack',
    ]);
    box.write('make.sh', 'echo "no such crate" >&2; exit 1');
    expect(await box.run('fixtures', 'check')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('| no such crate'),
    });
  });

  it("passes on this repository's own fixtures", async ({ box }) => {
    const { stdout, code } = await box.spawn(
      'sh',
      '-c',
      'cd "$0" && exec "$@"',
      PACKAGE_ROOT,
      process.execPath,
      CLI,
      'fixtures',
      'check',
    ).finished;
    expect([code, stdout]).toEqual([
      0,
      'Fixtures are up to date in fixtures/boundaries, fixtures/client, fixtures/server\n',
    ]);
  });
});

it("changes only what an updated tape changes, and never takes our bytes for the client's", async ({ box }) => {
  const exportNew = async (...payloads) => box.run('export', await tapeOf(box, ...payloads), '--out', 'play.srtape');
  const fromGodot = exact([[300, 'MoveNorth']], 'godot');
  await exportNew(fromGodot);
  expect((await box.run('fixtures', 'harvest', 'play.srtape', '--out', 'out')).stdout).toContain(
    'cargo add --dev serde_json',
  );
  const before = [box.read('out/manifest.json'), fixturesIn(box, 'out')];
  await exportNew(fromGodot);
  expect((await box.run('fixtures', 'check', 'out')).code).toBe(0);

  box.write('play.jsonl', '{"tick":300,"action":"MoveNorth"}\n');
  await box.run('replay', 'play.jsonl', '--against', 'gauntlet', '--name', 'remade');
  await box.run('export', 'remade', '--out', 'play.srtape');
  expect(await box.json('fixtures', 'check', 'out', '--update')).toMatchObject({
    exit: 1,
    problems: [{ problem: 'irreplaceable', file: 'out/move_north_array_int16.msgpack' }],
  });
  expect([box.read('out/manifest.json'), fixturesIn(box, 'out')]).toEqual(before);
});

it('does not write to a folder whose manifest was replaced while it read the tapes', async ({ box }) => {
  const id = await tapeOf(box, batch(3, 'MoveNorth'));
  await box.run('fixtures', 'harvest', id, '--out', 'out');
  const out = box.path('out');
  let newer = box.read('out/manifest.json');
  const progress = () => {
    newer += '\n';
    box.write('out/manifest.json', newer);
  };
  const project = await openProject({ store: box.path('recordings') }, { ...SILENT, progress });
  await expect(harvestFixtures(project, [id], { out })).rejects.toMatchObject({ code: 'file-changed' });
  await expect(checkFixtures(project, [out], { update: true })).rejects.toMatchObject({ code: 'file-changed' });
  expect(box.read('out/manifest.json')).toBe(newer);
});
