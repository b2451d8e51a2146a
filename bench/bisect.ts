// Bisects histories with a break that comes and goes, with and without a flake that every commit has.
import { parseArgs } from 'node:util';
import { inParallel } from '../base/pool.ts';
import { table } from '../base/wording.ts';
import { diceGame } from '../test/support/dice.ts';
import { seeded } from '../test/support/player.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { median } from '../workshop/perf/run.ts';

const COMMITS = 32;
const CASES = [1, 2, 5, 10].flatMap((odds) => [false, true].map((hasFlake) => ({ odds, hasFlake })));

const { values: flags } = parseArgs({
  options: { bisects: { type: 'string', default: '200' }, parallel: { type: 'string', default: '3' } },
});

async function bisectOnce(number: number) {
  const setting = CASES[number % CASES.length] as (typeof CASES)[number];
  const planted = 1 + Math.floor(seeded(number)() * COMMITS);
  // The flake is in the same field as the break or in another, and before it or after it, or it is a crash.
  const flake = ['x:5:10', 'y:5:10', 'y:15:10', 'panic:7:10'][Math.floor(number / CASES.length) % 4];
  await using box = new Sandbox();
  const faultsAt = (commit: number): string =>
    `${commit >= planted ? `x:10:${setting.odds}` : ''} ${setting.hasFlake ? flake : ''}`;
  const { commits, bisect, builds } = await diceGame(box, COMMITS, faultsAt);
  const { commit, reason, runs, error } = await bisect();
  const outcome = commit === commits[planted] ? 'Right' : commit ? 'Wrong' : 'No commit';
  if (outcome !== 'Right')
    console.error(`Bisect ${number} (${faultsAt(COMMITS)}): ${outcome}. ${reason ?? error?.message}`);
  return { setting, outcome, runs, builds: builds().length, rebuilds: builds().length - new Set(builds()).size };
}

const numbers = Array.from({ length: Number(flags.bisects) }, (_, number) => number);
const results = await inParallel(numbers, Number(flags.parallel), bisectOnce);
const OUTCOMES = ['Right', 'No commit', 'Wrong'];
const rowOf = (name: string, some: typeof results): string[] => [
  name,
  ...[
    ...OUTCOMES.map((wanted) => some.filter(({ outcome }) => outcome === wanted).length),
    median(some.map(({ runs }) => runs)),
    median(some.map(({ builds }) => builds)),
    some.reduce((sum, { rebuilds }) => sum + rebuilds, 0),
  ].map(String),
];
const rows = CASES.map((wanted) =>
  rowOf(
    `1 in ${wanted.odds}${wanted.hasFlake ? ', with a flake' : ''}`,
    results.filter(({ setting }) => setting === wanted),
  ),
);
console.log(
  table([['The break', ...OUTCOMES, 'Runs', 'Builds', 'Built twice'], ...rows, rowOf('All', results)]).join('\n'),
);
const share = (wanted: string): number => results.filter(({ outcome }) => outcome === wanted).length / results.length;
process.exitCode = share('Wrong') === 0 && share('Right') >= 0.9 ? 0 : 1;
