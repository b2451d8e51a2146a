import { SrTapeError } from '../base/error.ts';
import { visible } from '../base/wording.ts';
import { formatJson } from '../wire/json-write.ts';

/**
 * A field's name, or what stands between an item's brackets: `3`, or `entity_id=102`. A pattern can leave an item out,
 * unless it `isBesideFields`, where `a.b` would then mean two things.
 */
export type Segment = { field: string } | { item: string; isBesideFields?: boolean };

export type Path = readonly Segment[];

/** Stands for every item at once: a pattern fits it if it fits any one. */
export const SOME_ITEM: Segment = { item: '*' };

const PLAIN_NAME = /^[\p{L}\p{N}_$-]+$/u;

export function formatPath(path: Path): string {
  const parts = path.map((segment, index) => {
    if ('item' in segment) return `[${visible(segment.item)}]`;
    const { field } = segment;
    // A pattern may start with $, as in JSONPath.
    const isPlain = PLAIN_NAME.test(field) && visible(field) === field && (index > 0 || field !== '$');
    if (!isPlain) return `[${visible(formatJson(field))}]`;
    return index === 0 ? field : `.${field}`;
  });
  return parts.join('');
}

/** The path without its items' identities (`entities[].x`), so that like changes add up. */
export function generalPath(path: Path): string {
  return formatPath(path.map((segment) => ('item' in segment ? { item: '' } : segment)));
}

export function fieldsOf(path: Path): string[] {
  return path.flatMap((segment) => ('field' in segment ? [segment.field] : []));
}

type Token = Segment | 'any-field' | 'any-item' | 'anything';

const QUOTED = '"(?:[^"\\\\]|\\\\.)*"';
const TOKEN = new RegExp(`\\[(${QUOTED})\\]|(\\[)|(?:^|\\.)([^.[\\]]+)`, 'y');
const IN_BRACKETS = new RegExp(`${QUOTED}|[^"]`, 'ys');

/** Selects paths: `a.b`, `a[*].b`, `a[id=1]`, `*` for any field, `**` for any depth. Items can be left out. */
export class PathPattern {
  readonly text: string;
  readonly #tokens: Token[] = [];

  constructor(text: string) {
    this.text = text;
    const source = text.trim().replace(/^\$?\.(?=\[)|^\$(?=[.[])/, '');
    TOKEN.lastIndex = 0;
    do {
      const token = nextToken(source);
      if (!token) {
        const examples = 'game_time.day, entities[*].x or entities[entity_id=102]';
        throw new SrTapeError('bad-path', `${formatJson(text)} is not a path. Write one like ${examples}.`);
      }
      this.#tokens.push(token);
    } while (TOKEN.lastIndex < source.length);
  }

  /** Its field names alone. Nothing if it has `**`, or picks out an item. */
  fields(anyField: string): string[] | undefined {
    const tokens = this.#tokens.filter((token) => token !== 'any-item');
    const names = tokens.flatMap((token) =>
      token === 'any-field' ? [anyField] : typeof token === 'object' && 'field' in token ? [token.field] : [],
    );
    return names.length === tokens.length ? names : undefined;
  }

  selects(path: Path): boolean {
    return this.#match(0, path, 0, 'exact');
  }

  /** True for the selected paths and everything under them. */
  covers(path: Path): boolean {
    return this.#match(0, path, 0, 'or-below');
  }

  /** True for the selected paths and everything above them. */
  leadsThrough(path: Path): boolean {
    return this.#match(0, path, 0, 'or-above');
  }

  #match(tokenAt: number, path: Path, segmentAt: number, reach: 'exact' | 'or-below' | 'or-above'): boolean {
    const [token, segment] = [this.#tokens[tokenAt], path[segmentAt]];
    if (token === undefined) return reach === 'or-below' || segment === undefined;
    if (token === 'anything' && this.#match(tokenAt + 1, path, segmentAt, reach)) return true;
    if (segment === undefined) return reach === 'or-above';
    const wantsField = token === 'any-field' || (typeof token === 'object' && 'field' in token);
    if (token === 'anything' || (wantsField && 'item' in segment && !segment.isBesideFields)) {
      return this.#match(tokenAt, path, segmentAt + 1, reach);
    }
    return fits(token, segment) && this.#match(tokenAt + 1, path, segmentAt + 1, reach);
  }
}

/** Gives what the bracket before `start` holds. A key that is itself a list has brackets of its own. */
function bracketed(source: string, start: number): string | undefined {
  IN_BRACKETS.lastIndex = start;
  for (let depth = 1, part = IN_BRACKETS.exec(source); part; part = IN_BRACKETS.exec(source)) {
    depth += Number(part[0] === '[') - Number(part[0] === ']');
    if (depth === 0) return source.slice(start, part.index);
  }
  return undefined;
}

function nextToken(source: string): Token | undefined {
  const [, quoted, bracket, name] = TOKEN.exec(source) ?? [];
  if (bracket) {
    const item = bracketed(source, TOKEN.lastIndex);
    if (item === undefined) return undefined;
    TOKEN.lastIndex += item.length + 1;
    return item === '' || item === '*' ? 'any-item' : { item: visible(item) };
  }
  if (name === '*') return 'any-field';
  if (name !== undefined) return name === '**' ? 'anything' : { field: name };
  try {
    return { field: String(JSON.parse(quoted ?? '')) };
  } catch {
    return undefined;
  }
}

function fits(token: Exclude<Token, 'anything'>, segment: Segment): boolean {
  if (token === 'any-field') return 'field' in segment;
  if (token === 'any-item') return 'item' in segment;
  if ('field' in token) return 'field' in segment && segment.field === token.field;
  return 'item' in segment && (segment === SOME_ITEM || visible(segment.item) === token.item);
}
