import { SrTapeError } from '../../base/error.ts';
import { hashOfText } from '../../base/random.ts';
import { field, word } from '../../wire/access.ts';
import { formatJson } from '../../wire/json-write.ts';
import { inputOf } from '../../wire/jsonl.ts';
import { actionShape, type Profile } from '../../wire/profile.ts';
import type { Shape } from '../../wire/shape.ts';
import { Float, type Integer, type Value, WireMap } from '../../wire/value.ts';
import type { Aim } from './aim.ts';
import type { State } from './state.ts';

export interface Action {
  id: number;
  /** Absent for waiting a step. */
  value: Value | undefined;
  /** The entity that it is aimed at. */
  target?: Value;
  verb?: string | undefined;
  /** It is not in the profile, but the game has it. */
  isGamesOwn?: boolean;
  /** It could have a target, and has none. */
  isUnaimed?: boolean;
}

export const WAIT: Action = { id: 0, value: undefined };

const FORMS_MAX = 12;
const DEPTH_MAX = 4;
const TARGET = 'target_entity_id';

/** The actions that a hunt can send: those of the profile and of the game's source, and those that the given tapes sent. */
export class ActionSet {
  /** The ones that need no target. */
  readonly plain: Action[] = [WAIT];
  /** Variants for which no value is known. */
  readonly unplayable: string[];
  /** For each variant that takes a target: its payload, with some value for each field. */
  readonly #aimed = new Map<string, WireMap>();

  constructor(profile: Profile, played: Value[], aim: Aim) {
    const shape = actionShape(profile);
    const known = shape.kind === 'enum' ? [...shape.variants.keys()] : [];
    const own = variantsInSource(aim, [...known, ...played.map(word)]);
    const units = [...own].flatMap(([name, isUnit]) => (isUnit ? name : []));
    const counts = new Map<string, number>();
    for (const value of [...formsOf(shape, 0, []), ...played, ...units, ...formsOf(shape, 0, aim.texts)]) {
      const [name, action] = [word(value), actionOf(value)];
      const payload = field(value, name);
      const target = field(payload, TARGET);
      if (payload instanceof WireMap && target !== undefined) this.#aimed.set(name, payload);
      const isFixedTarget = target !== undefined && target !== null;
      if (isFixedTarget || this.plain.some(({ id }) => id === action.id) || (counts.get(name) ?? 0) >= FORMS_MAX)
        continue;
      counts.set(name, (counts.get(name) ?? 0) + 1);
      this.plain.push({ ...action, isGamesOwn: !known.includes(name), isUnaimed: target === null });
    }
    this.unplayable = [...new Set([...known, ...own.keys()])].filter(
      (name) => !counts.has(name) && !this.#aimed.has(name),
    );
    if (this.plain.length + this.#aimed.size === 1)
      throw new SrTapeError(
        'no-actions',
        'The profile has no action that a hunt can send. Give it a tape of real play.',
      );
  }

  aimedAt(offers: State['offers']): Action[] {
    return offers.flatMap(({ target, verb }) =>
      Array.from(this.#aimed, ([name, { entries }]) => {
        const payload = entries.map(([key, value]): [Value, Value] => [
          key,
          key === TARGET ? target : key === 'verb' ? (verb ?? value) : value,
        ]);
        return {
          ...actionOf(WireMap.of({ [name]: new WireMap(payload) })),
          target,
          verb: typeof verb === 'string' ? verb : undefined,
        };
      }),
    );
  }
}

export function actionOf(value: Value): Action {
  return { id: hashOfText(formatJson(value)), value };
}

/** The inputs of the step on which an action is sent. */
export function lineOf({ value }: Action, tick: Integer, profile: Profile): Value[] {
  return value === undefined ? [] : [inputOf(tick, value, profile)];
}

/** The game's enum of actions is the one that has the most of the known ones. */
function variantsInSource({ source }: Aim, known: string[]): Map<string, boolean> {
  const sharedBy = (variants: Map<string, boolean>): number =>
    [...variants.keys()].filter((name) => known.includes(name)).length;
  const [likeliest] = (source?.files.flatMap(({ enums }) => enums) ?? []).sort(
    (left, right) => sharedBy(right) - sharedBy(left),
  );
  return likeliest && sharedBy(likeliest) > 1 ? likeliest : new Map();
}

/** A few values of a shape. A text that we made up would be no real input, so only the given ones are used. */
function formsOf(shape: Shape, depth: number, texts: string[]): Value[] {
  if (depth > DEPTH_MAX) return [];
  switch (shape.kind) {
    case 'option':
      return [null];
    case 'any':
    case 'str':
      return texts;
    case 'list':
      return [[]];
    case 'bool':
      return [false, true];
    case 'uint':
      return [0, 1];
    case 'int':
      return [0, 1, -1];
    case 'float':
      return [0, 1, -1].map((number) => new Float(number, shape.bits));
    case 'enum':
      return [...shape.variants].flatMap(([name, payload]): Value[] =>
        payload === null ? [name] : formsOf(payload, depth + 1, texts).map((form) => WireMap.of({ [name]: form })),
      );
    case 'struct':
      return [...shape.fields].reduce(
        (forms, [name, member]) =>
          formsOf(member, depth + 1, texts)
            .flatMap((value) => forms.map(({ entries }) => new WireMap([...entries, [name, value]])))
            .slice(0, FORMS_MAX),
        [new WireMap([])],
      );
    default:
      return [];
  }
}
