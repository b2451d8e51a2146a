// What a server's log says of inputs that it could not decode. The words are serde's and rmp-serde's own.
import { stripVTControlCharacters } from 'node:util';
import { logOf } from '../../store/log.ts';
import type { Tape } from '../../store/tape.ts';

const REJECTION =
  /unknown (variant|field) `|missing field `|invalid (type:|value:|length \d)|wrong msgpack marker|array had incorrect length|(Type|Length)Mismatch\(|^Dropped a batch: /;
const STEPS_KEPT_MAX = 10_000;

/** The first such line of each step. */
export async function rejectionsIn(tape: Tape): Promise<Map<number, string>> {
  const lines = new Map<number, string>();
  for await (const { step, text } of logOf(tape)) {
    if (!lines.has(step) && REJECTION.test(text)) lines.set(step, stripVTControlCharacters(text).trim().slice(0, 2000));
    if (lines.size >= STEPS_KEPT_MAX) break;
  }
  return lines;
}

/** From "unknown variant `a`, expected one of `b`, `c`". */
export function unknownVariantIn(line: string): { name: string; known: string[] } | undefined {
  const [name, ...known] = Array.from(
    /unknown variant .*/.exec(line)?.[0].matchAll(/`(\w+)`/g) ?? [],
    ([, word]) => word ?? '',
  );
  return name === undefined ? undefined : { name, known };
}
