import { basename } from 'node:path';
import type { Command } from 'commander';
import type { ReplayOptions } from '../../replayer/options.ts';
import type { ReplayResult } from '../../verdict/result.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { EXIT, exitCodeOf } from '../exit.ts';
import { BUILD_HELP, sameFlags, TAPE_HELP, wholeNumber, withCommon, withPace, withRules } from '../options.ts';

const SHRUNK_NAME = 'small.jsonl';

type Flags = ReplayOptions & CommonFlags & { all?: boolean; gitBisect?: boolean };

export function addReplay(program: Command): void {
  const command = program
    .command('replay')
    .description("send a tape's inputs to a build, and name the first divergent tick")
    .argument('<tape>', `${TAPE_HELP}, or a .jsonl file of inputs`)
    .requiredOption('--against <build>', BUILD_HELP)
    .option('--good <build>', "compare with this build's run, in place of the recording")
    .option('--runs <n>', 'run n times, to see whether the build agrees with itself', wholeNumber(1))
    .option('--first', 'stop at the first divergence')
    .option('--name <name>', 'keep the run under this name, even if it is identical')
    .option('--html <file>', 'also write the viewer, around the divergence, as one offline file')
    .option('--git-bisect', 'for "git bisect run": exit with 125, and not 2, when it cannot tell');
  withCommon(withRules(withPace(command)), 'replay latest --against target/debug/server').action(
    (tape: string, flags: Flags) => {
      const cannotTell = flags.gitBisect ? EXIT.gitBisectSkip : EXIT.cannotTell;
      const work = async (context: Context): Promise<number> => {
        const { project, terminal } = context;
        const [{ replayTape }, { formatVerdict }, { writePage }] = await Promise.all([
          import('../../verdict/replay.ts'),
          import('../../verdict/report.ts'),
          import('../../viewer/html.ts'),
        ]);
        const result = await replayTape(project, tape, flags, writePage);
        terminal.show(flags.json, result, () =>
          formatVerdict(result, project.profile, nextCommands(result, tape, flags, context), terminal.style(flags.all)),
        );
        return result.verdict === 'inconclusive' ? cannotTell : exitCodeOf(result.verdict);
      };
      return act(flags, work, { isInterruptible: true, errorCode: cannotTell });
    },
  );
}

function nextCommands(result: ReplayResult, tape: string, flags: ReplayOptions, { command }: Context): string[] {
  const { verdict, run, otherRun, firstDivergence } = result;
  const shrinkWith = (good: string | undefined): string => {
    const builds = ['--against', flags.against, ...(good === undefined ? [] : ['--good', good])];
    return command('shrink', tape, ...builds, '--out', SHRUNK_NAME, ...sameFlags(flags));
  };
  const shrink = basename(tape) === SHRUNK_NAME ? [] : [shrinkWith(flags.good)];
  const rules = sameFlags({ ...flags, serverArgs: undefined });
  if (run === null || verdict === 'identical') return [];
  if (verdict === 'recorded') return [command('show', run, '--step', String(result.steps - 1))];
  if (verdict === 'crashed' || verdict === 'stalled') return [command('show', run, '--log'), ...shrink];
  if (verdict === 'nondeterministic' && otherRun) return [command('view', otherRun, run, ...rules)];
  if (!firstDivergence) return [];
  const show = command('view', otherRun ?? result.expected, run, ...rules);
  if (verdict !== 'diverged') return [show];
  if (flags.good !== undefined) return [show, ...shrink];
  // The Gauntlet has no history to search, but a sound build to compare with.
  if (flags.against.startsWith('gauntlet:')) return [show, shrinkWith('gauntlet')];
  return [show, command('bisect', tape, '--good', 'GOOD_REV', '--bad', 'HEAD', ...sameFlags(flags))];
}
