import type { Command } from 'commander';
import { formatWhy } from '../../search/why/report.ts';
import type { WhyOptions, WhyResult } from '../../search/why/result.ts';
import { whyTape } from '../../search/why/why.ts';
import { actUntilInterrupted, type Context } from '../action.ts';
import { EXIT } from '../exit.ts';
import { BUILD_HELP, sameFlags, TAPE_HELP, wholeNumber, withCommon, withPace, withRules } from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<tape>', `${TAPE_HELP}, or a .jsonl file of inputs`)
    .requiredOption('--against <build>', BUILD_HELP)
    .option('--good <build>', 'a sound build; a git revision also gives the commit and its hunks')
    .option('--runs <n>', 'vary each condition at least n times, for a rare fault', wholeNumber(1))
    .option('--jobs <n>', 'how many runs may go side by side (default: 2 to 4)', wholeNumber(1))
    .option('--out <file>', 'for a crash: write the fewest inputs to this .jsonl file');
  withCommon(withRules(withPace(command)), 'why latest --against target/debug/server');
  actUntilInterrupted(command, async (context, tape: string, flags: WhyOptions) => {
    const { project, show, style } = context;
    const result = await whyTape(project, tape, flags);
    show(result, () => formatWhy(result, project.profile, nextCommands(result, tape, flags, context), style));
    if (result.isInterrupted) return EXIT.interrupted;
    return result.cause === 'none' ? EXIT.holds : result.cause === 'unknown' ? EXIT.cannotTell : EXIT.differs;
  });
}

function nextCommands(result: WhyResult, tape: string, flags: WhyOptions, { command }: Context): string[] {
  const { cause, commit, crash, hiddenDivergence, firstDivergence, entropy } = result;
  if (cause === 'none') return [];
  if (commit) return [`git show ${commit.slice(0, 10)}`];
  const step = (crash ? undefined : hiddenDivergence?.step) ?? result.step ?? firstDivergence?.step;
  const showsFault = result.verdict !== 'identical' && result.verdict !== 'recorded';
  const start = sameFlags({ serverArgs: flags.serverArgs, entropy: showsFault ? (entropy ?? undefined) : undefined });
  if (result.canDebug)
    return [
      command(
        'debug',
        tape,
        '--against',
        flags.against,
        ...(step === undefined ? [] : ['--step', String(step)]),
        ...start,
      ),
    ];
  const good = flags.good === undefined ? [] : ['--good', flags.good];
  return [command('replay', tape, '--against', flags.against, ...good, '--all', ...sameFlags(flags))];
}
