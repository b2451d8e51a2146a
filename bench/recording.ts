import { once } from 'node:events';
import { statSync } from 'node:fs';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { RUST_PEER } from '../test/support/peers.ts';
import { atRandomMoments, batch, framed, onFrames, play, seeded } from '../test/support/player.ts';
import type { Running, Sandbox } from '../test/support/sandbox.ts';
import { median } from '../workshop/perf/run.ts';
import { cpuMs, peakMb, type Scoreboard, socat, startWatched, timed } from './measure.ts';

const ROUND_TRIPS = 300;
const FLOODS = 5;
/** Half a minute, in which Node is still compiling, and five minutes. */
const CPU_STEPS = { early: 600, all: 6000 };
const SOCAT_RECORDING = ['-r', 'socat.up', '-R', 'socat.down'];
/** Answers each input with the first snapshot of the file that it is given. */
const ECHO = `const file = fs.openSync(process.argv[1]), head = Buffer.alloc(65536);
fs.readSync(file, head);
const frame = head.subarray(0, 4 + head.readUInt32BE());
const server = net.createServer({ noDelay: true }, (socket) => socket.on('data', () => socket.write(frame)).on('error', () => {}));
server.listen(0, '127.0.0.1', () => console.log('LISTENING:' + server.address().port));`;

export async function measureRoundTrip(box: Sandbox, board: Scoreboard): Promise<void> {
  const echo = box.spawn(process.execPath, '-e', ECHO, 'hour.raw');
  const upstream = `127.0.0.1:${await echo.port()}`;
  const recorder = box.start('record', '--upstream', upstream, '--listen', '0', '--gate', 'off', '--once');
  const ports = [await recorder.port(), (await socat(box, SOCAT_RECORDING, `TCP:${upstream},nodelay`)).port];
  const sides = ports.map((port) => ({
    socket: connect({ port, host: '127.0.0.1', noDelay: true }),
    times: [] as number[],
  }));
  for (const { socket } of sides) onFrames(socket, () => socket.emit('frame'));
  for (let trip = 0; trip < ROUND_TRIPS; trip++) {
    for (const { socket, times } of sides) {
      await sleep(25);
      times.push(
        await timed(() => Promise.all([once(socket, 'frame'), socket.write(framed(batch(trip, 'MoveNorth')))])),
      );
    }
  }
  for (const { socket } of sides) socket.end();
  await Promise.all([recorder.finished, echo.stop()]);
  const [ours = 0, theirs = 0] = sides.map(({ times }) => median(times));
  board.add(
    'Round trip at 20 frames a second, p50',
    `${ours.toFixed(2)} ms`,
    `socat ${theirs.toFixed(2)} ms`,
    ours <= 1.5 * theirs,
  );
}

export async function measureCpu(box: Sandbox, board: Scoreboard): Promise<void> {
  const recorder = box.start('record', '--server', RUST_PEER, '--listen', '0', '--once');
  const press = atRandomMoments(seeded(1), 50);
  const samples = new Map<number, [cpu: number, wall: number]>();
  await play(await recorder.port(), {
    steps: CPU_STEPS.all + 2,
    onStep: (step, send, write) => {
      if (step % CPU_STEPS.early === 0) samples.set(step, [cpuMs(recorder), performance.now()]);
      press?.(step, send, write);
    },
  });
  await recorder.finished;
  const shareUntil = (step: number): number => {
    const [[cpuBefore, before] = [0, 0], [cpuAfter, after] = [0, 0]] = [samples.get(0), samples.get(step)];
    return (100 * (cpuAfter - cpuBefore)) / (after - before);
  };
  const [early, all] = [shareUntil(CPU_STEPS.early), shareUntil(CPU_STEPS.all)];
  board.add('CPU while recording, first five minutes', `${all.toFixed(1)} %`, '', all < 3);
  board.add('CPU while recording, first half minute', `${early.toFixed(1)} %`, '', early < 3);
}

/** A server that sends a raw dump `times` over, as fast as it is read. */
export function flood(box: Sandbox, name: string, times: number): Promise<{ port: number; running: Running }> {
  return socat(box, ['-U', '-b', '262144'], `SYSTEM:cat ${`${name}.raw `.repeat(times)}`);
}

const drain = (box: Sandbox, port: number): Promise<unknown> =>
  box.spawn('socat', '-u', '-b', '262144', `TCP:127.0.0.1:${port}`, '/dev/null').finished;

/** Records a flood, and gives the time until the tape is sealed, and the recorder's peak memory. */
export async function recordFlood(box: Sandbox, name: string, times: number): Promise<{ ms: number; mb: number }> {
  const upstream = `127.0.0.1:${(await flood(box, name, times)).port}`;
  const recorder = startWatched(
    box,
    'record',
    '--upstream',
    upstream,
    '--listen',
    '0',
    '--once',
    '--name',
    `${name}-x${times}`,
  );
  const port = await recorder.port();
  return { ms: await timed(() => Promise.all([drain(box, port), recorder.finished])), mb: await peakMb(recorder) };
}

export async function measureFlatOut(box: Sandbox, board: Scoreboard): Promise<void> {
  const times: [ours: number[], theirs: number[]] = [[], []];
  for (let repeat = 0; repeat < FLOODS; repeat++) {
    times[0].push((await recordFlood(box, 'hour', 1)).ms);
    const relay = await socat(box, SOCAT_RECORDING, `TCP:127.0.0.1:${(await flood(box, 'hour', 1)).port},nodelay`);
    times[1].push(await timed(() => Promise.all([drain(box, relay.port), relay.running.finished])));
    box.write('socat.down', '');
  }
  const [ours = 0, theirs = 0] = times.map(median);
  const speed = (time: number): string => `${(statSync(box.path('hour.raw')).size / 1000 / time).toFixed(0)} MB/s`;
  board.add('Recording flat out', speed(ours), `socat ${speed(theirs)}`, ours <= 1.05 * theirs);
}
