// A run in which native/shim/world/writers.c notes each line that writes some values: its plan, and what it sends.

import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { ScratchFolder } from '../../base/scratch.ts';
import { countWhile } from '../../base/sorted.ts';
import { isGames, RUNS_THE_GAME } from '../../builds/frames.ts';
import { Program } from '../../builds/symbols.ts';
import { items, numberOf } from '../../wire/access.ts';
import { Span } from '../../wire/read.ts';
import { endOf } from '../../wire/scan.ts';
import { readLines } from '../build/dwarf.ts';
import { encodeWords } from '../build/plan.ts';
import type { Part } from '../types.ts';

export interface WatchedValue {
  entity: number;
  /** The whole name of its type. */
  type: string;
}

/** A stack is addresses in the game's own functions, innermost first. `time` counts breakpoints. */
export interface Moment {
  time: number;
  stack: number[];
}

/** With no stack, Bevy made the change for a command, and `place` is the line that it has on record. */
export interface Write extends Moment {
  step: number;
  /** It was seen only after a call, which may have been in the middle of its work. */
  isAfterCall: boolean;
  place: { file: string; line: number } | undefined;
  /** As Latin-1. Nothing once the value has gone. */
  bytes: string | undefined;
}

/** What `derive` writes is called from within containers and from within Bevy, while a value is half written. */
const DERIVED = / as (core::(hash|cmp|clone|fmt)|bevy_ecs::(component|bundle|query|system::system_param)|serde\w*)::/;

export class WriterTrace implements Disposable {
  /** For each watched value, in order. Those before the first watched step only say what it was then. */
  readonly writes: Write[][];
  /** By step: each stack that the game ran, when it first did. */
  readonly stacks: Map<number, Moment[]> = new Map();
  program: Program | undefined;
  /** Is given the bytes of each value before they are kept. */
  clean: (bytes: Buffer) => Buffer = (bytes) => bytes;
  readonly #steps: number[];
  readonly #values: WatchedValue[];
  readonly #signal: AbortSignal | undefined;
  readonly #folder = new ScratchFolder();
  #workspace = '';
  #pending: { step: number; pieces: Buffer[] } = { step: 0, pieces: [] };

  /** `steps` are in order. */
  constructor(steps: number[], values: WatchedValue[], signal: AbortSignal | undefined) {
    [this.#steps, this.#values, this.#signal] = [steps, values, signal];
    this.writes = values.map(() => []);
  }

  /** Gives its path. `workspace` is where Bevy's own record of a line counts from. */
  async writePlan(path: string, roots: Part[], workspace: string): Promise<string> {
    const [program, lines] = await Promise.all([Program.read(path, this.#signal), readLines(path, this.#signal)]);
    const own = Object.entries(lines).flatMap(([file, functions]) =>
      isGames({ file, function: '', line: 0 }) ? functions : [],
    );
    const games = own.filter(({ start }) => !DERIVED.test(program.functionAt(start)?.name ?? ''));
    const starts = new Set(own.map(({ start }) => start));
    const schedules = program.functions.filter(({ name, address }) => RUNS_THE_GAME.test(name) && !starts.has(address));
    const inOrder = (all: number[][]): number[][] => all.sort(([left = 0], [right = 0]) => left - right);
    const lists = [
      this.#steps.map((step) => [step]),
      this.#values.map(({ entity, type }) => [entity, roots.findIndex(({ name }) => name === type)]),
      inOrder([
        ...games.map(({ start, end }) => [start, end, 1]),
        ...schedules.map(({ address, size }) => [address, address + size, 0]),
      ]),
      inOrder([...new Map(games.flatMap(({ rows }) => rows))].map(([address, returns]) => [address, Number(returns)])),
    ];
    const plan = join(this.#folder.path, 'plan');
    await writeFile(plan, encodeWords(lists.flatMap((list) => [list.length, ...list.flat()])));
    // A run may be made again.
    for (const writes of this.writes) writes.length = 0;
    this.stacks.clear();
    [this.program, this.#workspace] = [program, workspace];
    return plan;
  }

  take(step: number, bytes: Buffer): void {
    this.#pending.step = step;
    this.#pending.pieces.push(bytes);
  }

  finishStep(): void {
    const [{ step }, bytes, stacks] = [this.#pending, Buffer.concat(this.#pending.pieces.splice(0)), [] as Moment[]];
    let needsStacks = this.#steps.length === 1;
    for (let at = 0; at < bytes.length; at = endOf(bytes, at)) {
      const [time, stack, ...rest] = new Span(bytes, at, endOf(bytes, at)).children();
      const moment = { time: numberOf(time?.value()), stack: items(stack?.value()).map(numberOf) };
      const [number, isAfterCall, file, line] = rest.slice(0, 4).map((span) => span.value());
      const [writes, value] = [this.writes[numberOf(number)], rest[4]];
      if (!writes) {
        stacks.push(moment);
        continue;
      }
      const place = file ? { file: resolve(this.#workspace, String(file)), line: numberOf(line) } : undefined;
      // Of the writes between two watched steps, only the last matters.
      if (
        countWhile(this.#steps, (watched) => watched < (writes.at(-1)?.step ?? 0)) ===
        countWhile(this.#steps, (watched) => watched <= step)
      )
        writes.pop();
      writes.push({
        ...moment,
        step,
        isAfterCall: isAfterCall === 1,
        place,
        bytes: value && this.clean(value.raw).toString('latin1'),
      });
      needsStacks ||= moment.stack.length === 0;
    }
    if (needsStacks && this.#steps.includes(step) && stacks.length > 0) this.stacks.set(step, stacks);
  }

  [Symbol.dispose](): void {
    this.#folder[Symbol.dispose]();
  }
}
