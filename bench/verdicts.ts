// Records the Rust peer and replays the tape against the same binary, again and again, on a busy machine.
// Every verdict but `identical` is false or undecided. The peer's log says where each input really landed.
import { spawn } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { table } from '../base/wording.ts';
import { noteOf } from '../store/note.ts';
import { appliedSteps, buildRustPeer, RUST_PEER } from '../test/support/peers.ts';
import { atRandomMoments, play, seeded } from '../test/support/player.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { recordsOf } from '../test/support/tapes.ts';

const STEPS = 100;
const INCONCLUSIVE_SHARE_MAX = 0.02;

const { values: flags } = parseArgs({
  options: {
    rounds: { type: 'string', default: '200' },
    parallel: { type: 'string', default: '4' },
    gate: { type: 'string', default: 'window' },
    quiet: { type: 'boolean', default: false },
  },
});

interface Round {
  loop: string;
  verdict: string;
  inputs: number;
  uncertain: number;
  misplaced: number;
  /** Misplaced, and not marked uncertain. */
  unnoticed: number;
  runs: number;
}

async function playRound(number: number): Promise<Round> {
  const [isSlow, isFixedRate, hasNagle, isStepped] = [1, 2, 4, 8].map((bit) => (number & bit) !== 0);
  const options = [`--update-us ${isSlow ? 28_000 : 1400}`, isFixedRate && '--fixed-rate', hasNagle && '--nagle'];
  const build = [RUST_PEER, ...options.filter(Boolean)].join(' ');
  await using sandbox = new Sandbox();
  const onStep = atRandomMoments(seeded(number), isSlow && !isFixedRate ? 78 : 50);
  const { id } = await sandbox.record(['--server', build, '--gate', flags.gate], (port) =>
    play(port, { steps: STEPS, onStep }),
  );
  const records = await recordsOf(sandbox.dir, id);
  const truth = appliedSteps(records.flatMap(({ kind, data }) => (kind === 'log' ? [data.toString()] : [])).join(''));
  const doubted = new Set(records.map(noteOf).flatMap((note) => (note?.type === 'doubt' ? [note.input] : [])));
  const inputs = records.filter(({ kind, step }) => kind === 'input' && step < STEPS);
  const misplaced = inputs.flatMap(({ step }, index) => (step === truth[index] ? [] : [index]));
  const result = await sandbox.json('replay', id, '--against', build, '--pace', isStepped ? 'step' : 'realtime');
  if (result.verdict !== 'identical') {
    console.error(
      `Round ${number} (${build}): ${result.verdict ?? result.error.message} at ${result.firstDivergence?.step}. ${result.reason}`,
    );
  }
  return {
    loop: `${isSlow ? '28' : '1.4'} ms, ${isFixedRate ? 'fixed rate' : 'fixed sleep'}`,
    verdict: result.verdict,
    inputs: inputs.length,
    uncertain: doubted.size,
    misplaced: misplaced.length,
    runs: result.runs,
    unnoticed: misplaced.filter((index) => !doubted.has(index)).length,
  };
}

function summarise(name: string, rounds: Round[]): string[] {
  const total = (key: 'inputs' | 'uncertain' | 'misplaced' | 'unnoticed' | 'runs'): number =>
    rounds.reduce((sum, round) => sum + round[key], 0);
  const count = (verdict: string): number => rounds.filter((round) => round.verdict === verdict).length;
  const [identical, inconclusive] = [count('identical'), count('inconclusive')];
  const figures = [rounds.length, identical, inconclusive, rounds.length - identical - inconclusive];
  return [
    name,
    ...[...figures, total('inputs'), total('uncertain'), total('misplaced'), total('unnoticed'), total('runs')].map(
      String,
    ),
  ];
}

await buildRustPeer();
const spin = 'const parent = process.ppid; for (let turn = 0; turn % 1e8 !== 0 || process.ppid === parent; turn++);';
const spinners = Array.from({ length: flags.quiet ? 0 : availableParallelism() }, () =>
  spawn(process.execPath, ['-e', spin]),
);
const rounds: Round[] = [];
let started = 0;
try {
  await Promise.all(
    Array.from({ length: Number(flags.parallel) }, async () => {
      while (started < Number(flags.rounds)) rounds.push(await playRound(started++));
    }),
  );
} finally {
  for (const spinner of spinners) spinner.kill();
}
const loops = [...new Set(rounds.map(({ loop }) => loop))].sort();
const heading = [
  'Server',
  'Rounds',
  'Identical',
  'Inconclusive',
  'False',
  'Inputs',
  'Uncertain',
  'Misplaced',
  'Unnoticed',
  'Runs',
];
const rows = loops.map((name) =>
  summarise(
    name,
    rounds.filter(({ loop }) => loop === name),
  ),
);
console.log(table([heading, ...rows, summarise('All', rounds)]).join('\n'));
const doubtful = rounds.filter(({ verdict }) => verdict !== 'identical');
const holds =
  doubtful.every(({ verdict }) => verdict === 'inconclusive') &&
  doubtful.length <= INCONCLUSIVE_SHARE_MAX * rounds.length;
process.exitCode = holds ? 0 : 1;
