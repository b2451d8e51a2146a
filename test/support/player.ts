// A client that shares no code with the product.
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { decode, encode } from '@msgpack/msgpack';

export function framed(payload: Uint8Array): Buffer {
  const prefix = Buffer.alloc(4);
  prefix.writeUInt32BE(payload.length);
  return Buffer.concat([prefix, payload]);
}

export function batch(tick: number, ...actions: unknown[]): Buffer {
  return Buffer.from(encode(actions.map((action) => [tick, action])));
}

export function onFrames(socket: Socket, listener: (payload: Buffer) => void): void {
  let [unread, waiting, missing] = [Buffer.alloc(0), [] as Buffer[], 0];
  socket.on('data', (chunk: Buffer) => {
    // Joining at every chunk would take seconds for a large frame.
    waiting.push(chunk);
    missing -= chunk.length;
    if (missing > 0) return;
    [unread, waiting] = [Buffer.concat([unread, ...waiting]), []];
    while (unread.length >= 4 && unread.length >= 4 + unread.readUInt32BE()) {
      const end = 4 + unread.readUInt32BE();
      const payload = unread.subarray(4, end);
      unread = unread.subarray(end);
      listener(payload);
    }
    missing = unread.length >= 4 ? 4 + unread.readUInt32BE() - unread.length : 0;
  });
}

export interface Play {
  steps: number;
  /** `steps` count from when the server has shown the player turn this often. A fast one can outrun a starved client. */
  turnsMin?: number;
  host?: string;
  /** Called as each snapshot arrives. `write` takes any part of the stream. */
  onStep?(step: number, send: (payload: Uint8Array) => void, write: (bytes: Uint8Array) => void): void;
}

/** Plays until it has `steps` snapshots, or the server closes. Gives the payloads that went each way. */
export async function play(
  port: number,
  { steps, turnsMin = 0, host = '127.0.0.1', onStep }: Play,
): Promise<{ sent: Buffer[]; received: Buffer[] }> {
  const socket = connect({ port, host, noDelay: true }).on('error', () => undefined);
  const log = { sent: [] as Buffer[], received: [] as Buffer[] };
  const send = (payload: Uint8Array): void => {
    if (!socket.writable) return;
    log.sent.push(Buffer.from(payload));
    socket.write(framed(payload));
  };
  let [last, turns, facing] = [steps, 0, 'North'];
  onFrames(socket, (payload) => {
    if (log.received.length >= last) return;
    if (turns < turnsMin) {
      const shown = (decode(payload) as { player_facing: string }).player_facing;
      [last, turns, facing] = [log.received.length + steps, turns + Number(shown !== facing), shown];
    }
    if (log.received.push(payload) === last) socket.end();
    else onStep?.(log.received.length - 1, send, (bytes) => socket.writable && socket.write(bytes));
  });
  await once(socket, 'close').catch(() => undefined);
  return log;
}

/** Numbers from 0 up to 1, the same for the same seed. */
export function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
}

const MOVES = ['MoveNorth', 'MoveEast', 'MoveSouth', 'MoveWest'];

/** Presses a key after about half of the snapshots, at any moment of the `periodMs` that follow. */
export function atRandomMoments(random: () => number, periodMs: number): Play['onStep'] {
  return (step, send) => {
    const [isPressed, move, delay] = [random() < 0.5, MOVES[Math.floor(random() * MOVES.length)], random() * periodMs];
    if (isPressed) setTimeout(() => send(batch(step, move)), delay);
  };
}

/** On each of these steps it sends a move's first `cut` bytes, and two steps later the rest. */
export function inTwoPieces(steps: number[], cut = 4): Play['onStep'] {
  return (step, _, write) => {
    if (steps.includes(step)) write(framed(batch(step, 'MoveEast')).subarray(0, cut));
    if (steps.includes(step - 2)) write(framed(batch(step - 2, 'MoveEast')).subarray(cut));
  };
}
