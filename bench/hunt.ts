// Hunts for faults that lie deep in two worlds, beside random play. Name parts to run only those.
import { existsSync, readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import type { Finding } from '../search/hunt/findings.ts';
import { DEEP_FAULTS, MAZE } from '../test/support/deep-faults.ts';
import { buildRustPeer, RUST_PEER } from '../test/support/peers.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { median } from '../workshop/perf/run.ts';
import { peakMb, Scoreboard, startWatched } from './measure.ts';

const { values: flags, positionals: parts } = parseArgs({
  allowPositionals: true,
  options: { seeds: { type: 'string', default: '5' }, for: { type: 'string', default: '10m' } },
});
const SEEDS = Array.from({ length: Number(flags.seeds) }, (_, index) => index + 1);
const STEPS_MAX = 300_000;
const TIMES_BETTER = 5;

await buildRustPeer();
await using box = new Sandbox();
const board = new Scoreboard();
let hunts = 0;

/** All of a world's faults are switched on at once. The hunt is ended when it has them all, since shrinking is not timed. */
async function stepsToFind(world: keyof typeof DEEP_FAULTS, ...args: string[]): Promise<number[]> {
  const [faults, out] = [DEEP_FAULTS[world], `out-${hunts++}`];
  const names = Object.keys(faults);
  const builds =
    world === 'maze' ? [`${MAZE} --fault ${names}`, '--good', MAZE, '--stall-timeout', '2s'] : [`gauntlet:${names}`];
  const running = box.start('hunt', '--against', ...builds, '--jobs', '2', '--out', out, '--json', ...args);
  const hasAll = (): boolean =>
    existsSync(box.path(out)) &&
    readdirSync(box.path(out)).filter((name) => name.endsWith('.jsonl')).length >= names.length;
  while (running.child.exitCode === null && !hasAll()) await sleep(200);
  await sleep(200);
  const findings: Finding[] = JSON.parse((await running.stop()).stdout).findings;
  const steps = Object.values(faults).map(
    ([kind, words = '']) =>
      findings.find((found) => found.kind === kind && found.description.includes(words))?.foundAfter ??
      Number.POSITIVE_INFINITY,
  );
  console.error(`${world} ${args.join(' ')}: ${steps.join(', ')}`);
  return steps;
}

async function race(world: keyof typeof DEEP_FAULTS): Promise<void> {
  const medians = async (...args: string[]): Promise<number[]> => {
    const runs: number[][] = [];
    for (const seed of SEEDS) {
      runs.push(await stepsToFind(world, '--seed', String(seed), ...args));
      // Once most seeds have found nothing, the rest cannot change a median.
      if (runs.length > SEEDS.length / 2 && !runs.flat().some(Number.isFinite)) break;
    }
    return Object.keys(DEEP_FAULTS[world]).map((_, index) => median(runs.map((steps) => steps[index] as number)));
  };
  const ours = await medians('--steps', String(STEPS_MAX));
  // Random play gets just enough steps to show the ratio.
  const allowed = TIMES_BETTER * Math.max(...ours.filter(Number.isFinite));
  const random = await medians('--steps', String(allowed), '--random');
  for (const [index, name] of Object.keys(DEEP_FAULTS[world]).entries()) {
    const [own, other] = [ours[index] as number, random[index] as number];
    const beside = Number.isFinite(other) ? `random play ${other}` : `random play over ${allowed}`;
    board.add(name, `${own} steps`, beside, Number.isFinite(own) && TIMES_BETTER * own <= other);
  }
}

async function sound(): Promise<void> {
  const builds = { gauntlet: 'gauntlet', 'the maze': MAZE, 'the endless plain': `${RUST_PEER} --town --update-us 0` };
  await Promise.all(
    Object.entries(builds).map(async ([name, build]) => {
      const running = startWatched(box, 'hunt', '--against', build, '--good', build, '--for', flags.for, '--json');
      const [mb, { code, stdout }] = [Math.round(await peakMb(running)), await running.finished];
      const { findings, steps } = JSON.parse(stdout);
      board.add(
        `Sound: ${name}`,
        `${findings.length} findings in ${steps} steps, ${mb} MB`,
        'none, under 300 MB',
        code === 0 && mb < 300,
      );
    }),
  );
}

for (const [name, part] of Object.entries({ gauntlet: () => race('gauntlet'), maze: () => race('maze'), sound }))
  if (parts.length === 0 || parts.includes(name)) await part();
board.print();
