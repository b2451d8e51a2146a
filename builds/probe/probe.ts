// sr-tape's side of the probe: one run's plan, and its report. probe.h has the other side.
import { open, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ScratchFolder } from '../../base/scratch.ts';
import type { Schedule } from '../entropy.ts';
import type { FunctionSymbol, Program } from '../symbols.ts';

const KINDS = [
  'map',
  'thread keys',
  'randomness',
  'clock',
  'Bevy time',
  'allocation',
  'entry',
  'listing',
  'short read',
  'short write',
] as const;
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

const HOLDS = ['none', 'last', 'late', 'stirs'] as const;
/** Where a thread may lose its turn. The same list is in shim.h. */
const POINTS = ['wait', 'wake', 'yield', 'preemption', 'operation', 'after'] as const;
const NO_MOMENT = 2 ** 32 - 1;

/** A change of a run's schedule. A step's moments are counted from 0, as threads go on from a point. */
export interface Cut {
  step: number;
  moment: number;
  /** From there on each thread keeps the rank that this gives it, unless it is 0. */
  seed: number;
  /** The thread of that moment goes last; or the schedule's late thread is late only from there; or the seed stirs the rest anew. */
  hold: (typeof HOLDS)[number];
  /** The moment before which the held thread makes one move, and the one whose stacks are reported. */
  release?: number;
  seen?: number;
}

export interface Sighting {
  point: (typeof POINTS)[number] | undefined;
  frames: number[];
}

/** With none of these set, everything is held. */
export interface Conditions {
  /** The kinds whose stacks are reported, and can be varied. */
  watched?: Kind[];
  varied?: { site: number; stacks: bigint[] }[];
  seed?: number;
  /** A varied clock is only a few milliseconds off. */
  isGentle?: boolean;
  /** Leaves it to the system to lay out memory. */
  movesAddresses?: boolean;
  schedule?: Schedule;
  cut?: Cut;
  /** Those whose first call in each step is reported. */
  functions?: FunctionSymbol[];
}

export interface ProbeReport {
  holdsAddresses: boolean;
  hasThreads: boolean;
  stacks: Stack[];
  /** For each step, the addresses of the followed functions in the order of their entries. */
  order: number[][];
  /** How many moments the cut's step has, and the one at which the held thread went on. */
  moments: number;
  heldUntil: number;
  /** The thread of the moment that was to be seen, and then the others. */
  sightings: Sighting[];
}

const SIGHTINGS_MAX = 256;
const BYTES = { header: 32, sighting: 1024, stacksAt: 32 + SIGHTINGS_MAX * 1024, stack: 256, framesAt: 28 };

export class Probe implements Disposable {
  readonly #folder = new ScratchFolder();

  get environment(): Record<string, string> {
    return { SR_TAPE_PROBE: this.#folder.path };
  }

  /** `started` is the file that the build starts. If `program` is another, that runs in its place. */
  async writePlan(started: string, program: Program, conditions: Conditions): Promise<void> {
    const { watched = [], varied = [], functions = [], seed = 0, cut, isGentle, movesAddresses } = conditions;
    const hex = (...numbers: (number | bigint)[]): string => numbers.map((number) => number.toString(16)).join(' ');
    const moment = (number = NO_MOMENT): number => Math.min(number, NO_MOMENT);
    const kinds = watched.reduce((bits, kind) => bits | (1 << KINDS.indexOf(kind)), 0);
    const readers = watched.includes('Bevy time') ? program.timeReaders : [];
    const lines = [
      started,
      program.path,
      hex(seed, kinds, isGentle ? 1 : 0, movesAddresses ? 0 : 1),
      ...program.mapSeeders.map(({ address }) => `map-seed ${hex(address)}`),
      ...readers.map(({ address, size, type }) => `bevy-time ${hex(address, size)} ${type}`),
      ...functions.map(({ address }) => `function ${hex(address, 0)}`),
      ...(cut ? program.atomicAccessors : []).map(({ address }) => `function ${hex(address, 1)}`),
      ...(cut
        ? [
            `cut ${hex(cut.step + 1, moment(cut.moment), cut.seed, HOLDS.indexOf(cut.hold), moment(cut.release), moment(cut.seen))}`,
          ]
        : []),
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
    const [isReached, holdsAddresses, hasThreads, count = 0, moments = 0, heldUntil = 0, hasSighting, seen = 0] =
      wordsIn(header);
    if (!isReached) return undefined;
    const table = await read(BYTES.stacksAt, count * BYTES.stack);
    const stacks = Array.from({ length: count }, (_, index) => stackIn(table.subarray(index * BYTES.stack)));
    const [entries, order] = [await readFile(join(this.#folder.path, 'order')), [] as number[][]];
    for (let at = 0; at + 8 <= entries.length; at += 8) {
      const step = entries.readUInt32LE(at);
      order[step] = [...(order[step] ?? []), entries.readUInt32LE(at + 4)];
    }
    const sightings: Sighting[] = [];
    for (let index = 0; hasSighting && index <= Math.min(seen, SIGHTINGS_MAX - 1); index++) {
      const [point = 0, depth = 0, ...frames] = wordsIn(
        await read(BYTES.header + index * BYTES.sighting, BYTES.sighting),
      );
      sightings.push({ point: POINTS[point], frames: frames.slice(0, depth) });
    }
    return {
      holdsAddresses: holdsAddresses === 1,
      hasThreads: hasThreads === 1,
      stacks,
      order,
      moments,
      heldUntil,
      sightings,
    };
  }

  [Symbol.dispose](): void {
    this.#folder[Symbol.dispose]();
  }
}

const wordsIn = (bytes: Buffer): number[] =>
  Array.from({ length: bytes.length / 4 }, (_, at) => bytes.readUInt32LE(4 * at));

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
