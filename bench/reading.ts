import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { decode } from '@msgpack/msgpack';
import { create } from 'jsondiffpatch';
import type { Sandbox } from '../test/support/sandbox.ts';
import { storeIn } from '../test/support/tapes.ts';
import { HOUR_STEPS, LATE_STEP } from './hour.ts';
import { race, type Scoreboard, seconds, timed } from './measure.ts';

const PLAIN_SAMPLE_STEPS = 2048;

export async function measureSize(box: Sandbox, board: Scoreboard): Promise<void> {
  await box.spawn('zstd', '-3', '-q', 'hour.raw').finished;
  const folder = box.path('recordings', (await box.json('show', 'hour')).id);
  const ours = readdirSync(folder, { recursive: true }).reduce(
    (size, name) => size + statSync(join(folder, String(name))).size,
    0,
  );
  const [raw = 0, theirs = 0] = ['hour.raw', 'hour.raw.zst'].map((name) => statSync(box.path(name)).size);
  const describe = (size: number): string => `${(size / 1e6).toFixed(1)} MB (${(raw / size).toFixed(0)}×)`;
  board.add(
    `An hour on disk, from ${(raw / 1e9).toFixed(2)} GB`,
    describe(ours),
    `zstd -3 ${describe(theirs)}`,
    ours < theirs,
  );
}

export async function measureExport(box: Sandbox, board: Scoreboard): Promise<void> {
  const [{ bytes }] = await Promise.all([
    box.json('export', 'hour', '--out', 'hour.srtape'),
    box.spawn('zstd', '-19', '-q', 'hour.raw', '-o', 'hour.19.zst').finished,
  ]);
  const theirs = statSync(box.path('hour.19.zst')).size;
  board.add(
    'An hour, exported',
    `${(bytes / 1e6).toFixed(1)} MB`,
    `zstd -19 ${(theirs / 1e6).toFixed(1)} MB`,
    bytes < theirs,
  );
}

/** The plain loop takes minutes, so it is timed on a sample that is already in memory, and scaled up. */
async function plainLoopMs(box: Sandbox, other: string, steps: number): Promise<number> {
  await using left = await storeIn(box.dir).open('hour');
  await using right = await storeIn(box.dir).open(other);
  const pairs: [Buffer, Buffer][] = [];
  for (let step = 0; step < PLAIN_SAMPLE_STEPS; step++)
    pairs.push([await left.snapshot(step), await right.snapshot(step)]);
  const patcher = create();
  const ms = await timed(async () => pairs.map(([expected, actual]) => patcher.diff(decode(expected), decode(actual))));
  return (ms * steps) / PLAIN_SAMPLE_STEPS;
}

export async function measureDiff(box: Sandbox, board: Scoreboard): Promise<void> {
  const diffing =
    (other: string, step: number, ...flags: string[]) =>
    async (): Promise<void> => {
      const { firstDivergence } = await box.json('diff', 'hour', other, ...flags);
      if (firstDivergence?.step !== step) throw new Error(`The diff with ${other} did not find step ${step}.`);
    };
  const [first = 0, cmp = 0] = await race(
    5,
    diffing('late', LATE_STEP, '--first'),
    () => box.spawn('cmp', 'hour.raw', 'late.raw').finished,
  );
  const plainFirst = await plainLoopMs(box, 'late', LATE_STEP);
  board.add(
    'First divergence near the end',
    seconds(first),
    `cmp ${seconds(cmp)}, plain loop ${seconds(plainFirst)}`,
    first < cmp && 100 * first <= plainFirst,
  );
  const [full, plainFull] = [await timed(diffing('always', 0)), await plainLoopMs(box, 'always', HOUR_STEPS)];
  board.add(
    'Full report where every step differs',
    seconds(full),
    `plain loop ${seconds(plainFull)}`,
    10 * full <= plainFull,
  );
}

export async function measureStart(box: Sandbox, board: Scoreboard): Promise<void> {
  let step = 0;
  const show = (...flags: string[]): Promise<unknown> => {
    step = (step + 31_337) % HOUR_STEPS;
    return box.run('show', 'hour', '--step', String(step), ...flags);
  };
  box.write('config.yaml', 'builds:\n  current: { command: cargo run }\n');
  const [bare = 0, ...ours] = await race(
    31,
    () => box.spawn(process.execPath, '-e', '').finished,
    () => show(),
    () => show('--config', 'config.yaml'),
    () => box.run('--help'),
  );
  for (const [index, what] of ['show --step', 'show --step, with a config', '--help'].entries()) {
    const ms = ours[index] ?? 0;
    board.add(what, `${ms.toFixed(0)} ms`, `bare node ${bare.toFixed(0)} ms`, ms - bare <= 150);
  }
}
