import { once } from 'node:events';
import { statSync } from 'node:fs';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { RUST_PEER } from '../test/support/peers.ts';
import { atRandomMoments, batch, framed, onFrames, play, seeded } from '../test/support/player.ts';
import type { Running, Sandbox } from '../test/support/sandbox.ts';
import { cpuMs, median, peakMb, type Scoreboard, socat, startWatched, timed } from './measure.ts';

const ROUND_TRIPS = 300;
const CPU_STEPS = { warmUp: 100, measured: 512 };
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
  const samples: [cpu: number, wall: number][] = [];
  await play(await recorder.port(), {
    steps: CPU_STEPS.warmUp + CPU_STEPS.measured + 2,
    onStep: (step, send) => {
      if ((step - CPU_STEPS.warmUp) % CPU_STEPS.measured === 0) samples.push([cpuMs(recorder), performance.now()]);
      press?.(step, send);
    },
  });
  await recorder.finished;
  const [[cpuBefore, before] = [0, 0], [cpuAfter, after] = [0, 0]] = samples;
  const share = (100 * (cpuAfter - cpuBefore)) / (after - before);
  board.add('CPU while recording at 20 ticks a second', `${share.toFixed(1)} %`, '', share < 3);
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
  const { ms } = await recordFlood(box, 'hour', 1);
  const relay = await socat(box, SOCAT_RECORDING, `TCP:127.0.0.1:${(await flood(box, 'hour', 1)).port},nodelay`);
  const theirs = await timed(() => Promise.all([drain(box, relay.port), relay.running.finished]));
  box.write('socat.down', '');
  const speed = (time: number): string => `${(statSync(box.path('hour.raw')).size / 1000 / time).toFixed(0)} MB/s`;
  board.add('Recording flat out', speed(ms), `socat ${speed(theirs)}`, ms <= 1.05 * theirs);
}
