import { type FindingKind, inspectFrame, type Observation } from './inspect.ts';
import type { Direction, Profile } from './profile.ts';
import type { Span } from './read.ts';
import { membersOf } from './shape.ts';
import { type Integer, isInteger, toHex } from './value.ts';

/** Like observations, summed up. The bytes and the message are those of the first. */
export interface Finding extends Omit<Observation, 'raw' | 'rejectsBatch'> {
  /** Hex, cut short for a large value. */
  bytes: string;
  /** The side that sent it. */
  direction: Direction;
  count: number;
  firstStep: number;
  /** The tick of that snapshot; for an input, of the last snapshot before it. */
  firstTick: Integer | null;
}

// Paths come from the wire, so their number needs a bound.
const DISTINCT_FINDINGS_MAX = 500;

const SAMPLE_BYTES_MAX = 32;

export function sampleOf(bytes: Buffer): string {
  return toHex(bytes.subarray(0, SAMPLE_BYTES_MAX));
}

/** Collects the wire findings of one connection. */
export class Findings {
  readonly #profile: Profile;
  readonly #isThorough: boolean;
  readonly #found: Finding[] = [];
  readonly #byPath = new Map<string, Finding[]>();
  readonly #unframedReasons = new Map<Direction, string>();
  #newest: Finding[] = [];
  tick: Integer | null = null;
  version: Integer | null = null;

  constructor(profile: Profile, { isThorough = false }: { isThorough?: boolean } = {}) {
    this.#profile = profile;
    this.#isThorough = isThorough;
  }

  addFrame(direction: Direction, step: number, payload: Buffer): void {
    this.#newest = [];
    const span = inspectFrame(
      payload,
      direction,
      this.#profile,
      (seen, times) => this.#add(direction, step, seen, times),
      this.#isThorough,
    );
    if (span && direction === 'server') this.#followClock(span, step);
    // A snapshot's own tick is known only once it has been read.
    for (const finding of this.#newest) finding.firstTick = span || direction === 'client' ? this.tick : null;
  }

  /** The finding is made when the stream's first raw bytes come, which are its sample. */
  addUnframed(direction: Direction, reason: string): void {
    this.#unframedReasons.set(direction, reason);
  }

  addRaw(direction: Direction, step: number, raw: Buffer): void {
    const message = this.#unframedReasons.get(direction);
    this.#unframedReasons.delete(direction);
    if (message) this.#add(direction, step, { kind: 'unframed', severity: 'error', path: '', raw, message });
  }

  addPartial(direction: Direction, step: number, bytes: Buffer): void {
    const message = `the stream ended ${bytes.length} bytes into a frame`;
    this.#add(direction, step, { kind: 'partial-frame', severity: 'note', path: '', raw: bytes, message });
  }

  /** Errors first, then in order of first appearance. */
  list(): Finding[] {
    return ['error', 'note'].flatMap((severity) => this.#found.filter((found) => found.severity === severity));
  }

  #followClock(snapshot: Span, step: number): void {
    const { fieldNames, shapes } = this.#profile;
    const note = (kind: FindingKind, path: string, span: Span, message: string): void =>
      this.#add('server', step, { kind, severity: 'note', path, raw: span.raw, message });
    let wanted = 2;
    for (const { key, value: span } of membersOf(snapshot, shapes.server)) {
      if (key !== fieldNames.tick && key !== fieldNames.version) continue;
      const value = span.value();
      if (!isInteger(value)) continue;
      if (key === fieldNames.tick) {
        if (this.tick !== null && value < this.tick) {
          note('tick-regression', key, span, `the tick went back from ${this.tick} to ${value}`);
        }
        this.tick = value;
      } else {
        if (this.version !== null && value !== this.version) {
          note('version-change', key, span, `the version changed from ${this.version} to ${value}`);
        }
        this.version = value;
      }
      if (--wanted === 0) return;
    }
  }

  #add(direction: Direction, step: number, seen: Observation, times = 1): void {
    const isLike = (found: Finding): boolean =>
      found.kind === seen.kind &&
      found.direction === direction &&
      found.zone === seen.zone &&
      found.meant === seen.meant;
    let { path } = seen;
    let known = this.#byPath.get(path)?.find(isLike);
    if (!known && this.#found.length >= DISTINCT_FINDINGS_MAX) {
      path = '(other paths)';
      known = this.#byPath.get(path)?.find(isLike);
    }
    if (known) {
      known.count += times;
      return;
    }
    const { rejectsBatch: _, raw, ...kept } = seen;
    const bytes = sampleOf(raw);
    const finding: Finding = { ...kept, path, bytes, direction, count: times, firstStep: step, firstTick: null };
    this.#found.push(finding);
    this.#byPath.set(path, [...(this.#byPath.get(path) ?? []), finding]);
    this.#newest.push(finding);
  }
}
