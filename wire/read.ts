import { isUtf8 } from 'node:buffer';
import { SrTapeError } from '../base/error.ts';
import { DEFAULT_LIMITS } from './limits.ts';
import { childCount, type Kind, markerOf, ownSize } from './markers.ts';
import { endOf, scan } from './scan.ts';
import { BadText, type Entry, Ext, Float, type Integer, narrowInteger, type Value, WireMap } from './value.ts';

/** One value inside scanned bytes, decoded only when asked. */
export class Span {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
  readonly childEnds: number[] | undefined;

  constructor(bytes: Buffer, start: number, end: number, childEnds?: number[]) {
    this.bytes = bytes;
    this.start = start;
    this.end = end;
    this.childEnds = childEnds;
  }

  /** The value that a frame starts with, or nothing when it has none. Where `like` has the same bytes, this is quicker. */
  static of(payload: Buffer, depthMax: number, like?: Span): Span | undefined {
    const result = scan(payload, depthMax, like);
    return result.ok ? new Span(payload, 0, result.end, result.childEnds) : undefined;
  }

  get marker(): number {
    return this.bytes[this.start] as number;
  }

  get kind(): Kind {
    return markerOf(this.marker).kind;
  }

  get childCount(): number {
    return childCount(this.bytes, this.start);
  }

  get raw(): Buffer {
    return this.bytes.subarray(this.start, this.end);
  }

  get firstChildAt(): number {
    return this.start + ownSize(this.bytes, this.start);
  }

  /** The child with this index, which starts where the one before it ends. */
  child(index: number, start: number): Span {
    return new Span(this.bytes, start, this.childEnds?.[index] ?? endOf(this.bytes, start));
  }

  /** An array's items, or a map's keys and values in turn. */
  *children(): Generator<Span> {
    for (let index = 0, offset = this.firstChildAt; offset < this.end; index++) {
      const child = this.child(index, offset);
      yield child;
      offset = child.end;
    }
  }

  sameBytes(other: Span): boolean {
    const size = this.end - this.start;
    if (size !== other.end - other.start) return false;
    // A native call costs more than a short loop.
    if (size > 96) return this.bytes.compare(other.bytes, other.start, other.end, this.start, this.end) === 0;
    for (let index = 0; index < size; index++) {
      if (this.bytes[this.start + index] !== other.bytes[other.start + index]) return false;
    }
    return true;
  }

  value(): Value {
    const { bytes, start } = this;
    return (this.marker & 0xe0) === 0xa0 ? readText(bytes, start + 1, this.end) : readNext({ bytes, offset: start });
  }
}

/** Decodes the value that `payload` starts with. Bytes after it are ignored, as rmp-serde ignores them. */
export function decode(payload: Buffer, depthMax: number = DEFAULT_LIMITS.depthMax): Value {
  const result = scan(payload, depthMax);
  if (!result.ok) throw new SrTapeError('undecodable', `Not MessagePack at byte ${result.offset}: ${result.reason}.`);
  return readNext({ bytes: payload, offset: 0 });
}

function readNext(cursor: { bytes: Buffer; offset: number }): Value {
  const { bytes, offset } = cursor;
  const byte = bytes[offset] as number;
  const { kind, lengthBytes } = markerOf(byte);
  const body = offset + 1 + lengthBytes;
  const end = offset + ownSize(bytes, offset);
  cursor.offset = end;
  switch (kind) {
    case 'int':
      return readInteger(bytes, offset);
    case 'str':
      return readText(bytes, body, end);
    case 'float':
      return byte === 0xca ? new Float(bytes.readFloatBE(body), 32) : new Float(bytes.readDoubleBE(body), 64);
    case 'bool':
      return byte === 0xc3;
    case 'bin':
      return bytes.subarray(body, end);
    case 'ext':
      return new Ext(bytes.readInt8(body), bytes.subarray(body + 1, end));
    case 'array': {
      const items: Value[] = [];
      for (let count = childCount(bytes, offset); count > 0; count--) items.push(readNext(cursor));
      return items;
    }
    case 'map': {
      const entries: Entry[] = [];
      for (let count = childCount(bytes, offset); count > 0; count -= 2)
        entries.push([readNext(cursor), readNext(cursor)]);
      return new WireMap(entries);
    }
    default:
      return null;
  }
}

function readInteger(bytes: Buffer, offset: number): Integer {
  const byte = bytes[offset] as number;
  if (byte < 0x80) return byte;
  if (byte >= 0xe0) return byte - 0x100;
  if (byte === 0xcf) return narrowInteger(bytes.readBigUInt64BE(offset + 1));
  if (byte === 0xd3) return narrowInteger(bytes.readBigInt64BE(offset + 1));
  const width = markerOf(byte).fixedBytes;
  return byte < 0xd0 ? bytes.readUIntBE(offset + 1, width) : bytes.readIntBE(offset + 1, width);
}

const NAME_BYTES_MAX = 31;
const recentNames: string[] = new Array(1024).fill('');

/** The same few ASCII names make up most of a snapshot, and finding one again is quicker than a native call. */
function readText(bytes: Buffer, start: number, end: number): string | BadText {
  if (end - start > NAME_BYTES_MAX) return decodeText(bytes, start, end);
  let slot = 0;
  for (let at = start; at < end; at++) {
    const byte = bytes[at] as number;
    if (byte >= 0x80) return decodeText(bytes, start, end);
    slot = (slot * 31 + byte) & (recentNames.length - 1);
  }
  const known = recentNames[slot] as string;
  let isKnown = known.length === end - start;
  for (let at = start; at < end && isKnown; at++) isKnown = known.charCodeAt(at - start) === bytes[at];
  if (!isKnown) recentNames[slot] = bytes.toString('latin1', start, end);
  return recentNames[slot] as string;
}

function decodeText(bytes: Buffer, start: number, end: number): string | BadText {
  const text = bytes.toString('utf8', start, end);
  if (!text.includes('\ufffd')) return text;
  const raw = bytes.subarray(start, end);
  return isUtf8(raw) ? text : new BadText(raw);
}
