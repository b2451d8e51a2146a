import { randomInt } from 'node:crypto';
import { availableParallelism } from 'node:os';
import type { Command } from 'commander';
import type { Finding } from '../../search/hunt/findings.ts';
import { hunt } from '../../search/hunt/hunt.ts';
import type { HuntOptions } from '../../search/hunt/options.ts';
import { commandFor, commandsFor, formatHunt } from '../../search/hunt/report.ts';
import { writeSummaryPage } from '../../viewer/files.ts';
import { huntPage } from '../../viewer/hunt.ts';
import { actUntilInterrupted } from '../action.ts';
import { EXIT, exitIfSaved } from '../exit.ts';
import { keepHeapSmall } from '../memory.ts';
import {
  BUILD_HELP,
  duration,
  exclusive,
  WORLD_HELP,
  wholeNumber,
  withCommon,
  withComparison,
  withNetwork,
  withPace,
} from '../options.ts';

const DEFAULT_MS = 60_000;

type Flags = Omit<HuntOptions, 'seed' | 'jobs'> & { seed?: number; jobs?: number };

export function define(command: Command): void {
  command
    .argument('[tape...]', 'tapes or .jsonl files to start from, and to take actions from')
    .requiredOption('--against <build>', BUILD_HELP)
    .option('--good <build>', 'also look for differences from this build')
    .addOption(
      exclusive('--for <time>', 'the whole time, with shrinking and without builds (default: 1m)', 'steps').argParser(
        duration,
      ),
    )
    .option('--steps <n>', 'explore for this many updates of the build', wholeNumber(4))
    .option('--seed <n>', 'with the same --steps and --jobs, repeats a hunt (default: a new one)', wholeNumber(0))
    .option('--jobs <n>', 'how many servers at a time (default: the number of cores)', wholeNumber(1))
    .option('--world', WORLD_HELP)
    .option('--no-world', 'make no traced build, and go by the snapshots alone')
    .option('--first', 'stop at the first finding')
    .option('--out <dir>', 'the folder for findings', 'findings')
    .option('--keep <dir>', "write scripts that reach a branch's untested lines, or else the few that reach the most")
    .option('--html <file>', 'also write a map of where it went, with its findings, as one offline page')
    .option('--vary-seed', 'start the server with another --seed in each round, for generated maps')
    .option('--random', 'press keys at random, as a yardstick');
  withCommon(
    withComparison(withNetwork(withPace(command), 'try only this one of the two')),
    'hunt --against gauntlet:teleport-crash --first',
    'hunt tests/tapes/*.srtape --against current --good main --for 10m',
  );
  actUntilInterrupted(command, async ({ project, show }, tapes: string[], flags: Flags) => {
    keepHeapSmall();
    const { seed = randomInt(1_000_000), jobs = availableParallelism() } = flags;
    const limit = flags.steps === undefined ? { for: flags.for ?? DEFAULT_MS } : {};
    const [result, setting] = await hunt(project, tapes, { ...flags, ...limit, seed, jobs });
    const replayCommand = (finding: Finding): string => commandFor(finding, flags, project.command);
    const unsaved: string[] = [];
    if (flags.html !== undefined) {
      const page = huntPage(result, setting, project.profile, replayCommand);
      unsaved.push(...(await writeSummaryPage(flags.html, { hunt: page }, project.reporter.warn)));
    }
    show({ ...result, unsaved }, () => formatHunt(result, (finding) => commandsFor(finding, flags, project.command)));
    if (result.interrupted) return EXIT.interrupted;
    if (result.findings.length > 0) return EXIT.differs;
    return result.unconfirmed.length > 0 || result.goodFailure ? EXIT.cannotTell : exitIfSaved(unsaved);
  });
}
