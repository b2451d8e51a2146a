// How much faster than real time a stepped replay runs, as a whole command, against the Rust peer.
import { appliedSteps, buildRustPeer, RUST_PEER } from '../test/support/peers.ts';
import { seeded } from '../test/support/player.ts';
import { Sandbox } from '../test/support/sandbox.ts';

const STEPS = 12_000;
const REAL_TIME_STEPS = 600;
const REPEATS = 5;
/** A 1.4 ms update and a 50 ms sleep. */
const REAL_STEP_MS = 51.4;
const TARGET = 25;

await buildRustPeer();
await using sandbox = new Sandbox();
const random = seeded(1);
const lines = Array.from({ length: STEPS - 1 }, (_, tick) => {
  const action = `Move${['North', 'East', 'South', 'West'][Math.floor(random() * 4)]}`;
  return JSON.stringify(random() < 0.5 ? [{ tick, action }] : []);
});
sandbox.write('walk.jsonl', `${lines.join('\n')}\n`);
await sandbox.json('replay', 'walk.jsonl', '--against', RUST_PEER, '--pace', 'step', '--name', 'stepped');
const applied = appliedSteps((await sandbox.run('show', 'stepped', '--log')).stdout);
const wrong = lines.filter((_, line) => applied[line] !== line + 1).length;
console.log(`Batches on the wrong step, by the peer's log: ${wrong} of ${lines.length}`);

let slowest = Number.POSITIVE_INFINITY;
for (const build of [RUST_PEER, `${RUST_PEER} --nagle`]) {
  const speeds: number[] = [];
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const startedAt = performance.now();
    const { verdict } = await sandbox.json('replay', 'stepped', '--against', build, '--pace', 'step');
    speeds.push(verdict === 'identical' ? (STEPS * REAL_STEP_MS) / (performance.now() - startedAt) : 0);
  }
  const [least = 0, , median = 0, , most = 0] = speeds.sort((left, right) => left - right);
  slowest = Math.min(slowest, median);
  console.log(
    `Nagle ${build === RUST_PEER ? 'off' : 'on'}: ${median.toFixed(1)}× real time (${least.toFixed(1)} to ${most.toFixed(1)})`,
  );
}

const inRealTime = ['--pace', 'realtime', '--bytes', '--until', String(REAL_TIME_STEPS - 1)];
const { verdict, steps } = await sandbox.json('replay', 'stepped', '--against', RUST_PEER, ...inRealTime);
console.log(`Byte for byte against a real-time replay of ${steps} steps: ${verdict}`);
process.exitCode = slowest >= TARGET && wrong === 0 && verdict === 'identical' ? 0 : 1;
