// Records the Bevy peer with its inputs cut at random bytes, and replays each tape against the same binary.
// Half of the rounds have the naive reader, which a cut in mid-frame can crash. Each replay must end as its recording did.
import { parseArgs } from 'node:util';
import { inParallel } from '../base/pool.ts';
import { table } from '../base/wording.ts';
import { buildRustPeer, loopsOf, RUST_PEER } from '../test/support/peers.ts';
import { batch, framed, type Play, play, seeded } from '../test/support/player.ts';
import { Sandbox } from '../test/support/sandbox.ts';

const STEPS = 30;
const PERIOD_MS = 50;

const { values: flags } = parseArgs({
  options: { rounds: { type: 'string', default: '1000' }, parallel: { type: 'string', default: '8' } },
});

const OTHER_READERS = {
  ...loopsOf(),
  'one frame an update': `${RUST_PEER} --one-frame`,
  'loses a split input': `${RUST_PEER} --io lossy`,
  'waits for the rest': `${RUST_PEER} --io patient`,
};

/** Sends a move after a third of the snapshots, in up to three pieces. Each comes at once, or up to two steps later. */
function inRandomPieces(random: () => number): Play['onStep'] {
  let sent = Promise.resolve();
  return (step, _, write) => {
    if (random() > 1 / 3) return;
    const bytes = framed(batch(step, random() < 0.5 ? 'MoveEast' : 'MoveNorth'));
    const cuts = Array.from({ length: Math.floor(random() * 3) }, () => 1 + Math.floor(random() * (bytes.length - 1)));
    const edges = [0, ...cuts.sort((left, right) => left - right), bytes.length];
    for (const [index, end] of edges.slice(1).entries()) {
      const delayMs = random() < 0.75 ? random() * 4 : random() * 2 * PERIOD_MS;
      sent = sent
        .then(() => new Promise((resolve) => setTimeout(resolve, delayMs)))
        .then(() => write(bytes.subarray(edges[index], end)));
    }
  };
}

const COUNTS = ['Rounds', 'Crashed', 'Ended alike'] as const;
type Round = { reader: string } & Record<(typeof COUNTS)[number], number>;

async function playRound(number: number): Promise<Round> {
  const others = Object.entries(OTHER_READERS);
  const [reader, build] =
    number % 2 === 0
      ? ['naive', `${RUST_PEER} --io naive`]
      : (others[(number >> 1) % others.length] as [string, string]);
  await using box = new Sandbox();
  const onStep = inRandomPieces(seeded(number));
  const tape = await box.record(['--server', build], (port) => play(port, { steps: STEPS, onStep }));
  const result = await box.json('replay', tape.id, '--against', build);
  const hasCrashed = tape.closedBy === 'server';
  const { verdict, failure, firstDivergence } = result;
  const isAlike = hasCrashed
    ? verdict === 'crashed' &&
      firstDivergence === null &&
      result.failedRuns === result.runs &&
      failure.step === tape.steps + (tape.lostSnapshots ?? 0) &&
      failure.exitCode === tape.serverExit.code
    : verdict === 'identical';
  if (!isAlike) {
    const recorded = `${tape.steps} steps, closed by the ${tape.closedBy}, ${JSON.stringify(tape.serverExit)}`;
    console.error(`Round ${number} (${reader}): ${recorded}; ${verdict}: ${result.reason} ${tape.stderr}`);
    await box.run('export', tape.id, '--out', `${process.cwd()}/build/splits/${number}.srtape`);
  }
  return { reader, Rounds: 1, Crashed: Number(hasCrashed), 'Ended alike': Number(isAlike) };
}

await buildRustPeer();
const numbers = Array.from({ length: Number(flags.rounds) }, (_, number) => number);
const rounds = await inParallel(numbers, Number(flags.parallel), playRound);
const rowOf = (name: string, some: Round[]): string[] => [
  name,
  ...COUNTS.map((count) => String(some.reduce((sum, round) => sum + round[count], 0))),
];
const rows = ['naive', ...Object.keys(OTHER_READERS)].map((name) =>
  rowOf(
    name,
    rounds.filter(({ reader }) => reader === name),
  ),
);
console.log(table([['Reader', ...COUNTS], ...rows, rowOf('All', rounds)]).join('\n'));
process.exitCode = rounds.every((round) => round['Ended alike'] === 1) ? 0 : 1;
