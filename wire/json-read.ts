import { SrTapeError } from '../base/error.ts';
import { printable } from '../base/wording.ts';
import { JSON_TAGS } from './json-write.ts';
import { DEFAULT_LIMITS } from './limits.ts';
import { BadText, type Entry, Ext, Float, I64_MIN, narrowInteger, U64_MAX, type Value, WireMap } from './value.ts';

/** `line` and `column` count from 1 within the text that was parsed. */
export class JsonError extends SrTapeError {
  readonly line: number;
  readonly column: number;

  constructor(message: string, line: number, column: number) {
    super('bad-json', message);
    this.line = line;
    this.column = column;
  }
}

/** Every JSON value in `text`, exactly: `JSON.parse` would lose digits, key order and the point in `18.0`. */
export function* parseJsonValues(text: string, depthMax: number = DEFAULT_LIMITS.depthMax): Generator<Value> {
  const parser = new Parser(text, depthMax);
  while (parser.hasMore()) yield parser.value(0);
}

// \s takes in the no-break spaces that pasted text carries, and the BOMs left where files were joined.
const SPACE = /\s*/y;
const NUMBER = /-?(?:0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?(?![\w.])/y;
const WORD = /(?:true|false|null)\b/y;

const HINTS: [RegExp, string][] = [
  [/^[“”„‘’]/, 'JSON needs straight double quotes'],
  [/^'/, 'JSON needs double quotes'],
  [/^(\/\/|\/\*|#)/, 'JSON has no comments'],
  [/^[\]}]/, 'is there a comma too many?'],
];

class Parser {
  readonly #text: string;
  readonly #depthMax: number;
  #at = 0;

  constructor(text: string, depthMax: number) {
    this.#text = text;
    this.#depthMax = depthMax;
  }

  hasMore(): boolean {
    this.#match(SPACE);
    return this.#at < this.#text.length;
  }

  value(depth: number): Value {
    if (depth > this.#depthMax) this.#fail(`values are nested more than ${this.#depthMax} deep (limits.depthMax)`);
    if (this.#accept('[')) return this.#sequence(']', () => this.value(depth + 1));
    if (this.#accept('{')) return this.#object(depth);
    if (this.#text[this.#at] === '"') return this.#string();
    const word = this.#match(WORD)?.[0];
    if (word) return word === 'null' ? null : word === 'true';
    const number = this.#match(NUMBER);
    return number ? this.#number(number) : this.#expected('a value');
  }

  #number([digits, fraction, exponent]: RegExpExecArray): Value {
    if (!fraction && !exponent && digits !== '-0' && digits.length <= 21) {
      const integer = BigInt(digits);
      if (integer >= I64_MIN && integer <= U64_MAX) return narrowInteger(integer);
    }
    const float = Number(digits);
    return Number.isFinite(float) ? new Float(float, 64) : this.#fail('this number is too large for a float');
  }

  #object(depth: number): Value {
    const keys = new Set<string>();
    const entries = this.#sequence('}', (): Entry => {
      this.#match(SPACE);
      if (this.#text[this.#at] !== '"') this.#expected('a key in double quotes');
      const key = this.#string();
      if (keys.has(key)) this.#fail(`the key "${printable(key)}" appears twice`);
      keys.add(key);
      if (!this.#accept(':')) this.#expected('":"');
      return [key, this.value(depth + 1)];
    });
    const [tag, body] = entries[0] ?? [null, null];
    if (entries.length !== 1 || typeof tag !== 'string' || !JSON_TAGS.has(tag)) return new WireMap(entries);
    return untag(tag, body) ?? this.#fail(`this is not a valid ${tag} value`);
  }

  #sequence<Item>(close: string, readItem: () => Item): Item[] {
    const items: Item[] = [];
    if (this.#accept(close)) return items;
    do items.push(readItem());
    while (this.#accept(','));
    if (!this.#accept(close)) this.#expected(`"," or "${close}"`, false);
    return items;
  }

  #string(): string {
    let end = this.#at + 1;
    while (end < this.#text.length && this.#text[end] !== '"') end += this.#text[end] === '\\' ? 2 : 1;
    if (end >= this.#text.length) this.#fail('this string is never closed');
    let text: string;
    try {
      text = JSON.parse(this.#text.slice(this.#at, end + 1));
    } catch {
      this.#fail('this string has a line break, a control character or a bad escape');
    }
    if (/\p{Cs}/u.test(text)) this.#fail('this string has half of a surrogate pair');
    this.#at = end + 1;
    return text;
  }

  #accept(character: string): boolean {
    this.#match(SPACE);
    if (this.#text[this.#at] !== character) return false;
    this.#at++;
    return true;
  }

  #match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.#text);
    if (match) this.#at = pattern.lastIndex;
    return match;
  }

  #expected(what: string, withHint = true): never {
    const ahead = this.#text.slice(this.#at, this.#at + 12).split('\n')[0];
    if (!ahead) this.#fail(`expected ${what}, but the text ends`);
    const hint = withHint && HINTS.find(([pattern]) => pattern.test(ahead))?.[1];
    this.#fail(`expected ${what} at ${printable(ahead)}${hint ? ` (${hint})` : ''}`);
  }

  #fail(message: string): never {
    const lines = this.#text.slice(0, this.#at).split('\n');
    throw new JsonError(message, lines.length, (lines.at(-1)?.length ?? 0) + 1);
  }
}

function untag(tag: string, body: Value): Value | undefined {
  if (tag === '$float') {
    return body === 'NaN' || body === 'Infinity' || body === '-Infinity' ? new Float(Number(body), 64) : undefined;
  }
  if (tag === '$map') {
    const isEntry = (item: Value): item is Entry => Array.isArray(item) && item.length === 2;
    return Array.isArray(body) && body.every(isEntry) ? new WireMap(body) : undefined;
  }
  if (tag === '$ext') {
    const [type, hex] = Array.isArray(body) && body.length === 2 ? body : [];
    const bytes = fromHex(hex);
    return bytes && typeof type === 'number' && type >= -128 && type < 128 ? new Ext(type, bytes) : undefined;
  }
  const bytes = fromHex(body);
  return bytes && tag === '$text' ? new BadText(bytes) : bytes;
}

function fromHex(text: Value | undefined): Buffer | undefined {
  const valid = typeof text === 'string' && text.length % 2 === 0 && !/[^0-9a-f]/i.test(text);
  return valid ? Buffer.from(text, 'hex') : undefined;
}
