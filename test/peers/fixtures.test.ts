import { mkdirSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { BOUNDARY_VALUES, spelled } from '../../workshop/harvest/boundary-values.ts';
import { hex, it } from '../support/fixtures.ts';
import { askSerde, copyGodotPeer, copyRustPeer, RUST_PEER, runGodot } from '../support/peers.ts';
import { writeTape } from '../support/tapes.ts';

const VALUES = [...BOUNDARY_VALUES];
/** A bare "Interact", binary for a batch, an extra field by name and by place, a variant by index, and a name as binary. */
const ODD_BATCHES = [
  '91 92 01 a8 496e746572616374',
  'c4 00',
  '91 83 a4 7469636b 01 a6 616374696f6e a5 5061757365 a1 78 c0',
  '91 92 01 81 a8 496e746572616374 93 01 c0 c0',
  '91 92 01 02',
  '91 92 01 c4 05 5061757365',
];

it('passes the generated tests under cargo, and fails them when a field of the Rust type changes', async ({ box }) => {
  copyRustPeer(box);
  await box.record(['--server', RUST_PEER], (port) =>
    runGodot('client.gd', { PEER_PORT: String(port), PEER_TICKS: '270', PEER_SIGN_BUG: '1' }),
  );
  const { fixtures, rejected } = await box.json('fixtures', 'harvest', 'latest', '--out', 'tests/gdscript');
  await box.run('fixtures', 'boundaries', '--out', 'tests/boundaries');
  const inputs = ODD_BATCHES.map((bytes) => [0, hex(bytes)]);
  const odd = await box.json(
    'fixtures',
    'harvest',
    await writeTape(box.dir, { snapshots: [{ tick: 0 }], inputs }),
    '--out',
    'tests/odd',
  );
  const cargoTest = (name) => box.spawn('cargo', 'test', '--test', name).finished;
  expect([fixtures > 20, rejected]).toEqual([true, 1]);
  expect(await cargoTest('gdscript')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`ok. ${fixtures} passed`),
    stderr: expect.not.stringContaining('warning'),
  });
  expect(await cargoTest('boundaries')).toMatchObject({ code: 0, stdout: expect.stringContaining('ok. 47 passed') });

  expect([odd, await cargoTest('odd')]).toMatchObject([{ fixtures: ODD_BATCHES.length, rejected: 2 }, { code: 0 }]);

  const types = box.read('src/bridge/types.rs');
  for (const [changed, failing] of [
    [types.replace('target_entity_id', '#[serde(rename = "target_id")] target_entity_id'), 'accepts_interact'],
    [types.replace('pub tick: u64', 'pub tick: u8'), 'int16'],
    [types.replace('pub tick: u64', 'pub tick: i64'), 'rejected_sign_wrap'],
  ]) {
    box.write('src/bridge/types.rs', changed);
    expect(await cargoTest('gdscript')).toMatchObject({
      code: 101,
      stdout: expect.stringMatching(new RegExp(`test \\w*${failing}\\w* ... FAILED`)),
    });
  }
});

it('has real rmp-serde and real Godot read all 41 values in both dialects, and write their own', async ({ box }) => {
  await box.run('fixtures', 'boundaries', '--out', 'ours');
  const hexIn = (folder) =>
    VALUES.map((value) => readFileSync(box.path(folder, `int_${spelled(value)}.msgpack`)).toString('hex'));
  const throughGodot = async (from, to, variables = {}) => {
    mkdirSync(box.path(to));
    const { stdout } = await runGodot('integers.gd', { PEER_IN: box.path(from), PEER_OUT: box.path(to), ...variables });
    return Object.fromEntries(
      Array.from(stdout.matchAll(/decoded (\w+)\.msgpack (\S+)/g), ([, name, value]) => [name, value]),
    );
  };
  const meant = Object.fromEntries(VALUES.map((value) => [`int_${spelled(value)}`, String(value)]));
  expect(askSerde('encode-integer', VALUES.map(String))).toEqual(hexIn('ours/rust'));
  expect(await throughGodot('ours/rust', 'by-godot')).toMatchObject({
    ...meant,
    snapshot_tick_500: '500',
    snapshot_tick_4294967296: '4294967296',
  });
  expect(hexIn('by-godot')).toEqual(hexIn('ours/godot'));
  expect(askSerde('decode-integer', hexIn('by-godot'))).toEqual(VALUES.map(String));
  expect(await box.json('fixtures', 'boundaries', '--check', 'by-godot')).toEqual({
    exit: 0,
    checked: 41,
    wrong: [],
    unusual: [],
    missing: [],
  });

  await throughGodot('ours/rust', 'with-bug', { PEER_SIGN_BUG: '1' });
  const { wrong, exit } = await box.json('fixtures', 'boundaries', '--check', 'with-bug');
  expect([exit, wrong.map(({ value }) => value)]).toEqual([1, [128, 32_768, 2_147_483_648]]);

  const snapshot = readFileSync(box.path('ours/rust/snapshot_tick_65536.msgpack')).toString('hex');
  expect(askSerde('reencode-snapshot', [snapshot])).toEqual([snapshot]);
});

it('passes the generated Godot tests with any valid encoder, and says what a faulty one reads back as', async ({
  box,
}) => {
  box.write('idle.jsonl', '\n'.repeat(260));
  await box.run('replay', 'idle.jsonl', '--against', RUST_PEER, '--name', 'idle');
  const { fixtures } = await box.json('fixtures', 'harvest', 'idle', '--direction', 'server', '--out', 'snapshots');
  await box.run('fixtures', 'boundaries', '--out', 'boundaries');
  await copyGodotPeer(box.dir);
  const runSuite = async (folder, variables = {}) => {
    const suite = { PEER_SUITE: `res://${folder}/test_fixtures.gd`, ...variables };
    const { stdout, stderr } = await runGodot('run_suite.gd', suite, box.dir);
    return { passed: stdout.match(/^passed /gm)?.length, failed: stdout.match(/(?<=^failed: ).*/gm) ?? [], stderr };
  };
  expect(await runSuite('snapshots')).toEqual({ passed: fixtures, failed: [], stderr: '' });
  expect(await runSuite('boundaries')).toEqual({ passed: 47, failed: [], stderr: '' });
  expect(await runSuite('boundaries', { PEER_WIDE: '1' })).toEqual({ passed: 47, failed: [], stderr: '' });
  expect((await runSuite('boundaries', { PEER_SIGN_BUG: '1' })).failed).toEqual([
    '128 reads back as -128: the encoder wrote d080',
    '32768 reads back as -32768: the encoder wrote d18000',
    '2147483648 reads back as -2147483648: the encoder wrote d280000000',
  ]);

  box.write(
    'msgpack.gd',
    box.read('msgpack.gd').replace(/(0xcc:\s+return source.get_)u8/, (_, start) => `${start}8`),
  );
  expect((await runSuite('boundaries')).failed).toContainEqual(
    expect.stringMatching(/^255 reads back as -1: the decoder was given ccff/),
  );
  expect((await runSuite('snapshots')).failed).toContain('snapshot.tick is -128, expected 128.0');
});
