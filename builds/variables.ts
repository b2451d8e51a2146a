// What a tape keeps of an environment variable: enough to tell that it differs, and its value only if that is harmless.
import { hash } from 'node:crypto';
import { isCredential, masked } from '../base/secrets.ts';
import type { VariableNote } from '../store/note.ts';

/** sr-tape and cargo set these, or they only say where files are, which a tape names from their roots. */
const NOT_NOTED = /^(SR_|LD_|CARGO($|_)|RUSTUP_|XDG_\w+_HOME$|(HOME|TMPDIR|PWD)$)/;
const SETTING = { name: /^(RUST_(LOG|BACKTRACE|MIN_STACK)|LANG|LC_\w+|TZ)$/, value: /^[\w.,:=+/ -]{0,200}$/ };
const PLAIN_VALUE = /^(-?\d{1,5}(\.\d{1,3})?|true|false|on|off|yes|no|)$/i;

/** Also asked of a tape's value before an experiment sets it. */
export function isHarmless(name: string, value: string): boolean {
  const isSetting = SETTING.name.test(name) && SETTING.value.test(value);
  return !isCredential(name) && !NOT_NOTED.test(name) && (isSetting || PLAIN_VALUE.test(value));
}

export function noteOnVariable(name: string, value: string | null): VariableNote | undefined {
  if (NOT_NOTED.test(name)) return undefined;
  if (value === null || isHarmless(name, value)) return { name, value, digest: null };
  // So short a digest fits too many values to give one away.
  const digest = hash('sha256', `${name}=${masked(value)}`).slice(0, 4);
  return { name, value: null, digest: isCredential(name) ? 'secret' : digest };
}
