// A long run is compared block by block, and a block that matches is stored as the reference has it.
import { encode } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { Rules } from '../../differ/rules.ts';
import { Watch } from '../../replayer/watch.ts';
import { FileSink } from '../../store/file-sink.ts';
import { TapeWriter } from '../../store/writer.ts';
import { buildProfile } from '../../wire/profile.ts';
import { it } from '../support/fixtures.ts';
import { payloadsOf, storeIn, writeTape } from '../support/tapes.ts';

const STEPS = 800;
const TILES = [[3], [4]];
const snapshotsOf = (valueAt) => Array.from({ length: STEPS }, (_, step) => Buffer.from(encode(valueAt(step))));

it.for([
  [undefined, undefined],
  [0, undefined],
  [255, undefined],
  [256, undefined],
  [STEPS - 1, undefined],
  [undefined, 300],
  [511, 300],
  [512, 300],
  [700, 300],
])('finds a change on step %s alone, where an ignored field differs from step %s', async ([changed, from], { box }) => {
  const id = await writeTape(box.dir, {
    snapshots: snapshotsOf((tick) => ({ tick, tiles: TILES, x: 1, noise: false })),
  });
  // An exported tape is packed in another way than a run's.
  await box.json('export', id, '--out', 'reference.srtape');
  await using reference = await storeIn(box.dir).open(box.path('reference.srtape'));
  const watch = new Watch(
    reference,
    { profile: buildProfile(), rules: new Rules({ ignore: ['noise'] }) },
    true,
    () => undefined,
  );
  const writer = new TapeWriter(FileSink.create(box.path('run.srtape'), reference.header), { twinOf: watch.twinOf });
  const snapshots = snapshotsOf((tick) => ({ tick, tiles: TILES, x: tick === changed ? 2 : 1, noise: tick >= from }));
  for (const [step, data] of snapshots.entries()) {
    writer.append({ kind: 'snapshot', step, timeUs: step, data });
    watch.add(step, data);
    if (step === 600) await writer.blocksStored();
  }
  await writer.close();
  await watch.close();
  expect(watch.divergedAt).toBe(changed);
  expect(await payloadsOf(box.dir, box.path('run.srtape'), 'snapshot')).toEqual(snapshots);
});
