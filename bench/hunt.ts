// Hunts for faults that lie deep in two worlds, beside random play. Name parts to run only those.
import { parseArgs } from 'node:util';
import { inParallel } from '../base/pool.ts';
import type { Breach } from '../invariants/checker.ts';
import type { Finding } from '../search/hunt/findings.ts';
import { DEEP_FAULTS, MAZE } from '../test/support/deep-faults.ts';
import { buildRustPeer, RUST_PEER } from '../test/support/peers.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { buildVillageDependencies, MANOR_FAULTS, manorIn } from '../test/support/village.ts';
import { median } from '../workshop/perf/run.ts';
import { peakMb, Scoreboard, seconds, startWatched, timed } from './measure.ts';

const { values: flags, positionals: parts } = parseArgs({
  allowPositionals: true,
  options: {
    seeds: { type: 'string', default: '5' },
    for: { type: 'string', default: '10m' },
    steps: { type: 'string', default: '126000' },
    'no-random': { type: 'boolean' },
  },
});
const SEEDS = Array.from({ length: Number(flags.seeds) }, (_, index) => index + 1);
const STEPS_MAX = 250_000;
const TIMES_BETTER = 5;

await buildRustPeer();
await using box = new Sandbox();
const board = new Scoreboard();
let hunts = 0;

type World = keyof typeof DEEP_FAULTS;

/** All of a world's faults are switched on at once. */
function buildsOf(world: World): string[] {
  const names = Object.keys(DEEP_FAULTS[world]);
  return world === 'maze'
    ? ['--against', `${MAZE} --fault ${names}`, '--good', MAZE, '--stall-timeout', '2s']
    : ['--against', `gauntlet:${names}`];
}

/** The hunt is ended when it has them all, since shrinking is not timed. */
async function stepsToFind(world: World, ...args: string[]): Promise<number[]> {
  const [faults, out] = [DEEP_FAULTS[world], `out-${hunts++}`];
  const running = box.start('hunt', ...buildsOf(world), '--jobs', '2', '--out', out, '--json', ...args);
  const eachFound = Object.values(faults).map(([kind, words]) => `(?=[^]*, ${kind}: .*${words})`);
  // It rejects if the hunt ends first.
  await running.waitFor(new RegExp(`^${eachFound.join('')}|Shrinking`)).catch(() => undefined);
  const findings: Finding[] = JSON.parse((await running.stop()).stdout).findings;
  const steps = Object.values(faults).map(
    ([kind, words = '']) =>
      findings.find((found) => found.kind === kind && found.description.includes(words))?.foundAfter ??
      Number.POSITIVE_INFINITY,
  );
  console.error(`${world} ${args.join(' ')}: ${steps.join(', ')}`);
  return steps;
}

async function race(world: World): Promise<void> {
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
  const random = flags['no-random'] ? [] : await medians('--steps', String(allowed), '--random');
  for (const [index, name] of Object.keys(DEEP_FAULTS[world]).entries()) {
    const [own, other] = [ours[index] as number, random[index] ?? Number.POSITIVE_INFINITY];
    const beside =
      random.length === 0 ? '' : Number.isFinite(other) ? `random play ${other}` : `random play over ${allowed}`;
    board.add(name, `${own} steps`, beside, Number.isFinite(own) && TIMES_BETTER * own <= other);
  }
}

/** Replays each finding of one hunt: whole, and without each of its inputs in turn. */
async function checkFindings(world: World): Promise<void> {
  const hunting = ['--seed', '1', '--jobs', '2', '--steps', flags.steps, '--out', `${world}-findings`];
  const { findings }: { findings: Finding[] } = await box.json('hunt', ...buildsOf(world), ...hunting);
  let files = 0;
  for (const { kind, file, description, inputs } of findings) {
    const showsIt = async (lines: string[]): Promise<boolean> => {
      const script = box.write(`try-${files++}.jsonl`, `${lines.join('\n')}\n`);
      const { verdict, brokenInvariants } = await box.json('replay', script, ...buildsOf(world), '--invariants');
      if (kind !== 'invariant') return verdict === kind;
      return brokenInvariants.some(({ invariant }: Breach) => description.startsWith(invariant));
    };
    const lines = box.read(file).trimEnd().split('\n');
    const shorter = lines.flatMap((line, index) => (line === '[]' ? [] : [lines.toSpliced(index, 1)]));
    const [fails, needless] = [await showsIt(lines), (await inParallel(shorter, 2, showsIt)).filter(Boolean).length];
    board.add(
      description,
      `${inputs} inputs, ${needless} needless`,
      fails ? 'fails again' : 'passes',
      fails && !needless,
    );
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

/** The manor's faults show in no snapshot. Each hunt has a minute, and is timed as a whole. */
async function climb(): Promise<void> {
  await buildVillageDependencies();
  await using house = new Sandbox();
  const build = `${await manorIn(house)} --fault ${MANOR_FAULTS}`;
  await house.run('hunt', '--against', build, '--steps', '4');
  const [counts, times]: [number[], number[]] = [[], []];
  for (const seed of SEEDS) {
    const hunting = async (): Promise<unknown> =>
      counts.push(
        (await house.json('hunt', '--against', build, '--seed', String(seed), '--for', '60s')).findings.length,
      );
    times.push(await timed(hunting));
  }
  board.add('The manor', `${counts.join(', ')} of ${MANOR_FAULTS.length} found`, '', median(counts) >= 6);
  board.add('--for 60s', `at most ${seconds(Math.max(...times))}`, '75 s', Math.max(...times) <= 75_000);
}

const PARTS = {
  manor: climb,
  gauntlet: () => race('gauntlet'),
  maze: () => race('maze'),
  'gauntlet-findings': () => checkFindings('gauntlet'),
  'maze-findings': () => checkFindings('maze'),
  sound,
};
for (const [name, part] of Object.entries(PARTS)) if (parts.length === 0 || parts.includes(name)) await part();
board.print();
