import { printable } from '../base/wording.ts';
import { alikeItemsOf } from './alike.ts';
import { formatJson } from './json-write.ts';
import { markerOf } from './markers.ts';
import type { Direction, Profile } from './profile.ts';
import { Span } from './read.ts';
import { scan } from './scan.ts';
import { faultIn, isVariant, partsOf, unknownVariantIn } from './serde.ts';
import { ANY, itemShape, type Shape, withoutOption } from './shape.ts';
import { I64_MAX, type Integer } from './value.ts';
import { integerMarker } from './write.ts';

export type FindingKind =
  | 'undecodable'
  | 'sign-wrap'
  | 'float-for-int'
  | 'shape'
  | 'unframed'
  | 'unknown-variant'
  | 'overlap'
  | 'non-minimal'
  | 'trailing-bytes'
  | 'beyond-int64'
  | 'version-change'
  | 'tick-regression'
  | 'partial-frame';

/** One thing worth saying about one value in a frame. */
export interface Observation {
  kind: FindingKind;
  severity: 'error' | 'note';
  /** List positions are left out (`entities[].x`), so that like observations add up. */
  path: string;
  raw: Buffer;
  message: string;
  zone?: string;
  value?: Integer;
  /** For `sign-wrap`: the value that the encoder was probably given. */
  meant?: number;
  /** Set where no server accepts the batch, however its actions have changed since the profile was written. */
  rejectsBatch?: boolean;
}

/** `times` is how often the frame gives reason for it, if more than once. */
export type Observe = (observation: Observation, times?: number) => void;

const ZONES: [lowest: Integer, highest: Integer, name: string][] = [
  [256, 0x7fff, 'int16/uint16'],
  [0x1_0000, 0x7fff_ffff, 'int32/uint32'],
  [0x1_0000_0000, I64_MAX, 'int64/uint64'],
];

/** The range in which Godot writes a signed marker for `value` and Rust an unsigned one. */
export function overlapZone(value: Integer): string | undefined {
  return ZONES.find(([lowest, highest]) => value >= lowest && value <= highest)?.[2];
}

/**
 * Reports what is wrong or notable in one frame, and gives its value if it has one. Unless it `isThorough`, it looks at
 * a snapshot's lists only for their wide numbers, where every error lies, and may miss a note.
 */
export function inspectFrame(
  payload: Buffer,
  direction: Direction,
  profile: Profile,
  observe: Observe,
  isThorough = false,
): Span | undefined {
  const plainLists: number[] = [];
  const result = scan(payload, profile.limits.depthMax, undefined, plainLists);
  if (!result.ok) {
    const message = `${result.reason}, at byte ${result.offset}`;
    observe({
      kind: 'undecodable',
      severity: 'error',
      path: '',
      raw: payload,
      message,
      rejectsBatch: true,
    });
    return undefined;
  }
  const span = new Span(payload, 0, result.end, result.childEnds);
  // Most of a snapshot is a plain list of tiles.
  const skipped = direction === 'server' && !isThorough ? plainLists : [];
  new Inspector(direction, skipped, observe, isThorough).visit(span, profile.shapes[direction]);
  if (result.end < payload.length) {
    const message = `${payload.length - result.end} bytes follow the value, and rmp-serde ignores them`;
    observe({
      kind: 'trailing-bytes',
      severity: 'note',
      path: '',
      raw: payload.subarray(result.end),
      message,
    });
  }
  return span;
}

const WRAPPED = new Map([
  [0xd0, 2 ** 7],
  [0xd1, 2 ** 15],
  [0xd2, 2 ** 31],
]);

/** A batch is at depth 0, an input at 1, and its tick and action at 2. */
const INPUT_FIELD_DEPTH = 2;

/** A field's name, or a suffix for any other way into a value. */
type Segment = string | { suffix: string };

const FEW_ITEMS = 16;

/** Nearly every name, and far quicker to test for than to make printable. */
const PLAIN_NAME = /^\w{1,64}$/;
const ITEM = { suffix: '[]' };
const KEY = { suffix: '{key}' };

function formatPath(segments: Segment[]): string {
  let path = '';
  for (const segment of segments) {
    path +=
      typeof segment === 'string'
        ? `${path && '.'}${PLAIN_NAME.test(segment) ? segment : printable(segment.slice(0, 64))}`
        : segment.suffix;
  }
  return path;
}

class Inspector {
  readonly #direction: Direction;
  /** Where the lists start whose items need no visit. */
  readonly #skipped: number[];
  readonly #observe: Observe;
  readonly #isThorough: boolean;
  /** The path to the current value. It becomes text only if there is something to report. */
  readonly #segments: Segment[] = [];
  #nextSkipped = 0;
  /** How many values the current one stands for. */
  #times = 1;

