// The bytes in which the shim sends what an update changed, and in which a tape holds it. docs/tape-format.md has them.

import { damage } from '../store/checksum.ts';

/** In place of an entity. */
export const RESOURCES = 0;

const HEAD_BYTES = 16;

/** An `Entity` as a number. Its generation wraps after two million, where a number would lose digits. */
export const entityAt = (bytes: Buffer, at: number): number =>
  bytes.readUInt32LE(at) + (bytes.readUInt32LE(at + 4) % 2 ** 21) * 2 ** 32;

/** A value with no bytes has gone. `head` is where its entity begins. */
export type OnChange = (entity: number, root: number, start: number, end: number, head: number) => void;

export function readChanges(bytes: Buffer, onChange: OnChange): void {
  for (let at = 0, end = 0; at < bytes.length; at = end) {
    end = at + HEAD_BYTES + (at + HEAD_BYTES <= bytes.length ? bytes.readUInt32LE(at + 12) : 0);
    if (end > bytes.length) throw damage('a change of the world is cut short');
    onChange(entityAt(bytes, at), bytes.readUInt32LE(at + 8), at + HEAD_BYTES, end, at);
  }
}

export function rewriteChanges(bytes: Buffer, rewrite: (value: Buffer) => Buffer): Buffer {
  const parts: Buffer[] = [];
  readChanges(bytes, (_entity, _root, start, end, at) => {
    const [head, value] = [Buffer.from(bytes.subarray(at, start)), rewrite(bytes.subarray(start, end))];
    head.writeUInt32LE(value.length, 12);
    parts.push(head, value);
  });
  return Buffer.concat(parts);
}
