// Masks credentials in command lines and logs. A value that is known from one place is masked in every other.
import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { splitWords } from './shell.ts';

export const MASK = '***';

const KEYS = '(?:api|secret|private|access|auth|licen[cs]e|signing|session|encryption)[-_]?key';
const WORDS = `token|secret|passw(?:or)?d|passphrase|credentials?|authorization|${KEYS}`;
/** In a log, `key` or `pass` alone is too often something else. In the name of a flag or a variable it is not. */
const CREDENTIAL = new RegExp(`(?:${WORDS})(?![a-z])|(?:^|[-_])(?:key|pass|pw|auth|dsn|cookie)$|[-_]pwd$`, 'i');
const ABOUT_A_CREDENTIAL = /[-_](file|path|dir|url|ttl|count|name|id)$/i;
const NO_SECRET = /^(true|false|yes|no|on|off|none|auto|\d{1,5}|\*+)$/i;

const COLOURS = '(?:\\x1b\\[[\\d;]*m)*';
const VALUE = `(?:(?:Bearer|Basic|token) )?(?!Some\\()(?:\\\\?"[^"\\n]*"|'[^'\\n]*'|[^\\s"',;&\\x1b]+)`;
const NAMED_VALUE = new RegExp(
  `((?:${WORDS})(?<!::\\w{1,64})\\\\?["']?${COLOURS}(?: ?=|:(?!:))${COLOURS} ?(?:Some\\(\\s*)?|--[\\w-]{0,32}(?:${WORDS})(?: |", ?)(?!"?--))${VALUE}`,
  'gi',
);
/** A password in base64 can have a slash. After digits alone, that begins a path, and they are a port. */
const URL_PASSWORD = /(:\/\/[^\s:/@[]*:|:\/\/(?=\w{20}))([^\s/]+|(?<=:)(?!\d+\/)[^\s"'@]{1,256})(?=@)/g;
const MAY_HAVE_ONE = new RegExp(`${WORDS}|://`, 'i');
const OPEN_OPTION = new RegExp(`(?:${WORDS}): Some\\(\\s*$`, 'i');
/** A game has tokens and secrets of its own, so in a save those words alone do not count. */
const SECRET_SETTING = new RegExp(
  `(?:passw(?:or)?d|passphrase|${KEYS}|(?:api|auth|access|refresh|session|steam|client|bot)[-_]?(?:token|secret))["']? *[=:] *["']?[^\\s"']{4}|PRIVATE KEY-----`,
  'i',
);
const SECRET_FILE = new RegExp(`(?:^|[-_.])(?:${WORDS}|auth)s?(?:$|\\.(?!sav))|\\.(?:env|pem|key|p12)$`, 'i');

/** A shorter value is masked only where it is a word of its own. */
const LONG_VALUE = 8;

const known = new Set<string>();
let knownPattern: RegExp | undefined;

export function isCredential(name: string): boolean {
  return CREDENTIAL.test(name) && !ABOUT_A_CREDENTIAL.test(name);
}

function learn(value: string): void {
  if (value === '' || known.has(value) || NO_SECRET.test(value) || (isAbsolute(value) && existsSync(value))) return;
  // A log is masked as Latin-1, which keeps its bytes.
  for (const form of [value, ...value.split('\n').filter(({ length }) => length >= LONG_VALUE)])
    known.add(form).add(Buffer.from(form).toString('latin1'));
  const patterns = [...known]
    .sort((left, right) => right.length - left.length)
    .map((text) => {
      const escaped = text.replace(/[^\w\x80-\uffff]/g, '\\$&');
      return text.length >= LONG_VALUE ? escaped : `(?<=^|[^\\w./-]|\\x1b\\[[\\d;]*m)${escaped}(?![\\w/-]|\\.\\w)`;
    });
  knownPattern = new RegExp(patterns.join('|'), 'g');
}

function learnPasswords(text: string): void {
  for (const [, , password = ''] of text.matchAll(URL_PASSWORD)) learn(password);
}

export function learnVariables(variables: Record<string, string | undefined>): void {
  for (const [name, value = ''] of Object.entries(variables)) {
    if (isCredential(name)) learn(value);
    learnPasswords(value);
  }
}

/** For a game's state, in which a word like `secret` is the game's own. */
export function maskedValues(text: string): string {
  const rest = knownPattern ? text.replace(knownPattern, MASK) : text;
  return rest.includes('://') ? rest.replace(URL_PASSWORD, `$1${MASK}`) : rest;
}

export function masked(text: string): string {
  const rest = knownPattern ? text.replace(knownPattern, MASK) : text;
  if (!MAY_HAVE_ONE.test(rest)) return rest;
  const quotes = (whole: string, name: string): string =>
    whole.endsWith('"') ? `${name}"${MASK}"` : whole.endsWith("'") ? `${name}'${MASK}'` : name + MASK;
  return rest.replace(URL_PASSWORD, `$1${MASK}`).replace(NAMED_VALUE, quotes);
}

/** Masks a log that comes in pieces. Rust prints an option's value on a line of its own, which may be in the next one. */
export function logMasker(): (piece: string) => string {
  let isOpen = false;
  return (piece) => {
    const safe = masked(isOpen ? piece.replace(/"[^\n]*"/, `"${MASK}"`) : piece);
    isOpen = OPEN_OPTION.test(piece.slice(-80));
    return safe;
  };
}

/** The same for bytes. It gives the same buffer, if that has no secret. */
export function logBytesMasker(): (piece: Buffer) => Buffer {
  const mask = logMasker();
  return (piece) => {
    const text = piece.toString('latin1');
    const safe = mask(text);
    return safe === text ? piece : Buffer.from(safe, 'latin1');
  };
}

/** For a file that cannot be masked, such as a save. */
export function hasSecret(name: string, bytes: Buffer): boolean {
  const text = bytes.toString('latin1');
  const hasKnown = [...known].some((value) => value.length >= LONG_VALUE && text.includes(value));
  return hasKnown || SECRET_FILE.test(name) || SECRET_SETTING.test(text) || text.search(URL_PASSWORD) >= 0;
}

/** The part of a word that is the value of a credential, if any. */
function valueIn(word: string, before = ''): string {
  if (/^-[\w-]+$/.test(before) && isCredential(before) && !word.startsWith('--')) return word;
  const [, name = '', value = ''] = /^([\w.-]+)=(.*)$/s.exec(word) ?? [];
  return isCredential(name) ? value : '';
}

/** It also learns the values that it finds, so that a log which repeats one is masked too. */
export function maskedWords(words: string[]): string[] {
  const values = words.map((word, index) => valueIn(word, words[index - 1]));
  for (const value of values) learn(value);
  for (const word of words) learnPasswords(word);
  return words.map((word, index) => {
    const { length } = values[index] as string;
    return length > 0 ? word.slice(0, -length) + MASK : maskedLine(word);
  });
}

/** For a command line, or one word that may hold several. */
export function maskedLine(line: string): string {
  const words = splitWords(line);
  if (words.length > 1) maskedWords(words);
  return masked(line).replace(/((?:^|\s)(-[\w-]+)(?:=|\s+)|(?:^|\s)(\w+)=)(\d+)(?=\s|$)/g, (all, lead, flag, name) =>
    isCredential(flag ?? name) ? lead + MASK : all,
  );
}