  constructor(direction: Direction, skipped: number[], observe: Observe, isThorough: boolean) {
    this.#isThorough = isThorough;
    this.#direction = direction;
    this.#skipped = skipped;
    this.#observe = observe;
  }

  visit(span: Span, declared: Shape): void {
    const { kind } = span;
    const shape = withoutOption(declared);
    const fault = faultIn(span, declared);
    if (fault) this.#refuse(span, shape, fault);
    else if (kind === 'int') this.#integer(span);
    const unknown = !fault && this.#direction === 'client' && unknownVariantIn(span, shape);
    if (unknown)
      this.#report('unknown-variant', 'note', span, { message: `${unknown}; a server without it drops the batch` });
    if (kind !== 'map' && (kind !== 'array' || this.#skips(span, shape))) return;
    if (kind === 'array' && this.#direction === 'server' && shape.kind !== 'struct' && span.childCount > FEW_ITEMS) {
      this.#visitEachKindOfItem(span, itemShape(shape));
      return;
    }
    for (const { name, key, value, shape: inner } of partsOf(span, shape)) {
      if (key && key.kind !== 'str') this.#enter(KEY, key, ANY);
      this.#enter(name ?? (key ? '*' : ITEM), value, inner);
    }
  }

  #visitEachKindOfItem(list: Span, shape: Shape): void {
    const outer = this.#times;
    for (const { first, count } of alikeItemsOf(list, this.#isThorough)) {
      this.#times = outer * count;
      this.#enter(ITEM, first, shape);
    }
    this.#times = outer;
  }

  #refuse(span: Span, shape: Shape, message: string): void {
    const wantsInteger = shape.kind === 'uint' || shape.kind === 'int';
    if (wantsInteger && span.kind === 'float') {
      const float = `the float ${formatJson(span.value())} stands where an integer belongs`;
      this.#fault('float-for-int', span, { message: float, rejectsBatch: true });
    } else if (wantsInteger && span.kind === 'int') {
      const [value, meant] = [span.value() as Integer, WRAPPED.get(span.marker)];
      const isNegative = value < 0 && shape.kind === 'uint';
      const wrapped = `${value} as ${markerOf(span.marker).name} in an unsigned field; ${meant} was probably meant`;
      if (isNegative && meant === -value)
        this.#fault('sign-wrap', span, { message: wrapped, value, meant, rejectsBatch: true });
      else this.#fault('shape', span, { message, value, rejectsBatch: isNegative });
    } else {
      // What an action holds may have changed since the profile was written.
      const isInAction = this.#segments.length > INPUT_FIELD_DEPTH || (shape.kind === 'enum' && isVariant(span));
      const isBadText = shape.kind === 'str' && span.kind === 'str';
      this.#fault('shape', span, { message, rejectsBatch: !isInAction || isBadText });
    }
  }

  #enter(segment: Segment, span: Span, shape: Shape): void {
    this.#segments.push(segment);
    this.visit(span, shape);
    this.#segments.pop();
  }

  #skips({ start }: Span, shape: Shape): boolean {
    if (shape.kind === 'struct') return false;
    while ((this.#skipped[this.#nextSkipped] ?? start) < start) this.#nextSkipped++;
    return this.#skipped[this.#nextSkipped] === start;
  }

  #integer(span: Span): void {
    if (span.marker < 0x80) return;
    const value = span.value() as Integer;
    const written = `${value} as ${markerOf(span.marker).name}`;
    const zone = overlapZone(value);
    const isUsual = span.marker === integerMarker(value, 'rust') || span.marker === integerMarker(value, 'godot');
    if (!isUsual) {
      this.#report('non-minimal', 'note', span, { message: `${written} takes more bytes than it needs`, value });
    } else if (zone) {
      this.#report('overlap', 'note', span, {
        message: `${written}; both sides read either marker`,
        zone,
        value,
      });
    } else if (value > I64_MAX && this.#direction === 'server') {
      const message = `${value} does not fit Godot's signed integers`;
      this.#report('beyond-int64', 'note', span, { message, value });
    }
  }

  /** Rust's types make a snapshot well-formed, so one that does not fit the profile is most likely of a newer version. */
  #fault(kind: FindingKind, span: Span, details: Details): void {
    this.#report(kind, this.#direction === 'client' || kind === 'sign-wrap' ? 'error' : 'note', span, details);
  }

  #report(kind: FindingKind, severity: Observation['severity'], span: Span, details: Details): void {
    // A spread is slower, and this runs several times for each snapshot with wide numbers.
    const { message, zone, value, meant, rejectsBatch } = details;
    this.#observe(
      { kind, severity, path: formatPath(this.#segments), raw: span.raw, message, zone, value, meant, rejectsBatch },
      this.#times,
    );
  }
}

type Details = Omit<Observation, 'kind' | 'severity' | 'path' | 'raw'>;
