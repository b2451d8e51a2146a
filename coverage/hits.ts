// The file in which native/shim/coverage/points.c notes the points that one run reaches.

import { closeSync, ftruncateSync, openSync, readSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { ScratchFolder } from '../base/scratch.ts';
import { restOf, startOf } from './outline.ts';
import type { CoveredSource } from './source.ts';

export interface Hit {
  point: number;
  step: number;
}

/** What one run reached. */
export interface RunCoverage {
  source: CoveredSource;
  /** The parts of the code that ran, each with the step on which it first did. */
  parts: Map<number, number>;
}

const BYTES = { head: 16, note: 8 };

export class HitLog implements Disposable {
  readonly source: CoveredSource;
  readonly path: string;
  readonly #folder = new ScratchFolder();
  readonly #file: number;
  readonly #chunk = Buffer.alloc(512 * BYTES.note);
  readonly #firstSteps = new Map<number, number>();
  readonly #untaken: Hit[] = [];
  #position = BYTES.head;
  #isOver = false;

  /** A point is noted on up to `notesMax` steps. */
  constructor(source: CoveredSource, notesMax: number) {
    [this.source, this.path] = [source, join(this.#folder.path, 'hits')];
    this.#file = openSync(this.path, 'w+');
    writeSync(this.#file, Uint32Array.of(source.points.length, notesMax));
    ftruncateSync(this.#file, BYTES.head + source.points.length * notesMax * BYTES.note);
  }

  /** Those that are new, up to a step that is over. */
  take(lastStep: number): Hit[] {
    if (!this.#isOver) this.#read();
    const end = this.#untaken.findIndex(({ step }) => step > lastStep);
    return this.#untaken.splice(0, end < 0 ? this.#untaken.length : end);
  }

  /** For a run that is over. On a broken step, a statement may have begun and got no further than its first line. */
  finish(isBroken: (step: number) => boolean): RunCoverage {
    this.#isOver = true;
    this.#read();
    const parts = new Map<number, number>();
    for (const [point, step] of this.#firstSteps) {
      parts.set(startOf(point), step);
      if (!isBroken(step) || this.#firstSteps.has(this.source.points[point]?.next ?? -1))
        parts.set(restOf(point), step);
    }
    return { source: this.source, parts };
  }

  [Symbol.dispose](): void {
    this.#isOver = true;
    closeSync(this.#file);
    this.#folder[Symbol.dispose]();
  }

  #read(): void {
    for (let size = 0, at = 0; ; at += BYTES.note, this.#position += BYTES.note) {
      if (at === size) [size, at] = [readSync(this.#file, this.#chunk, { position: this.#position }), 0];
      const [point, step] = [this.#chunk.readUInt32LE(at) - 1, this.#chunk.readUInt32LE(at + 4)];
      // A thread may be about to fill a gap, or have been killed before it could.
      if (size === 0 || (point < 0 && (!this.#isOver || this.#chunk.subarray(at, size).every((byte) => byte === 0))))
        return;
      if (point < 0) continue;
      this.#untaken.push({ point, step });
      if (!this.#firstSteps.has(point)) this.#firstSteps.set(point, step);
    }
  }
}
