import { printable } from '../base/wording.ts';
import { shortestFloat32 } from './decimal.ts';
import { BadText, Ext, Float, toHex, type Value, WireMap } from './value.ts';

export interface JsonStyle {
  /** Two-space indentation in place of one line. */
  pretty?: boolean;
  sortKeys?: boolean;
  /** Prints a float32 with the digits of its float64, so that a reader who knows no widths gets the same number. */
  widenFloats?: boolean;
}

/** A one-entry object with one of these keys stands for a value that JSON has no form for. */
export const JSON_TAGS: ReadonlySet<string> = new Set(['$bin', '$ext', '$float', '$map', '$text']);

/** Exact JSON for wire values, and for plain objects that hold them. Integers keep every digit. */
export function formatJson(value: unknown, style: JsonStyle = {}): string {
  return format(value, style, '\n');
}

function format(value: unknown, style: JsonStyle, indent: string): string {
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'string') return quote(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null';
  const inner = `${indent}  `;
  const wrap = (open: string, items: string[], close: string): string =>
    style.pretty && items.length > 0
      ? `${open}${inner}${items.join(`,${inner}`)}${indent}${close}`
      : `${open}${items.join(',')}${close}`;
  if (value instanceof Float && Number.isFinite(value.value)) return formatFloat(value, style.widenFloats);
  if (Array.isArray(value)) {
    const items = value.map((item) => format(item, style, inner));
    return wrap('[', items, ']');
  }
  const entries = entriesOf(value);
  if (style.sortKeys) entries.sort(([left], [right]) => Buffer.compare(Buffer.from(left), Buffer.from(right)));
  const members = entries.map(([key, item]) => `${quote(key)}:${style.pretty ? ' ' : ''}${format(item, style, inner)}`);
  return wrap('{', members, '}');
}

function entriesOf(value: object): [string, unknown][] {
  if (value instanceof Float) return [['$float', String(value.value)]];
  if (value instanceof Uint8Array) return [['$bin', toHex(value)]];
  if (value instanceof BadText) return [['$text', toHex(value.bytes)]];
  if (value instanceof Ext) return [['$ext', [value.type, toHex(value.bytes)]]];
  if (!(value instanceof WireMap)) return Object.entries(value).filter(([, item]) => item !== undefined);
  const named = value.entries.flatMap(([key, item]): [string, unknown][] =>
    typeof key === 'string' ? [[key, item]] : [],
  );
  const keysFit = new Set(named.map(([key]) => key)).size === value.entries.length;
  const looksTagged = named.length === 1 && named.every(([key]) => JSON_TAGS.has(key));
  return keysFit && !looksTagged ? named : [['$map', value.entries]];
}

/** The shortest digits that read back as the same float, always with a point or an exponent. */
function formatFloat({ value, bits }: Float, widen = false): string {
  if (Object.is(value, -0)) return '-0.0';
  const digits = String(bits === 32 && !widen ? shortestFloat32(value) : value);
  return /[.e]/.test(digits) ? digits : `${digits}.0`;
}

function quote(text: string): string {
  return printable(JSON.stringify(text));
}

export function formatGolden(snapshot: Value): string {
  return `${formatJson(snapshot, { pretty: true, sortKeys: true })}\n`;
}
