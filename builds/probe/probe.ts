// sr-tape's side of the probe: one run's plan, and its report. probe.h has the other side.
import { open, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ScratchFolder } from '../../base/scratch.ts';
import type { FunctionSymbol, Program } from '../symbols.ts';

const KINDS = ['map', 'thread keys', 'randomness', 'clock', 'Bevy time', 'allocation', 'entry', 'listing'] as const;
/** What a stack asked for. `thread keys` is where std seeds all the maps of a thread, if `map` cannot be hooked. */
export type Kind = (typeof KINDS)[number];

export interface Stack {
  id: bigint;
  kind: Kind;
  calls: number;
  /** Of the values that it was given. */
  digest: bigint;
  /** Addresses in the program's file, innermost first. */
  frames: number[];
}

/** A frame in a library other than the system's own. */
export const FOREIGN_FRAME = 1;

/** With none of these set, everything but the order of threads is held. */
export interface Conditions {
  /** The kinds whose stacks are reported, and can be varied. */
  watched?: Kind[];
  varied?: { site: number; stacks: bigint[] }[];
  seed?: number;
  /** A varied clock is only a few milliseconds off. */
  isGentle?: boolean;
  /** Leaves it to the system to lay out memory. */
  movesAddresses?: boolean;
  /** In a build with edge callbacks: the functions to follow, and what decides the order in which they take turns. */
  functions?: FunctionSymbol[];
  orderSeed?: number;
}

export interface ProbeReport {
  holdsAddresses: boolean;
  hasThreads: boolean;
  stacks: Stack[];
  /** For each step, the addresses of the followed functions in the order of their entries. */
  order: number[][];
}

const BYTES = { header: 16, stack: 256, framesAt: 28 };

export class Probe implements Disposable {
  readonly #folder = new ScratchFolder();

  get environment(): Record<string, string> {
    return { SR_TAPE_PROBE: this.#folder.path };
  }

  /** `started` is the file that the build starts. If `program` is another, that runs in its place. */
  async writePlan(started: string, program: Program, conditions: Conditions): Promise<void> {
    const { watched = [], varied = [], functions = [], seed = 0, orderSeed = 0, isGentle, movesAddresses } = conditions;
    const hex = (...numbers: (number | bigint)[]): string => numbers.map((number) => number.toString(16)).join(' ');
    const kinds = watched.reduce((bits, kind) => bits | (1 << KINDS.indexOf(kind)), 0);
    const readers = watched.includes('Bevy time') ? program.timeReaders : [];
    const lines = [
      started,
      program.path,
      hex(seed, orderSeed, kinds, isGentle ? 1 : 0, movesAddresses ? 0 : 1),
      ...program.mapSeeders.map(({ address }) => `map-seed ${hex(address)}`),
      ...readers.map(({ address, size, type }) => `bevy-time ${hex(address, size)} ${type}`),
      ...functions.map(({ address, size }) => `function ${hex(address, size)}`),
      ...varied.flatMap(({ site, stacks }) => stacks.map((id) => `stack ${hex(id, site)}`)),
    ];
    await writeFile(join(this.#folder.path, 'plan'), `${lines.join('\n')}\n`);
  }

  /** Nothing if the probe did not reach the server. */
  async readReport(): Promise<ProbeReport | undefined> {
    await using file = await open(join(this.#folder.path, 'report')).catch(() => undefined);
    if (!file) return undefined;
    const read = async (position: number, length: number): Promise<Buffer> =>
      (await file.read(Buffer.alloc(length), 0, length, position)).buffer;
    const header = await read(0, BYTES.header);
    const [isReached, holdsAddresses, hasThreads, count = 0] = [0, 4, 8, 12].map((at) => header.readUInt32LE(at));
    if (!isReached) return undefined;
    const table = await read(BYTES.header, count * BYTES.stack);
    const stacks = Array.from({ length: count }, (_, index) => stackIn(table.subarray(index * BYTES.stack)));
    const [entries, order] = [await readFile(join(this.#folder.path, 'order')), [] as number[][]];
    for (let at = 0; at + 8 <= entries.length; at += 8) {
      const step = entries.readUInt32LE(at);
      order[step] = [...(order[step] ?? []), entries.readUInt32LE(at + 4)];
    }
    return { holdsAddresses: holdsAddresses === 1, hasThreads: hasThreads === 1, stacks, order };
  }

  [Symbol.dispose](): void {
    this.#folder[Symbol.dispose]();
  }
}

function stackIn(bytes: Buffer): Stack {
  return {
    id: bytes.readBigUInt64LE(0),
    digest: bytes.readBigUInt64LE(8),
    kind: KINDS[bytes.readUInt32LE(16)] as Kind,
    calls: bytes.readUInt32LE(20),
    frames: Array.from({ length: bytes.readUInt32LE(24) }, (_, index) =>
      bytes.readUInt32LE(BYTES.framesAt + 4 * index),
    ),
  };
}
