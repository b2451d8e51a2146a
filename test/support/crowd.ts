// The server for threads, time and full sockets. Its first argument names a case.
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { decode } from '@msgpack/msgpack';
import { split } from 'shlex';
import { RUST_CRATE } from './peers.ts';
import { atRandomMoments, framed, type Play, play, seeded } from './player.ts';
import type { Sandbox } from './sandbox.ts';
import { VILLAGE_CRATE } from './village.ts';

const CRATE = join(RUST_CRATE, '..', 'crowd');
/** It shares the village's Bevy. */
const TARGET = join(VILLAGE_CRATE, 'target');
export const CROWD = join(TARGET, 'debug', 'crowd');

/** Each gives the same snapshots in whatever order its threads run. */
export const SOUND_CROWDS = [
  'yield-spin',
  'pause-spin',
  'sleepers',
  'heartbeat',
  'autosave',
  'idle-spinner',
  'echo',
  'kills-helper',
  'counted',
  'relay',
  'rayon-sorted',
  'tokio-joined',
  'retry',
  'poll-sleep',
  'quick-poll',
  'late-poll',
  'waits-out',
  'par-iter',
  'joined-task',
  'unused-search',
  'unused-search --ticker',
  'profiled --ticker',
  'plain --polling-reader',
  'plain --tokio-writer',
];

export const RACY_CROWDS = [
  'barrier',
  'after-a-nap',
  'lost-update',
  'load-then-store',
  'first-come',
  'tokio-tasks',
  'rayon-sum',
  'parallel-commands',
  'polled-task',
  'timeout',
];

export async function buildCrowd(): Promise<void> {
  const env = { ...process.env, CARGO_TARGET_DIR: TARGET };
  await promisify(execFile)('cargo', ['build', '--locked', '--quiet'], { cwd: CRATE, env });
}

/** The lines that are marked for a case, as `file:line`. */
export function linesOfCrowd(name: string): string[] {
  return readdirSync(join(CRATE, 'src')).flatMap((file) =>
    readFileSync(join(CRATE, 'src', file), 'utf8')
      .split('\n')
      .flatMap((text, index) => (text.endsWith(`// planted: ${name}`) ? [`${file}:${index + 1}`] : [])),
  );
}

export const keyPresses = (steps: number, seed = 1): Play => ({ steps, onStep: atRandomMoments(seeded(seed), 50) });

export const recordCrowd = (box: Sandbox, words: string, steps: number) =>
  box.record(['--server', `${CROWD} ${words}`], (port) => play(port, keyPresses(steps)));

/** Starts a build with no sr-tape, and ends it once it has been played. */
export async function playDirectly<Result>(
  box: Sandbox,
  build: string,
  player: (port: number) => Promise<Result>,
): Promise<Result> {
  const [program = '', ...words] = split(build);
  const server = box.spawn(program, ...words, '--port', '0');
  const result = await player(await server.port());
  server.child.kill();
  await server.finished;
  return result;
}

/** The number that the case gave. */
export const numberIn = (payload: Buffer): number => Number((decode(payload) as number[])[2]);

/** After `readFirst` snapshots it reads nothing until `hasWaited` resolves. It ends at one that is out of turn, and gives how many were not. */
export function playWithPause(
  port: number,
  steps: number,
  readFirst: number,
  hasWaited: () => Promise<unknown>,
): Promise<number> {
  const socket = connect({ port, host: '127.0.0.1', noDelay: true }).on('error', () => undefined);
  const pressing = setInterval(() => socket.writable && socket.write(framed(Buffer.of(0x90))), 70);
  let [count, size, unread] = [0, 0, Buffer.alloc(0)];
  socket.on('data', (chunk: Buffer) => {
    unread = socket.writable ? Buffer.concat([unread, chunk]) : unread;
    // All its snapshots have one size, so the next must start right after.
    for (
      size ||= 4 + unread.readUInt32BE();
      socket.writable && unread.length >= size + 4;
      unread = unread.subarray(size)
    ) {
      if (unread.readUInt32BE(size) !== size - 4 || ++count === steps) socket.end();
      if (count !== readFirst || !socket.writable) continue;
      socket.pause();
      void hasWaited().then(() => socket.resume());
    }
  });
  return new Promise((resolve) => socket.on('close', () => resolve(count)).on('close', () => clearInterval(pressing)));
}
