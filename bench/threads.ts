// Threaded servers, in a recording and in a replay. Name parts to run only those.

import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { inParallel } from '../base/pool.ts';
import {
  buildCrowd,
  CROWD,
  keyPresses,
  numberIn,
  playDirectly,
  playWithPause,
  RACY_CROWDS,
  recordCrowd,
  SOUND_CROWDS,
} from '../test/support/crowd.ts';
import { buildRustPeer, loopsOf } from '../test/support/peers.ts';
import { play } from '../test/support/player.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { median } from '../workshop/perf/run.ts';
import { keepCoresBusy } from './busy.ts';
import { Scoreboard } from './measure.ts';

const { values: flags, positionals: parts } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: 'string', default: '1000' },
    parallel: { type: 'string', default: '8' },
    only: { type: 'string', default: '' },
  },
});
const board = new Scoreboard();
await buildCrowd();

interface Played {
  /** What the server did: its commonest number, or how its stream ended. */
  outcome: string;
  periodMs: number | undefined;
}

const STEPS = 60;

async function playSteadily(port: number): Promise<Played> {
  const [times, { onStep }] = [[] as number[], keyPresses(STEPS)];
  const { received } = await play(port, {
    steps: STEPS,
    onStep: (...step) => times.push(performance.now()) && onStep?.(...step),
  });
  if (received.length < STEPS) return { outcome: `ends after ${received.length}`, periodMs: undefined };
  const periods = times.slice(1).map((time, step) => time - (times[step] as number));
  return { outcome: `gives ${median(received.map(numberIn))}`, periodMs: median(periods) };
}

async function playWithStop(port: number): Promise<Played> {
  const steps = await playWithPause(port, STEPS, 10, () => sleep(2000));
  return { outcome: steps < STEPS ? 'breaks' : 'stays whole', periodMs: undefined };
}

async function passive(): Promise<void> {
  const steady = `timeout slow-answer quick-answer slow-helper quick-helper slow-signal slow-tokio-task retry poll-sleep
    yield-spin pause-spin bare-spin idle-spinner sleepers heartbeat autosave relay par-iter`.split(/\s+/);
  const cases = [
    ...[...steady, 'plain --huge --panics-when-full', 'plain --huge --waits-when-full'].map(
      (words) => [words, playSteadily] as const,
    ),
    ...['--gives-up-when-full', '--panics-when-full', '--tokio-writer'].map(
      (flag) => [`plain --wide ${flag}`, playWithStop] as const,
    ),
  ];
  for (const [words, player] of cases.filter(([name]) => name.includes(flags.only))) {
    await using box = new Sandbox();
    const own = await playDirectly(box, `${CROWD} ${words}`, player);
    let ours = own;
    await box.record(['--server', `${CROWD} ${words}`], async (port) => {
      ours = await player(port);
    });
    const change = 100 * ((ours.periodMs ?? 1) / (own.periodMs ?? 1) - 1);
    const textOf = ({ outcome, periodMs }: Played): string => outcome + (periodMs ? `, ${periodMs.toFixed(2)} ms` : '');
    board.add(
      words,
      `${textOf(ours)}, ${change.toFixed(2)} %`,
      textOf(own),
      ours.outcome === own.outcome && Math.abs(change) <= 2,
    );
  }
}

async function rounds(): Promise<void> {
  await buildRustPeer();
  const loops = Object.entries(loopsOf()).filter(([name]) => /thread/.test(name));
  const builds = [
    ...loops.map(([, loop]) => `${loop} --movement delta`),
    ...SOUND_CROWDS.map((words) => `${CROWD} ${words} --timed`),
  ].filter((build) => build.includes(flags.only));
  using _busy = keepCoresBusy();
  const numbers = Array.from({ length: Number(flags.rounds) }, (_, number) => number);
  const verdicts = await inParallel(numbers, Number(flags.parallel), async (number) => {
    const build = builds[number % builds.length] as string;
    await using box = new Sandbox();
    await box.record(['--server', build], (port) => play(port, keyPresses(12, number)));
    // The first is stirred, and the last is free.
    const { verdict, firstDivergence, entropy } = await box.json('replay', 'latest', '--against', build, '--runs', '2');
    if (verdict !== 'identical')
      console.error(`Round ${number} (${build}): ${verdict} at ${firstDivergence?.step}, ${entropy}`);
    return verdict;
  });
  const count = (verdict: string): number => verdicts.filter((other) => other === verdict).length;
  const wrong = verdicts.length - count('identical') - count('inconclusive');
  board.add(
    `${verdicts.length} rounds on ${builds.length} servers`,
    `${wrong} false`,
    `${count('inconclusive')} inconclusive`,
    wrong === 0,
  );
}

async function repeats(): Promise<void> {
  for (const name of RACY_CROWDS.filter((one) => one.includes(flags.only))) {
    await using box = new Sandbox();
    box.env.SR_TAPE_EXTRA_SECONDS = '';
    const against = ['--against', `${CROWD} ${name}`];
    const { verdict, run, entropy } = await box.json('replay', (await recordCrowd(box, name, 14)).id, ...against);
    const again = run && (await box.json('replay', run, ...against, '--entropy', entropy, '--runs', '100'));
    board.add(name, verdict, `${again?.agreedRuns ?? 0} of 100 repeat`, again?.agreedRuns === 100);
  }
}

for (const [name, part] of Object.entries({ passive, rounds, repeats }))
  if (parts.length === 0 || parts.includes(name)) await part();
board.print();
