// The Rust panics in a server's log.
import { stripVTControlCharacters } from 'node:util';

export interface Panic {
  /** As `file:line`. */
  place: string;
  message: string;
}

/** A place's first panic. */
export interface LoggedPanic extends Panic {
  step: number;
}

/** The `log-panics` crate puts the message first, in quotes. A hook may print the place with `{:?}`. */
const PLACE =
  /(thread '.*)?panicked at (?:'(.*)': )?(?:.{0,5}Location \{ file: \\?")?(.+?)(?::|\\?", line: | line )(\d+)/;
/** A logger may put it on the same line, or in a JSON string. */
const MESSAGE = /(?::\d+)?(?::(?:\r?\n| )(.*)|:\\n((?:[^"\\\n]|\\.)*).*|[^\w\n].*)?\r?$/;
const PANIC = new RegExp(PLACE.source + MESSAGE.source, 'gm');
/** Without Rust's own "thread", only this tells a panic from a story whose logger adds its caller. */
const SOURCE_FILE = /^[^\s"',(=]+\.rs$/;
const MESSAGE_LENGTH_MAX = 300;

export function panicsIn(text: string): Panic[] {
  return [...stripVTControlCharacters(text.replaceAll('\\u001b', '\x1b')).matchAll(PANIC)]
    .filter(([, thread, , file = '']) => thread !== undefined || SOURCE_FILE.test(file))
    .map(([, , quoted = '', file, line, plain, escaped]) => ({
      place: `${file}:${line}`,
      message: (plain ?? escaped ?? quoted).slice(0, MESSAGE_LENGTH_MAX),
    }));
}

export function fileOf({ place }: Panic): string {
  return place.replace(/:\d+$/, '');
}

/** A message with its numbers masked, since those change from run to run. A list of them counts as one. */
export function gistOf(message: string): string {
  return message.replace(/-?\w*\d[\w.]*/g, '#').replace(/#(, #)+/g, '#');
}

/** Lines move from build to build. A tape without its log has no messages. */
export function isSamePanic(known: Panic, seen: Panic): boolean {
  const nameOf = (panic: Panic): string | undefined =>
    fileOf(panic)
      .split(/[/\\]src[/\\]/)
      .at(-1);
  return nameOf(known) === nameOf(seen) && (known.message === '' || gistOf(known.message) === gistOf(seen.message));
}

/** Each known panic stands for one place only: its own, or else that of the one nearest in time. */
export function panicsBeyond(known: LoggedPanic[], seen: LoggedPanic[]): LoggedPanic[] {
  const isKept = (old: Panic, panic: Panic): boolean => old.place === panic.place && isSamePanic(old, panic);
  let rest = seen.filter((panic) => !known.some((old) => isKept(old, panic)));
  for (const old of known.filter((one) => !seen.some((panic) => isKept(one, panic)))) {
    const distance = ({ step }: LoggedPanic): number => Math.abs(step - old.step);
    const [moved] = rest
      .filter((panic) => isSamePanic(old, panic))
      .sort((one, other) => distance(one) - distance(other));
    rest = rest.filter((panic) => panic.place !== moved?.place || !isSamePanic(old, panic));
  }
  return rest;
}
