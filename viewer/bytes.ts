import { plural } from '../base/units.ts';
import { clip } from '../base/wording.ts';
import { alignBySequence } from '../differ/align.ts';
import { fingerprintOf } from '../differ/identity.ts';
import { overlapZone } from '../wire/inspect.ts';
import { markerOf, ownSize } from '../wire/markers.ts';
import { Span } from '../wire/read.ts';
import { scan } from '../wire/scan.ts';
import { isInteger } from '../wire/value.ts';
import { type Sides, textOf } from './compared.ts';
import type { ByteCell, ByteRow } from './model.ts';

/** Past this many, only what differs is listed, up to twice as many. */
const ROWS_MAX = 20_000;
const HEX = { bytes: 32, lead: 8 };
const MEANING_WIDTH = 200;
const CUT_NOTE = { offset: 0, bytes: Buffer.alloc(0), marker: '…', meaning: 'markers are left out of so long a frame' };

interface Piece {
  offset: number;
  bytes: Buffer;
  marker: string;
  meaning: string;
  zone?: string;
}

/** The frames' own bytes, marker by marker and side by side. No rule or migration applies. */
export function explainBytes(payloads: (Buffer | undefined)[], depthMax: number): ByteRow[] {
  const isPair = payloads.length > 1 && !payloads.includes(undefined);
  const rows: ByteRow[] = [];
  let isCut = false;
  const add = (depth: number, pieces: (Piece | undefined)[]): void => {
    if (pieces.some(Boolean)) rows.push(rowOf(depth, pieces, isPair));
  };
  const explain = (sides: Sides, depth: number): void => {
    const [left, right] = sides;
    const isSame = !isPair || (left !== undefined && right !== undefined && left.sameBytes(right));
    if (rows.length >= ROWS_MAX * (isSame ? 1 : 2)) isCut = true;
    else {
      add(depth, sides.map(pieceOf));
      for (const children of pairChildren(sides)) explain(children, depth + 1);
    }
  };
  const scans = payloads.map((payload) => payload && { payload, result: scan(payload, depthMax) });
  explain(
    scans.map((one) => (one?.result.ok ? new Span(one.payload, 0, one.result.end) : undefined)),
    0,
  );
  const notes = payloads.map(() => CUT_NOTE);
  if (isCut) add(0, notes);
  const remainders = scans.map((one) => one && remainderOf(one.payload, one.result));
  add(0, remainders);
  return rows;
}

/** The bytes that are no part of the value. */
function remainderOf(payload: Buffer, result: ReturnType<typeof scan>): Piece | undefined {
  if (!result.ok)
    return { offset: 0, bytes: payload, marker: 'undecodable', meaning: `${result.reason}, at byte ${result.offset}` };
  const rest = { offset: result.end, bytes: payload.subarray(result.end) };
  return rest.bytes.length > 0 ? { ...rest, marker: 'trailing bytes', meaning: 'ignored by rmp-serde' } : undefined;
}

/** In the order of the wire on both sides. A map's key and value stay together. */
function pairChildren(sides: Sides): Sides[] {
  const [left = [], right = []] = sides.map((span): Span[][] => {
    const children = span?.kind === 'map' || span?.kind === 'array' ? [...span.children()] : [];
    const size = span?.kind === 'map' ? 2 : 1;
    return Array.from({ length: children.length / size }, (_, index) =>
      children.slice(index * size, (index + 1) * size),
    );
  });
  const namesOf = (entries: Span[][]): string[] => entries.map(([first]) => fingerprintOf(first as Span));
  return [...alignBySequence(namesOf(left), namesOf(right), true)].flatMap(([one = -1, other = -1]) => {
    const entries = [left[one], right[other]];
    return [0, 1].map((part) => sides.map((_, side) => entries[side]?.[part])).filter((spans) => spans.some(Boolean));
  });
}

function pieceOf(span: Span | undefined): Piece | undefined {
  if (!span) return undefined;
  const { kind, start, childCount, bytes } = span;
  const own = {
    offset: start,
    bytes: bytes.subarray(start, start + ownSize(bytes, start)),
    marker: markerOf(span.marker).name,
  };
  if (kind === 'map') return { ...own, meaning: plural(childCount / 2, 'entry', 'entries') };
  if (kind === 'array') return { ...own, meaning: plural(childCount, 'item') };
  const value = span.value();
  return { ...own, meaning: clip(textOf(value), MEANING_WIDTH), zone: (isInteger(value) && overlapZone(value)) || '' };
}

/** Long bytes are shown from just before their first difference. */
function rowOf(depth: number, pieces: (Piece | undefined)[], isPair: boolean): ByteRow {
  const [left, right] = pieces;
  const differs = isPair && !(left && right && left.bytes.equals(right.bytes));
  const first = differs && left && right ? left.bytes.findIndex((byte, index) => byte !== right.bytes[index]) : 0;
  const from = first < HEX.bytes ? 0 : first - HEX.lead;
  const cellOf = ({ offset, bytes, marker, meaning, zone = '' }: Piece): ByteCell => {
    const hex = bytes.toString('hex', from, from + HEX.bytes).replace(/..(?!$)/g, '$& ');
    const rest = bytes.length - from - HEX.bytes;
    return [offset, `${from > 0 ? `(${from})… ` : ''}${hex}${rest > 0 ? ` …(${rest})` : ''}`, marker, meaning, zone];
  };
  return [depth, differs, pieces.map((piece) => (piece ? cellOf(piece) : null))];
}
