import { encode } from '@msgpack/msgpack';
import { describe, expect, it } from 'vitest';
import { Findings } from '../../wire/findings.ts';
import { buildProfile } from '../../wire/profile.ts';
import { hex } from '../support/fixtures.ts';

function findingsIn(direction, ...payloads) {
  const findings = new Findings(buildProfile());
  for (const [step, payload] of payloads.entries()) findings.addFrame(direction, step, Buffer.from(payload));
  return findings.list();
}

const PAUSE = 'a5 5061757365';

describe.each([
  ['an array', (tick) => hex(`91 92 ${tick} ${PAUSE}`)],
  ['a map', (tick) => hex(`91 82 a4 7469636b ${tick} a6 616374696f6e ${PAUSE}`)],
])('an input as %s', (_, withTick) => {
  it.each(['00', '7f', 'cc80', 'ccff', 'cd8000', 'ce80000000'])('has no finding for the tick %s', (tick) => {
    expect(findingsIn('client', withTick(tick))).toEqual([]);
  });

  it.each([
    ['d080', { kind: 'sign-wrap', severity: 'error', meant: 128 }],
    ['d18000', { kind: 'sign-wrap', severity: 'error', meant: 32_768 }],
    ['d280000000', { kind: 'sign-wrap', severity: 'error', meant: 2 ** 31 }],
    ['ca40400000', { kind: 'float-for-int', severity: 'error' }],
    ['ff', { kind: 'shape', severity: 'error' }],
    ['d10081', { kind: 'non-minimal', severity: 'note' }],
    ['d10100', { kind: 'overlap', severity: 'note', zone: 'int16/uint16' }],
    ['d200010000', { kind: 'overlap', severity: 'note', zone: 'int32/uint32' }],
    ['d30000000100000000', { kind: 'overlap', severity: 'note', zone: 'int64/uint64' }],
  ])('with the tick %s gives %o', (tick, finding) => {
    expect(findingsIn('client', withTick(tick))).toMatchObject([
      { ...finding, direction: 'client', path: '[].tick', bytes: tick },
    ]);
  });
});

it.each([
  ['client', `91 93 00 ${PAUSE} 00`, 'shape', 'error'],
  ['client', '91 92 00 a5 50', 'undecodable', 'error'],
  ['client', 'c1', 'undecodable', 'error'],
  ['client', '90 00', 'trailing-bytes', 'note'],
  ['server', '81 a1 68 cf 8000000000000000', 'beyond-int64', 'note'],
])('from the %s, %s is %s', (direction, bytes, kind, severity) => {
  expect(findingsIn(direction, hex(bytes))).toMatchObject([{ kind, severity }]);
});

it('takes an action that the profile lacks with only a note', () => {
  expect(findingsIn('client', encode([[1, { Throw: { at: [-3, 4] } }]]))).toMatchObject([
    { kind: 'unknown-variant', severity: 'note' },
  ]);
});

it('sums up overlap by path and zone', () => {
  const snapshots = [255, 256, 257, 65_536].map((tick) =>
    encode({ tick, entities: [{ entity_id: 300 }, { entity_id: 301 }] }),
  );
  expect(
    findingsIn('server', ...snapshots).map(({ path, count, firstStep, firstTick }) => [
      path,
      count,
      firstStep,
      firstTick,
    ]),
  ).toEqual([
    ['entities[].entity_id', 8, 0, 255],
    ['tick', 2, 1, 256],
    ['tick', 1, 3, 65_536],
  ]);
});

it('notes a new version and a tick that goes back, but not one that stands still', () => {
  const snapshots = [
    [7, 5],
    [7, 5],
    [8, 6],
    [8, 2],
  ].map(([version, tick]) => encode({ version, tick }));
  expect(findingsIn('server', ...snapshots)).toMatchObject([
    { kind: 'version-change', firstStep: 2 },
    { kind: 'tick-regression', firstStep: 3 },
  ]);
});

it('finds a wide number before, inside and after lists that hold none', () => {
  const plain = [{ x: 1, y: 200 }];
  const snapshot = { a: plain, b: [...plain, { x: 300 }], c: [plain, { y: 301 }, plain], d: { e: plain, f: [302] } };
  expect(findingsIn('server', encode(snapshot)).map(({ path }) => path)).toEqual(['b[].x', 'c[].y', 'd.f[]']);
});

it('says of a long list what it says of the same items one at a time', () => {
  const edges = [7, 8, 15, 16, 31, 32, 63].flatMap((bits) => [-1n, 0n, 1n].map((off) => 2n ** BigInt(bits) + off));
  const written = (value, marker) => {
    const bytes = Buffer.alloc(9, marker);
    bytes.writeBigUInt64BE(BigInt.asUintN(64, value), 1);
    return Buffer.concat([bytes.subarray(0, 1), bytes.subarray(9 - 2 ** (marker % 4))]);
  };
  const markers = [0xcc, 0xcd, 0xce, 0xcf, 0xd0, 0xd1, 0xd2, 0xd3];
  const numbers = markers.flatMap((marker) =>
    [...edges, ...edges.map((edge) => -edge)].map((edge) => written(edge, marker)),
  );
  const items = [...numbers, hex('ca40400000'), hex('05'), hex('ff'), hex('91cd0100')].flatMap((value) =>
    ['entity_id', 'x', 'z', 'w'].map((name) => Buffer.concat([hex('81'), encode(name), value])),
  );
  const snapshotOf = (list) =>
    Buffer.concat([
      hex('81'),
      encode('entities'),
      hex(`dc${(list.length + 1).toString(16).padStart(4, '0')}`),
      ...list,
      hex('81a178ca00000000'),
    ]);
  const said = (...lists) => findingsIn('server', ...lists.map(snapshotOf)).map(({ firstStep: _, ...rest }) => rest);
  const together = said(items);
  expect([together.length > 15, together]).toEqual([true, said(...items.map((item) => [item]))]);
});

it('puts a field that the config adds to an input after the built-in ones', () => {
  const findings = new Findings(buildProfile({ types: { Interact: { fields: { force: 'bool' } } } }));
  findings.addFrame('client', 0, Buffer.from(encode([[0, { Interact: [100, 'Talk', true] }]])));
  findings.addFrame('client', 1, Buffer.from(encode([[0, { Interact: [100, 'Talk', 1] }]])));
  expect(findings.list()).toMatchObject([{ path: '[].action.Interact.force', firstStep: 1 }]);
});
