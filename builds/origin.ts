import { splitWords } from '../base/shell.ts';
import { printable } from '../base/wording.ts';
import type { Config } from '../config/schema.ts';
import { maskedOrigin, type ServerOrigin, startFlagsIn } from '../store/metadata.ts';
import type { Build, ProcessBuild } from './build.ts';

/** The arguments that can change what a server simulates. Nothing where they are unknown. */
export function startOf({ command, args }: ServerOrigin): string[] | undefined {
  if (args === null) return undefined;
  const words = [...startFlagsIn(command ?? '').flatMap(splitWords), ...args].flatMap((word) =>
    word.split(/(?<=^--[\w-]+)=/),
  );
  return words.filter((word, index) => word !== '--' && word !== '--port' && words[index - 1] !== '--port');
}

/** A tape has its secrets masked, so they are left out of every comparison. */
export function startsAlike(left: ServerOrigin, right: ServerOrigin): boolean {
  const [first, second] = [startOf(maskedOrigin(left)), startOf(maskedOrigin(right))];
  const flagsOf = (words: string[]): string =>
    words
      .join('\0')
      .split(/(?:^|\0)(?=--)/)
      .sort()
      .join('\n');
  return first !== undefined && second !== undefined && flagsOf(first) === flagsOf(second);
}

/** As far as its files and its command line show, wherever those files are. */
export function isRecordedBuild(build: Build, recorded: ServerOrigin): boolean {
  const { binaryHash } = build.origin;
  const isKnown = build.kind === 'process' && !build.isWrapped && binaryHash !== null;
  const wordsOf = (origin: ServerOrigin): string => {
    const [, ...words] = splitWords(maskedOrigin(origin).command ?? '');
    return words.map((word) => word.replace(/^[^-].*[/\\]/, '')).join(' ');
  };
  return (
    isKnown &&
    binaryHash === recorded.binaryHash &&
    wordsOf(build.origin) === wordsOf(recorded) &&
    startsAlike(build.origin, recorded)
  );
}

const PLAIN_ARGS = /^( --test-mode| --seed \d+)*$/;

/** The build, started as the recorded server was. A tape is not trusted, so its arguments must be plain or in the config. */
export function startedAsRecorded(build: Build, recorded: ServerOrigin | undefined, { builds = {} }: Config): Build {
  const start = recorded && startOf(recorded);
  if (!recorded || !start || build.kind !== 'process' || build.hasOwnArgs || startsAlike(recorded, build.origin))
    return build;
  const inConfig = Object.values(builds)
    .map(({ command, args = null }) => ({ ...recorded, command, args }))
    .find((origin) => startsAlike(recorded, origin));
  if (!inConfig && !PLAIN_ARGS.test(start.map((word) => ` ${/\s/.test(word) ? '?' : word}`).join(''))) return build;
  // The config has the secrets that the tape lacks.
  return startedWith(build, [...((inConfig && startOf(inConfig)) ?? start), '--port', '0']);
}

export function startedWith(build: ProcessBuild, args: string[]): ProcessBuild {
  const { given, ...command } = build.withArgs(args);
  return {
    ...build,
    hasOwnArgs: true,
    command: { ...build.command, ...command },
    origin: { ...build.origin, args: given },
  };
}

/** What to give --server-args to start a server as this one was. */
export function serverArgsFor(origin: ServerOrigin): string | undefined {
  const words = startOf(maskedOrigin(origin))?.map((word) => (/\s/.test(word) ? `"${word}"` : word));
  return words && [...words, '--port', '0'].join(' ');
}

/** What to try if a server was not started as the recorded one was. Nothing if it was. */
export function adviceOnStart(recorded: ServerOrigin, origin: ServerOrigin): string | undefined {
  if (startsAlike(recorded, origin)) return undefined;
  const recordedArgs = serverArgsFor(recorded);
  const flag = `--server-args "${printable(recordedArgs ?? '--port 0').replaceAll('"', "'")}"`;
  if (startOf(origin) === undefined)
    return `How the server at ${origin.build} was started is unknown${recordedArgs ? `; the recorded one had ${flag}` : ''}.`;
  return recordedArgs === undefined
    ? `How the recorded server was started is unknown. If that was not in test mode, try ${flag}.`
    : `The recorded server was started another way. Try ${flag}.`;
}
