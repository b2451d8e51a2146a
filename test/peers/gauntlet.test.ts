import { encode as pack } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { readActions } from '../../gauntlet/actions.ts';
import { formatLine, readBatch } from '../../wire/jsonl.ts';
import { buildProfile } from '../../wire/profile.ts';
import { hex, it } from '../support/fixtures.ts';
import { askSerde } from '../support/peers.ts';
import { payloadsOf } from '../support/tapes.ts';

const asHex = (payloads) => payloads.map((payload) => Buffer.from(payload).toString('hex'));

it("has Rust decode the tour's snapshots into typed structs, and encode the same bytes", async ({ box }) => {
  box.write('tour.jsonl', (await box.run('gauntlet', '--tour', '600')).stdout);
  const { run } = await box.json('replay', 'tour.jsonl', '--against', 'gauntlet');
  const snapshots = asHex(await payloadsOf(box.dir, run, 'snapshot'));
  const again = askSerde('reencode-snapshot', snapshots);
  expect([snapshots.length, snapshots.findIndex((bytes, step) => bytes !== again[step])]).toEqual([600, -1]);
  expect(askSerde('json-to-batch', box.read('tour.jsonl').trimEnd().split('\n'))).toEqual(
    asHex(await payloadsOf(box.dir, run, 'input')),
  );
});

const ACTIONS = [
  ...['Pause', 'pause', 'Interact', 'SetTickRate', 3, 99, -1, null, true, 1.5, [], ['Pause'], {}, Buffer.from('Pause')],
  ...[null, [], 1, {}].map((payload) => ({ Pause: payload })),
  ...['Half', 'Double', 1, null, { Half: null }, ['Half']].map((payload) => ({ SetTickRate: payload })),
  ...[
    [1, 'Talk'],
    [null, null],
    [1],
    [1, 'Talk', 2],
    [-1, 'Talk'],
    [1.5, null],
    [1, 2],
    {},
    { verb: 'Talk', extra: 1 },
    null,
  ].map((payload) => ({ Interact: payload })),
  { Pause: null, Unpause: null },
  { UsePerceptionMode: 'Focus' },
  { UsePerceptionMode: 4 },
];

const BATCHES = [
  ...ACTIONS.map((action) => pack([[1, action]])),
  ...[0, 2 ** 53 - 1, -1, 1.5, '1', null, true].flatMap((tick) => [
    pack([[tick, 'Pause']]),
    pack([{ tick, action: 'Pause' }]),
  ]),
  ...[
    [],
    [[]],
    [[1]],
    [[1, 'Pause', 2]],
    [{ tick: 1 }],
    [{ action: 'Pause', tick: 1, extra: [1] }],
    [1],
    [null],
    {},
    null,
    'Pause',
  ].map((value) => pack(value)),
  ...[
    '',
    'c1',
    '91',
    '90 ff',
    '91 92 ca40400000 00',
    '91 82 00 01 01 00',
    '91 83 00 01 00 01 01 00',
    '91 92 d10100 00',
  ].map(hex),
].map((payload) => Buffer.from(payload));

it('has the Gauntlet reject just the batches that rmp-serde rejects', () => {
  const takes = (payload) => {
    try {
      return Array.isArray(readActions(payload));
    } catch {
      return false;
    }
  };
  const answers = askSerde('batch-to-json', asHex(BATCHES));
  expect(answers).toHaveLength(BATCHES.length);
  expect(asHex(BATCHES.filter((payload, index) => takes(payload) === answers[index].startsWith('error')))).toEqual([]);
});

it('calls a batch rejected only if rmp-serde rejects it, and writes the rest as JSONL that means the same', () => {
  const answers = askSerde('batch-to-json', asHex(BATCHES));
  const read = BATCHES.map((payload) => readBatch(payload, buildProfile()));
  expect(
    asHex(BATCHES.filter((_, index) => read[index].error?.rejectsBatch && !answers[index].startsWith('error'))),
  ).toEqual([]);
  const usual = pack([[1, { Interact: [1, 'Talk'] }], { tick: 2, action: { SetTickRate: 'Half' } }]);
  expect(askSerde('batch-to-json', asHex([usual]))).toEqual([
    formatLine(readBatch(Buffer.from(usual), buildProfile()).inputs),
  ]);
});
