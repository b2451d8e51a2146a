import { damage } from './checksum.ts';

/** The position in this list is the stored code. */
const RECORD_KINDS = [
  'snapshot',
  'input',
  'note',
  'log',
  'client-raw',
  'server-raw',
  'client-partial',
  'server-partial',
  'uncounted-snapshot',
  'uncounted-input',
  'clock',
  'attachment',
  'world-head',
  'world',
] as const;

export type RecordKind = (typeof RECORD_KINDS)[number];

export interface TapeRecord {
  kind: RecordKind;
  /** A snapshot's own step; for an input, the step that it belongs to. */
  step: number;
  /** Since the connection began. */
  timeUs: number;
  /** A frame's payload without its prefix; raw bytes; a log's text; a note's JSON; a step's clock; or a piece of a save or of the world. */
  data: Buffer;
}

export const NO_DATA: Buffer = Buffer.alloc(0);

const HEAD_SIZE_MAX = 1 + 8 + 8 + 8;

/** What a record adds to an encoded list, at most. */
export function recordSize(record: TapeRecord): number {
  return HEAD_SIZE_MAX + record.data.length;
}

/** Step and time are stored as changes from the record before, which compress to almost nothing. */
export function encodeRecords(records: TapeRecord[]): Buffer {
  const bytes = Buffer.allocUnsafe(records.reduce((size, record) => size + recordSize(record), 0));
  let offset = 0;
  const writeVarint = (value: number): void => {
    let rest = value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) bytes[offset++] = (rest % 128) + 128;
    bytes[offset++] = rest;
  };
  const writeChange = (change: number): void => writeVarint(change < 0 ? -2 * change - 1 : 2 * change);
  let last = { step: 0, timeUs: 0 };
  for (const record of records) {
    bytes[offset++] = RECORD_KINDS.indexOf(record.kind);
    writeChange(record.step - last.step);
    writeChange(record.timeUs - last.timeUs);
    writeVarint(record.data.length);
    offset += record.data.copy(bytes, offset);
    last = record;
  }
  return bytes.subarray(0, offset);
}

export function decodeRecords(bytes: Buffer, countMax: number): TapeRecord[] {
  const records: TapeRecord[] = [];
  let offset = 0;
  const readVarint = (): number => {
    let value = 0;
    for (let scale = 1; scale < 2 ** 53 && offset < bytes.length; scale *= 128) {
      const byte = bytes[offset++] as number;
      value += (byte % 128) * scale;
      if (byte < 128) return value;
    }
    throw damage('a record is cut short');
  };
  const readChange = (): number => {
    const value = readVarint();
    return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
  };
  let [step, timeUs] = [0, 0];
  while (offset < bytes.length) {
    const kind = RECORD_KINDS[bytes[offset++] as number];
    step += readChange();
    timeUs += readChange();
    const size = readVarint();
    const isSound = offset + size <= bytes.length && step >= 0 && step < 2 ** 32 && Number.isSafeInteger(timeUs);
    if (!kind || !isSound || records.length >= countMax) throw damage('a record is malformed');
    records.push({ kind, step, timeUs, data: bytes.subarray(offset, offset + size) });
    offset += size;
  }
  return records;
}
