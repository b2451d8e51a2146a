// Puts what the shim sends of a world on its run's tape.

import { createHash } from 'node:crypto';
import { maskedValues } from '../base/secrets.ts';
import type { ShimChannel } from '../builds/shim/channel.ts';
import type { Note } from '../store/note.ts';
import type { RecordKind } from '../store/record.ts';
import type { Value } from '../wire/value.ts';
import { encode } from '../wire/write.ts';
import { readChanges, rewriteChanges } from './changes.ts';
import { shortName, typesWithin, type WorldHead } from './types.ts';
import { decodeRaw } from './values.ts';
import type { WriterTrace } from './writers/trace.ts';

export interface WorldSource {
  head: WorldHead;
  shim: ShimChannel;
  /** What stands for each folder in a text, since two checkouts of one game are in different places. */
  folders: Record<string, string>;
  trace: WriterTrace | undefined;
  /** Gets each step's changes as they come. */
  onChanges?(step: number, changes: Buffer): void;
}

interface TapeLog {
  append(kind: RecordKind, step: number, data: Buffer): void;
  note(note: Note): void;
}

const PIECE_BYTES = 512 * 1024;
const UNREAD_MAX = 200;
/** What Bevy keeps for itself. Its hierarchy, its names and the components of its other crates are the game's state. */
const BOOKKEEPING = /^(resource bevy_|component bevy_ecs::(?!hierarchy|name|entity_disabling))/;
const WHY_UNREAD: Record<string, (name: string) => string> = {
  component: (name) => `${name} (a library's)`,
  resource: (name) => `${name} (a library's)`,
  'non-send': (name) => `${name} (not Send)`,
  part: (name) => `some of ${name} (too deep, too large, or a dyn of an unknown type)`,
  second: () => 'a second World',
};

export class WorldLog {
  readonly #source: WorldSource;
  readonly #log: TapeLog;
  readonly #rootsSeen = new Set<number>();
  #pending: { step: number; pieces: Buffer[] } = { step: 0, pieces: [] };
  #unread = '';
  /** How many steps, from 0, are whole. */
  #steps = 0;
  #wantedInputOn = Number.POSITIVE_INFINITY;
  readonly #startDigest = createHash('sha256');
  readonly #digest = createHash('sha256');

  constructor(source: WorldSource, log: TapeLog) {
    [this.#source, this.#log] = [source, log];
    this.#append('world-head', 0, Buffer.from(JSON.stringify(source.head)));
    this.#startDigest.update(JSON.stringify({ ...source.head, port: 0 }));
    if (source.trace) source.trace.clean = (bytes) => this.#cleanValue(bytes);
    source.shim.followWorld((kind, step, bytes) => {
      if (kind === 'writes') source.trace?.take(step, bytes);
      if (kind === 'unread') this.#unread += bytes.toString();
      if (kind === 'wants-input') this.#wantedInputOn = Math.min(this.#wantedInputOn, step);
      if (kind === 'whole') this.#finishSteps(step);
      if (kind !== 'changes') return;
      this.#pending.step = step;
      this.#pending.pieces.push(bytes);
    });
  }

  /** `steps` is how many the tape has. */
  close(steps: number): void {
    this.#log.note({
      type: 'world',
      steps: Math.min(steps, this.#steps),
      roots: [...this.#rootsSeen],
      wantedInput: this.#wantedInputOn < steps,
      startDigest: this.#startDigest.digest('hex'),
      digest: this.#digest.digest('hex'),
      unread: this.#unreadTypes().slice(0, UNREAD_MAX),
    });
  }

  #finishSteps(steps: number): void {
    const { step, pieces } = this.#pending;
    const bytes = pieces.length === 1 ? (pieces.pop() as Buffer) : Buffer.concat(pieces.splice(0));
    this.#steps = steps;
    this.#source.trace?.finishStep();
    readChanges(bytes, (_entity, root) => this.#rootsSeen.add(root));
    const clean = this.#isClean(bytes) ? bytes : rewriteChanges(bytes, (value) => this.#cleanValue(value));
    if (step === 0) this.#startDigest.update(withoutPort(clean, this.#source.head.port));
    else if (clean.length > 0) this.#digest.update(`${step} ${clean.length} `).update(clean);
    this.#append('world', step, clean);
    this.#source.onChanges?.(step, clean);
  }

  #append(kind: RecordKind, step: number, bytes: Buffer): void {
    for (let at = 0; at < bytes.length; at += PIECE_BYTES)
      this.#log.append(kind, step, bytes.subarray(at, at + PIECE_BYTES));
  }

  #isClean(bytes: Buffer): boolean {
    const text = bytes.toString('latin1');
    return (
      maskedValues(text) === text &&
      !Object.values(this.#source.folders).some((folder) => folder.length > 1 && bytes.includes(folder))
    );
  }

  #cleanText(text: string): string {
    return Object.entries(this.#source.folders).reduce(
      (rest, [name, folder]) => (folder.length > 1 ? rest.replaceAll(folder, name) : rest),
      maskedValues(text),
    );
  }

  #cleanValue(bytes: Buffer): Buffer {
    const clean = (value: Value): Value => {
      if (!Array.isArray(value)) return typeof value === 'string' ? this.#cleanText(value) : value;
      // Bytes may be a text too.
      const own =
        value.every((item) => typeof item === 'number' && item >= 0 && item < 256) && Buffer.from(value as number[]);
      return own && !this.#isClean(own) ? [...Buffer.from(this.#cleanText(own.toString()))] : value.map(clean);
    };
    return this.#isClean(bytes) ? bytes : encode(clean(decodeRaw(bytes)));
  }

  #unreadTypes(): string[] {
    const { types, roots } = this.#source.head;
    const inValues = roots.flatMap(({ name, type }, root) => {
      const unread = [...(this.#rootsSeen.has(root) ? typesWithin(types, type) : [])].filter(
        ({ kind }) => kind === 'unread',
      );
      return unread.map((inner) =>
        inner.name === name ? shortName(name) : `${shortName(inner.name) || 'a pointer'} in ${shortName(name)}`,
      );
    });
    const reported = this.#unread.split('\n').flatMap((line) => {
      const [, why = '', name = ''] = /^(\S+) (.*)/.exec(line) ?? [];
      return BOOKKEEPING.test(line) ? [] : (WHY_UNREAD[why]?.(shortName(name)) ?? []);
    });
    return [...new Set([...inValues, ...reported])];
  }
}

function withoutPort(changes: Buffer, port: number): string {
  const text = changes.toString('latin1');
  return text.replaceAll(encode(port).toString('latin1'), '<port>').replaceAll(`:${port}`, ':<port>');
}
