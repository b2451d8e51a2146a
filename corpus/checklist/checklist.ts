import { markdownText } from '../../base/markdown.ts';
import { didYouMean } from '../../base/suggest.ts';
import { describeMoment } from '../../base/wording.ts';
import { YamlFile } from '../../config/yaml/document.ts';
import { validate, yamlError } from '../../config/yaml/validate.ts';
import type { PathPattern } from '../../differ/path.ts';
import { selectValues } from '../../differ/select.ts';
import type { Tape } from '../../store/tape.ts';
import { field, isNumber, numberOf } from '../../wire/access.ts';
import { inEveryVersionsNames } from '../../wire/migrations/snapshots.ts';
import { withNames } from '../../wire/naming.ts';
import { type Profile, snapshotNumber } from '../../wire/profile.ts';
import { Span } from '../../wire/read.ts';
import { roomName } from '../../wire/snapshot-text.ts';
import { Float, type Integer, type Value } from '../../wire/value.ts';
import { CHECKLIST_SCHEMA, type ChecklistSpec, type Condition } from './schema.ts';
import { UnseenPaths } from './unseen.ts';

export interface ChecklistItem {
  check: string;
  room: string | null;
  /** False for an item that only a person can judge. */
  automatic: boolean;
  ticked: { step: number; tick: Integer | null } | null;
}

/** Things to see in play. An item ticks itself off on the first snapshot that meets all its conditions; with `atEnd`, only while they last. */
export class Checklist {
  readonly title: string;
  readonly items: ChecklistItem[];
  readonly #specs: ChecklistSpec['items'];
  readonly #profile: Profile;
  readonly #unseen = new UnseenPaths();
  #hasObserved = false;

  private constructor({ title, items }: ChecklistSpec, profile: Profile, file: YamlFile) {
    this.title = title;
    this.items = items.map(({ check, room = null, when }) => ({
      check,
      room,
      automatic: when !== undefined,
      ticked: null,
    }));
    this.#specs = items;
    this.#profile = profile;
    for (const [index, { when = [] }] of items.entries())
      for (const [at, condition] of when.entries())
        this.#unseen.add(condition, `${file.name}:${file.lineOf(['items', index, 'when', at])}`);
  }

  static async read(path: string, profile: Profile): Promise<Checklist> {
    const file = await YamlFile.read(path);
    const spec = validate(file, CHECKLIST_SCHEMA);
    const rooms = profile.rooms.map(({ name }) => name);
    for (const [index, { room }] of spec.items.entries()) {
      if (room === undefined || rooms.includes(room)) continue;
      throw yamlError(file, ['items', index, 'room'], `is not under profile.rooms.${didYouMean(room, rooms)}`);
    }
    return new Checklist(spec, profile, file);
  }

  get progress(): string {
    return `${this.items.filter(({ ticked }) => ticked).length} of ${this.items.length} ticked off`;
  }

  /** On the paths that none of the observed snapshots has. */
  get notes(): string[] {
    return this.#hasObserved ? this.#unseen.notes : [];
  }

  /** The automatic items still to be seen: in one room, or in all. */
  open(room?: string): ChecklistItem[] {
    return this.items.filter((item) => item.automatic && !item.ticked && (room === undefined || item.room === room));
  }

  /** Gives the items that this snapshot ticks off. */
  observe(step: number, payload: Buffer): ChecklistItem[] {
    const profile = this.#profile;
    const spans = inEveryVersionsNames(payload, profile).flatMap(
      (form) => Span.of(form, profile.limits.depthMax) ?? [],
    );
    if (spans.length === 0) return [];
    const select = (path: PathPattern): Value[][] =>
      spans.map((span) => selectValues(span, profile.shapes.server, path));
    this.#hasObserved = true;
    this.#unseen.observe((path) => select(path).flat());
    // A list may be older or newer than its build. A value is `not` something only if it is not under any of its names.
    const holds = (condition: Condition): boolean => {
      const outcomes = select(condition.path)
        .filter(({ length }) => length > 0)
        .map((values) => values.some((value) => satisfies(value, condition)));
      const isMet = outcomes.includes(true) && (condition.not === undefined || !outcomes.includes(false));
      return isMet !== (condition.absent ?? false);
    };
    const isIn = (room: string | null): boolean =>
      room === null || spans.some((span) => room === roomName(withNames(span.value(), profile.shapes.server), profile));
    const met: ChecklistItem[] = [];
    for (const [index, { when, atEnd }] of this.#specs.entries()) {
      const item = this.items[index] as ChecklistItem;
      if (!when || (item.ticked && !atEnd)) continue;
      if (!when.every(holds) || !isIn(item.room)) item.ticked = null;
      else if (!item.ticked) met.push(item);
    }
    for (const item of met) item.ticked = { step, tick: snapshotNumber(payload, 'tick', profile) };
    return met;
  }

  /** Observes as much of a tape as can matter. */
  async check(tape: Tape, onStep?: (step: number) => void): Promise<void> {
    const isOpen = (): boolean =>
      !this.#unseen.isEmpty ||
      this.#specs.some(({ when, atEnd }, index) => when && !atEnd && !this.items[index]?.ticked);
    for (let step = 0; step < tape.steps - 1 && isOpen(); step++) {
      onStep?.(step);
      this.observe(step, await tape.snapshot(step));
    }
    for (const [index, item] of this.items.entries()) if (this.#specs[index]?.atEnd) item.ticked = null;
    if (tape.steps > 0) this.observe(tape.steps - 1, await tape.snapshot(tape.steps - 1));
  }

  toMarkdown(): string {
    const rooms = [...new Set(this.items.map(({ room }) => room))].sort(
      (left, right) => Number(right === null) - Number(left === null),
    );
    const line = ({ check, automatic, ticked }: ChecklistItem): string => {
      const remark = ticked ? `, at ${describeMoment(ticked.step, ticked.tick)}` : automatic ? '' : ' (by hand)';
      return `- [${ticked ? 'x' : ' '}] ${markdownText(check)}${remark}\n`;
    };
    const sections = rooms.map((room) => {
      const lines = this.items.filter((item) => item.room === room).map(line);
      return `${room === null ? '' : `## ${markdownText(room)}\n\n`}${lines.join('')}`;
    });
    return [`# ${markdownText(this.title)}\n`, `${this.progress}.\n`, ...sections].join('\n');
  }
}

function satisfies(value: Value, { equals, not, atLeast, atMost, contains, has = {} }: Condition): boolean {
  // A list is measured by its length.
  const size = Array.isArray(value) ? value.length : isNumber(value) ? numberOf(value) : Number.NaN;
  // A bound has the width of what it bounds, as it would in Rust.
  const bound = (written: number): number => (value instanceof Float ? new Float(written, value.bits).value : written);
  return (
    (equals === undefined || isSame(value, equals)) &&
    (not === undefined || !isSame(value, not)) &&
    (atLeast === undefined || size >= bound(atLeast)) &&
    (atMost === undefined || size <= bound(atMost)) &&
    (contains === undefined || (typeof value === 'string' && value.includes(contains))) &&
    Object.entries(has).every(([name, wanted]) => isSame(field(value, name), wanted))
  );
}

function isSame(value: Value | undefined, written: string | number | boolean | null): boolean {
  if (typeof written !== 'number') return value === written;
  if (value instanceof Float) return value.value === new Float(written, value.bits).value;
  return (Array.isArray(value) ? value.length : value) === written;
}
