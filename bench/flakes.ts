// Plain replays, with their extra runs: of builds with a fault in one run of four, and of sound ones.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../base/package.ts';
import { inParallel } from '../base/pool.ts';
import { buildRustPeer, loopsOf } from '../test/support/peers.ts';
import { atRandomMoments, play, seeded } from '../test/support/player.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { median } from '../workshop/perf/run.ts';
import { Scoreboard } from './measure.ts';

const STEPS = 100;
const REPLAYS = { faulty: 100, sound: 4 };
const CAUGHT_MIN = 95;

await buildRustPeer();
await using box = new Sandbox();
const board = new Scoreboard();
box.env.SR_TAPE_EXTRA_SECONDS = undefined;
execFileSync('cc', ['-o', box.path('dice'), join(PACKAGE_ROOT, 'test', 'peers', 'c', 'dice.c')]);

async function measure(name: string, [recorded, build]: string[], count: number, wanted: string, fewest: number) {
  const onStep = atRandomMoments(seeded(1), 50);
  const { id } = await box.record(['--server', recorded as string], (port) => play(port, { steps: STEPS, onStep }));
  const results = await inParallel(Array.from({ length: count }), 1, async () => {
    const startedAt = performance.now();
    const { verdict, runs } = await box.json('replay', id, '--against', build as string);
    return { verdict, runs, ms: performance.now() - startedAt };
  });
  const right = results.filter(({ verdict }) => verdict === wanted).length;
  const [runs, ms] = [median(results.map(({ runs }) => runs)), median(results.map(({ ms }) => ms))];
  board.add(name, `${right} of ${count} ${wanted}`, `${runs} runs, ${(ms / 1000).toFixed(1)} s`, right >= fewest);
}

await measure('A wrong value', ['./dice', './dice x:50:4'], REPLAYS.faulty, 'nondeterministic', CAUGHT_MIN);
await measure('A panic', ['./dice', './dice panic:50:4'], REPLAYS.faulty, 'crashed', CAUGHT_MIN);
for (const [loop, build] of Object.entries(loopsOf()))
  await measure(loop, [build, build], REPLAYS.sound, 'identical', REPLAYS.sound);
board.print();
