// Records the Bevy peer and replays the tape against the same code, again and again, on a busy machine.
// Every verdict but `identical` is false or undecided. The peer's log says where each input really landed.
import { parseArgs } from 'node:util';
import { inParallel } from '../base/pool.ts';
import { table } from '../base/wording.ts';
import { appliedSteps, buildRustPeer, loopsOf, MOVEMENTS, rebuildRustPeer } from '../test/support/peers.ts';
import { atRandomMoments, play, seeded } from '../test/support/player.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { recordsOf } from '../test/support/tapes.ts';
import { keepCoresBusy } from './busy.ts';

const STEPS = 60;

const { values: flags } = parseArgs({
  options: {
    rounds: { type: 'string', default: '1000' },
    parallel: { type: 'string', default: '6' },
    quiet: { type: 'boolean', default: false },
    'no-shim': { type: 'boolean', default: false },
  },
});

const COUNTS = ['Rounds', 'Identical', 'Inconclusive', 'False', 'Inputs', 'Uncertain', 'Misplaced', 'Runs'] as const;
type Round = { loop: string } & Record<(typeof COUNTS)[number], number>;

await buildRustPeer();
await using copies = new Sandbox();
const [loops, rebuilt] = [loopsOf(), loopsOf(await rebuildRustPeer(copies.dir))];
// Without the shim, only a loop that sleeps and does not read the clock can be recorded well.
const names = flags['no-shim'] ? ['a manual loop', 'ScheduleRunnerPlugin'] : Object.keys(loops);
const movements = flags['no-shim'] ? ['tick'] : MOVEMENTS;

async function playRound(number: number): Promise<Round> {
  const loop = names[number % names.length] as string;
  const turn = Math.floor(number / names.length);
  const movement = `--movement ${movements[(turn >> 1) % movements.length]}`;
  const [recorded, replayed] = [loops, turn % 2 === 0 ? loops : rebuilt].map((builds) => `${builds[loop]} ${movement}`);
  await using sandbox = new Sandbox();
  // A loop with no wait sends a snapshot every 2 ms.
  const onStep = atRandomMoments(seeded(number), loop === 'no wait, I/O in Update' ? 2 : 50);
  const start = ['--server', recorded as string, ...(flags['no-shim'] ? ['--no-shim'] : [])];
  const tape = await sandbox.record(start, (port) => play(port, { steps: STEPS, onStep }));
  const records = await recordsOf(sandbox.dir, tape.id);
  const truth = appliedSteps(records.flatMap(({ kind, data }) => (kind === 'log' ? [data.toString()] : [])).join(''));
  const inputs = records.filter(({ kind, step }) => kind === 'input' && step < tape.steps);
  const { verdict, ...result } = await sandbox.json('replay', tape.id, '--against', replayed as string);
  const isStepped = result.pace === 'step';
  if (verdict !== 'identical' || !isStepped || tape.stderr !== '') {
    const why = `${result.reason ?? result.error?.message ?? ''} ${result.notes ?? ''} ${tape.stderr}`;
    console.error(
      `Round ${number} (${recorded}): ${verdict} at ${result.firstDivergence?.step}, ${result.pace}. ${why}`,
    );
  }
  return {
    loop,
    Rounds: 1,
    Identical: Number(verdict === 'identical'),
    Inconclusive: Number(verdict === 'inconclusive'),
    False: Number(verdict !== 'identical' && verdict !== 'inconclusive'),
    Inputs: inputs.length,
    Uncertain: tape.uncertainInputs,
    Misplaced: inputs.filter(({ step }, index) => step !== truth[index]).length,
    Runs: result.runs,
  };
}

using _busy = flags.quiet ? undefined : keepCoresBusy();
const numbers = Array.from({ length: Number(flags.rounds) }, (_, number) => number);
const rounds = await inParallel(numbers, Number(flags.parallel), playRound);
const rowOf = (name: string, some: Round[]): string[] => [
  name,
  ...COUNTS.map((count) => String(some.reduce((sum, round) => sum + round[count], 0))),
];
const rows = names.map((name) =>
  rowOf(
    name,
    rounds.filter(({ loop }) => loop === name),
  ),
);
console.log(table([['Loop', ...COUNTS], ...rows, rowOf('All', rounds)]).join('\n'));
const holds = (round: Round): boolean =>
  flags['no-shim'] ? round.False === 0 : round.Identical === 1 && round.Uncertain + round.Misplaced === 0;
process.exitCode = rounds.every(holds) ? 0 : 1;
