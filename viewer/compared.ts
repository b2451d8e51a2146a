import { countWhile } from '../base/sorted.ts';
import { alignByName } from '../differ/align.ts';
import type { Difference, Offsets } from '../differ/change.ts';
import { fingerprintOf, type NamedMember, namedItems, namedMembers } from '../differ/identity.ts';
import type { OnItem } from '../differ/lists.ts';
import type { Segment } from '../differ/path.ts';
import { type Criteria, diffSnapshots } from '../differ/snapshot.ts';
import { formatJson } from '../wire/json-write.ts';
import { Span } from '../wire/read.ts';
import { hasMembers, type Shape } from '../wire/shape.ts';
import { Float, isInteger, type Value } from '../wire/value.ts';
import type { Cell } from './model.ts';

const TEXT_LENGTH_MAX = 2000;
const LEAD_IN_LENGTH = 100;

export const textOf = (value: Value): string => shortened(formatJson(value), 0);

/** One value of each side as text. Long ones are shown from just before their difference. */
export function textsOf(values: (Value | undefined)[]): (string | undefined)[] {
  const texts = values.map((value) => (value === undefined ? undefined : formatJson(value)));
  const [left, right] = texts;
  let alike = 0;
  if (left && right && left !== right) while (left[alike] === right[alike]) alike++;
  const from = alike < TEXT_LENGTH_MAX - LEAD_IN_LENGTH ? 0 : alike - LEAD_IN_LENGTH;
  return texts.map((text) => text && shortened(text, from));
}

export function cellsOf(values: (Value | undefined)[]): (Cell | null)[] {
  return textsOf(values).map((text, side) => {
    const value = values[side];
    if (text === undefined || value === undefined) return null;
    const isPlain = value instanceof Float && Number.isFinite(value.value);
    return { text, exact: isInteger(value) ? String(value) : isPlain ? value.value.toExponential() : undefined };
  });
}

function shortened(text: string, from: number): string {
  const to = from + TEXT_LENGTH_MAX;
  return `${from > 0 ? '…' : ''}${text.slice(from, to)}${text.length > to ? '…' : ''}`;
}

/** One value on each side. A side may lack it. */
export type Sides = (Span | undefined)[];

export interface Child {
  segment: Segment;
  shape: Shape;
  sides: Sides;
  /** Its position on each side, if its parent is reordered and it has moved. */
  places?: number[];
}

type Named = [id: string, member: NamedMember];

/** List items that the differ compared, by where they start. */
type PairedItems = Map<number | undefined, { item: string; at: Offsets }>;

/** The snapshots of one step. Every panel marks what the differ found here, and works out no difference itself. */
export class ComparedStep {
  readonly payloads: (Buffer | undefined)[];
  /** As they were compared, which is after the migrations. Absent too for bytes that are not MessagePack. */
  readonly spans: Sides;
  readonly differences: Difference[];
  /** Where the differences start, in order: those that the first side has, and the others. */
  readonly #starts: [number[], number[]];
  readonly #reordered: Set<number | undefined>;
  readonly #items: [PairedItems, PairedItems] = [new Map(), new Map()];

  constructor(payloads: (Buffer | undefined)[], criteria: Criteria) {
    const [expected, actual] = payloads;
    const onItem: OnItem = (item, at) => {
      for (const side of [0, 1] as const) this.#items[side].set(at[side], { item, at });
    };
    const { differences = [], bridged } =
      expected && actual ? diffSnapshots(expected, actual, criteria, { onItem }) : {};
    const { depthMax } = criteria.profile.limits;
    const spans: Sides = [];
    for (const payload of bridged ? [bridged.expected, bridged.actual] : payloads) {
      const [first] = spans;
      spans.push(payload && (first?.bytes.equals(payload) ? first : Span.of(payload, depthMax, first)));
    }
    const sorted = (offsets: number[]): number[] => offsets.sort((left, right) => left - right);
    [this.payloads, this.spans, this.differences] = [payloads, spans, differences];
    this.#starts = [
      sorted(differences.flatMap(({ at }) => at[0] ?? [])),
      sorted(differences.flatMap(({ at }) => (at[0] === undefined ? (at[1] ?? []) : []))),
    ];
    this.#reordered = new Set(differences.flatMap(({ kind, at }) => (kind === 'reordered' ? [at[0]] : [])));
  }

  changesIn(sides: Sides): number {
    return this.#starts.reduce((sum, starts, side) => {
      const span = sides[side];
      const countBelow = (limit: number): number => countWhile(starts, (start) => start < limit);
      return span ? sum + countBelow(span.end) - countBelow(span.start) : sum;
    }, 0);
  }

  /** Pairs members by name, and items as the differ did. Nothing unless all sides have members, or all items. */
  childrenOf(sides: Sides, shape: Shape): Child[] | undefined {
    const present = sides.filter((span) => span !== undefined);
    const haveMembers = present.every((span) => hasMembers(span, shape));
    if (!haveMembers && !present.every(({ kind }) => kind === 'array')) return undefined;
    const read = (span: Span | undefined): Named[] => {
      if (!span) return [];
      return haveMembers ? [...namedMembers(span, shape)] : namedItems(span, shape).map((item) => [idOf(item), item]);
    };
    const left = read(sides[0]);
    const right = sides[1] === sides[0] ? left : read(sides[1]);
    const byId = haveMembers || [left, right].every(hasKeys);
    const [leftNames, rightNames] = [left, right].map((members, side) =>
      members.map(([id, { value }]) => {
        if (haveMembers) return id;
        const paired = this.#items[side]?.get(value.start);
        return paired ? `paired ${paired.at}` : `equal ${fingerprintOf(value)}`;
      }),
    );
    const pairs = alignByName(leftNames, rightNames);
    const shared = pairs.filter((pair) => !pair.includes(undefined));
    const isReordered = sides[0] !== undefined && this.#reordered.has(sides[0].start);
    const inActualOrder = isReordered ? shared.toSorted((one, other) => Number(one[1]) - Number(other[1])) : shared;
    const moved = new Set(shared.filter((pair, index) => pair !== inActualOrder[index]));
    return pairs.map((pair): Child => {
      const members = [left[pair[0] ?? -1]?.[1], right[pair[1] ?? -1]?.[1]];
      const side = members[0] ? 0 : 1;
      const member = members[side] as NamedMember;
      const item = haveMembers ? undefined : this.#items[side].get(member.value.start)?.item;
      return {
        segment: item === undefined && byId ? member.segment : { item: item ?? String(pair[side]) },
        shape: member.shape,
        sides: sides.map((_, index) => members[index]?.value),
        places: moved.has(pair) ? pair.map(Number) : undefined,
      };
    });
  }
}

const idOf = ({ segment }: NamedMember): string => ('item' in segment ? segment.item : segment.field);

function hasKeys(items: Named[]): boolean {
  return items.every(([id]) => id.includes('=')) && new Set(items.map(([id]) => id)).size === items.length;
}
