// What a server printed as it died.
import { logOf, plainLine } from '../store/log.ts';
import type { Exit } from '../store/note.ts';
import { gistOf, type Panic, panicsIn } from '../store/panics.ts';
import type { Tape } from '../store/tape.ts';

export interface LastWords {
  text: string;
  /** It printed the like on earlier steps, and lived. */
  isRoutine: boolean;
  /** The gists of the lines before it on its step, latest first, back to a routine one. A farewell may follow an error. */
  before: string[];
}

interface Death {
  tape: Tape;
  exit: Exit | undefined;
  step: number;
  stderr: string[];
}

/** These leave no time for a word, and no panic ends a process with one. */
const SUDDEN = { signals: ['SIGSEGV', 'SIGBUS', 'SIGKILL', 'SIGFPE'], shellCodes: [135, 136, 137, 139] };
const WORDS_LENGTH_MAX = 300;
const LINES_MAX = 20;

const isSudden = (exit: Exit | undefined): boolean =>
  SUDDEN.signals.includes(exit?.signal ?? '') || SUDDEN.shellCodes.includes(exit?.code ?? 0);

/** The first and the last step on which each place panicked. */
export async function panicSteps(tape: Tape): Promise<Map<string, { first: number; last: number }>> {
  const steps = new Map<string, { first: number; last: number }>();
  for await (const { step, text } of logOf(tape))
    for (const { place } of panicsIn(text.replace(/:?\s*$/, '')))
      steps.set(place, { first: steps.get(place)?.first ?? step, last: step });
  return steps;
}

/** One that was caught, or ended only a thread on an earlier step, is not it. */
export async function fatalPanicIn({ tape, exit, step, stderr }: Death): Promise<Panic | undefined> {
  if (isSudden(exit)) return undefined;
  const steps = await panicSteps(tape);
  // What is printed after a snapshot still has that snapshot's step.
  return panicsIn(stderr.join('\n')).find(({ place }) => (steps.get(place)?.last ?? step) >= step - 1);
}

/** Its last line on stderr, or else on stdout, if that came as it died. */
export async function lastWordsIn({ tape, exit, step, stderr }: Death): Promise<LastWords | undefined> {
  if (isSudden(exit)) return undefined;
  const wordsOf = (text: string): string => plainLine(text).replaceAll('\t', '  ').slice(0, WORDS_LENGTH_MAX).trim();
  let lines: { text: string; step: number }[] = [];
  for await (const line of logOf(tape, Math.max(0, step - 1))) {
    const text = wordsOf(line.text);
    if (text === '' || text.startsWith('LISTENING:') || (lines[0] && lines[0].text === stderr.at(-1)?.trim())) continue;
    lines = [{ text, step: line.step }, ...lines.filter((other) => other.step === line.step)].slice(0, LINES_MAX);
  }
  if (!lines[0]) return undefined;
  const gists = lines.map(({ text }) => gistOf(text));
  let newLines = gists.length;
  for await (const line of logOf(tape, 0, step - 2)) {
    const index = gists.indexOf(gistOf(wordsOf(line.text)));
    if (index >= 0) newLines = Math.min(newLines, index);
    if (newLines === 0) break;
  }
  return { text: lines[0].text, isRoutine: newLines === 0, before: gists.slice(1, newLines) };
}
