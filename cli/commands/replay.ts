import { basename } from 'node:path';
import type { Command } from 'commander';
import type { ReplayOptions } from '../../replayer/options.ts';
import { replayTape } from '../../verdict/replay.ts';
import { formatVerdict } from '../../verdict/report.ts';
import type { ReplayResult } from '../../verdict/result.ts';
import { writePage } from '../../viewer/html.ts';
import { actUntilInterrupted, type CommonFlags, type Context } from '../action.ts';
import { EXIT, exitCodeOf } from '../exit.ts';
import {
  BUILD_HELP,
  INVARIANTS_HELP,
  sameFlags,
  TAPE_HELP,
  wholeNumber,
  withCommon,
  withPace,
  withRules,
} from '../options.ts';

const SHRUNK_NAME = 'small.jsonl';

export function define(command: Command): void {
  command
    .argument('<tape>', `${TAPE_HELP}, or a .jsonl file of inputs`)
    .requiredOption('--against <build>', BUILD_HELP)
    .option('--good <build>', "compare with this build's run, in place of the recording")
    .option('--runs <n>', 'run n times, to see whether the build agrees with itself', wholeNumber(1))
    .option('--first', 'stop at the first divergence')
    .option('--invariants', INVARIANTS_HELP)
    .option('--name <name>', 'keep the run under this name, even if it is identical')
    .option('--html <file>', 'also write the viewer, around the divergence, as one offline file')
    .option('--git-bisect', 'for "git bisect run": exit with 125, and not 2, when it cannot tell');
  withCommon(withRules(withPace(command)), 'replay latest --against target/debug/server');
  actUntilInterrupted(command, async (context, tape: string, flags: ReplayOptions & CommonFlags) => {
    const { project, show, style } = context;
    const result = await replayTape(project, tape, flags, writePage);
    // The run may have taken the tape's name.
    const source = flags.name === tape && flags.good === undefined ? result.expected : tape;
    show(result, () =>
      formatVerdict(
        result,
        project.profile,
        [whyCommand, nextCommands].flatMap((suggest) => suggest(result, source, flags, context)),
        style,
      ),
    );
    const exitCode = result.brokenInvariants?.length ? EXIT.differs : exitCodeOf(result);
    return exitCode === EXIT.cannotTell && flags.gitBisect ? EXIT.gitBisectSkip : exitCode;
  });
}

function whyCommand({ verdict }: ReplayResult, tape: string, flags: ReplayOptions, { command }: Context): string[] {
  if (verdict === 'identical' || verdict === 'recorded' || verdict === 'inconclusive') return [];
  return [command('why', tape, '--against', flags.against, ...givenFlags(flags), ...sameFlags(flags))];
}

function givenFlags(flags: ReplayOptions): string[] {
  return (['good', 'until', 'pace'] as const).flatMap((name) =>
    flags[name] === undefined || flags[name] === 'auto' ? [] : [`--${name}`, String(flags[name])],
  );
}

function nextCommands(result: ReplayResult, tape: string, flags: ReplayOptions, { command }: Context): string[] {
  const { verdict, run, otherRun, firstDivergence } = result;
  const shrinkWith = (good: string | undefined): string => {
    const builds = ['--against', flags.against, ...(good === undefined ? [] : ['--good', good])];
    return command('shrink', tape, ...builds, '--out', SHRUNK_NAME, ...sameFlags(flags));
  };
  // With --good, shrinking would follow a divergence in place of the crash.
  const shrink = basename(tape) === SHRUNK_NAME ? [] : [shrinkWith(verdict === 'diverged' ? flags.good : undefined)];
  const rules = sameFlags({ ...flags, serverArgs: undefined, entropy: undefined });
  // Where the randomness was not ours to serve, only more runs can show it again.
  const again = result.entropy === null ? ['--runs', String(Math.max(result.runs, 5))] : [];
  const sameRun = sameFlags({ ...flags, entropy: result.entropy ?? undefined });
  const isFlaky =
    verdict === 'nondeterministic' || (verdict === 'crashed' && result.failedRuns < result.runs && !flags.good);
  const repeat = isFlaky
    ? [command('replay', tape, '--against', flags.against, ...givenFlags(flags), ...again, ...sameRun)]
    : [];
  if (run === null || verdict === 'identical') return repeat;
  if (verdict === 'recorded') return [command('show', run, '--step', String(result.steps - 1))];
  if (verdict === 'crashed' || verdict === 'stalled') return [command('show', run, '--log'), ...shrink, ...repeat];
  if (verdict === 'nondeterministic' && otherRun) return [command('view', otherRun, run, ...rules), ...repeat];
  if (!firstDivergence) return [];
  const show = command('view', otherRun ?? result.expected, run, ...rules);
  if (verdict !== 'diverged') return [show];
  if (flags.good !== undefined) return [show, ...shrink];
  // The Gauntlet has no history to search, but a sound build to compare with.
  if (flags.against.startsWith('gauntlet:')) return [show, shrinkWith('gauntlet')];
  return [show, command('bisect', tape, '--good', 'GOOD_REV', '--bad', 'HEAD', ...sameFlags(flags))];
}
