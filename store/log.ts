import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import { logMasker } from '../base/secrets.ts';
import { printable } from '../base/wording.ts';
import { PanicScanner } from './panic-scanner.ts';
import type { LoggedPanic } from './panics.ts';
import type { Tape } from './tape.ts';

export interface LogLine {
  step: number;
  /** With its line end, if the server printed one. */
  text: string;
}

/** The server's log, a line at a time. A line has the step on which it was finished. */
export async function* logOf(tape: Tape, firstStep = 0, lastStep = Number.POSITIVE_INFINITY): AsyncGenerator<LogLine> {
  const [decoder, masked] = [new StringDecoder(), logMasker()];
  let unfinished: LogLine = { step: 0, text: '' };
  for await (const { kind, step, data } of tape.events(firstStep)) {
    if (kind === 'snapshot' && step > lastStep + 1) break;
    if (kind !== 'log' || step < firstStep || step > lastStep) continue;
    const lines = (unfinished.text + decoder.write(data)).split(/(?<=\n)/);
    unfinished = { step, text: lines.at(-1)?.endsWith('\n') ? '' : (lines.pop() ?? '') };
    for (const text of lines) yield { step, text: masked(text) };
  }
  if (unfinished.text !== '') yield { ...unfinished, text: masked(unfinished.text) };
}

/** A tape that began before format 4 has its panics in its log alone. */
export async function panicsOf(tape: Tape): Promise<LoggedPanic[]> {
  const panics = [...(tape.summary.panics ?? [])];
  if (tape.summary.startStateSteps) return panics;
  const scanner = new PanicScanner((panic) => panics.some(({ place }) => place === panic.place) || panics.push(panic));
  for await (const { step, text } of logOf(tape)) scanner.add(text, step);
  scanner.end();
  return panics;
}

/** Without colours or its line end, and safe to print. */
export function plainLine(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r?\n$/, '')
    .replace(/[^\t]+/g, printable);
}

export function formatLogLine({ step, text }: LogLine, { steps }: Tape): string {
  return `${String(step).padStart(String(steps).length)} | ${plainLine(text)}\n`;
}
