// A suite of one-minute tapes against the Bevy peer, beside the same servers running flat out on every core.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { inParallel } from '../base/pool.ts';
import { buildRustPeer, RUST_PEER } from '../test/support/peers.ts';
import { atRandomMoments, play, seeded } from '../test/support/player.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { peakMb, Scoreboard, startWatched, timed } from './measure.ts';

const { values: flags } = parseArgs({ options: { tapes: { type: 'string', default: '200' } } });
const TAPES = Number(flags.tapes);
const STEPS = 1200;
/** The tapes are copies of this many, each played in real time. */
const SESSIONS = 10;
const upTo = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

await buildRustPeer();
await using box = new Sandbox();
await inParallel(upTo(SESSIONS), SESSIONS, (number) =>
  box.record(['--server', RUST_PEER, '--out', `${number}.srtape`], (port) =>
    play(port, { steps: STEPS, onStep: atRandomMoments(seeded(number), 50) }),
  ),
);

async function suiteOf(count: number): Promise<{ ms: number; mb: number }> {
  for (const number of upTo(count))
    box.write(`of-${count}/${number}.srtape`, readFileSync(box.path(`${number % SESSIONS}.srtape`)));
  const running = startWatched(box, 'suite', `of-${count}`, '--against', RUST_PEER);
  const ms = await timed(() => running.finished);
  if (!running.output.stdout.endsWith(`\n${count} passed, 0 failed\n`)) throw new Error(running.output.stdout);
  return { ms, mb: Math.round(await peakMb(running)) };
}

function flatOut(count: number): Promise<number> {
  return timed(() =>
    inParallel(upTo(count), availableParallelism(), async () => {
      const server = box.spawn(RUST_PEER, '--loop', 'flat-out', '--port', '0');
      await play(await server.port(), { steps: STEPS });
      await server.finished;
    }),
  );
}

const few = await suiteOf(TAPES / 5);
// Before and after, so that noise falls on both alike.
const before = await flatOut(TAPES / 10);
const all = await suiteOf(TAPES);
const allowed = 5 * (before + (await flatOut(TAPES / 10)));
const share = Math.round((100 * allowed) / all.ms);
const inSeconds = (ms: number): string => `${Math.round(ms / 1000)} s`;
const board = new Scoreboard();
board.add(`${TAPES} tapes`, `${inSeconds(all.ms)}, ${share} %`, `flat out ${inSeconds(allowed)}`, share >= 85);
board.add('Peak memory', `${all.mb} MB`, `${few.mb} MB for ${TAPES / 5} tapes`, all.mb < 1.1 * few.mb);
board.print();
