import type { Command } from 'commander';
import type { ReplayOptions } from '../../replayer/options.ts';
import { replayTape } from '../../verdict/replay.ts';
import { commandsAfter } from '../../verdict/report/next.ts';
import { formatVerdict } from '../../verdict/report/text.ts';
import { writePage } from '../../viewer/files.ts';
import { actUntilInterrupted } from '../action.ts';
import { EXIT, exitCodeOf } from '../exit.ts';
import { keepHeapSmall } from '../memory.ts';
import {
  BUILD_HELP,
  INVARIANTS_HELP,
  SOURCE_HELP,
  WORLD_HELP,
  wholeNumber,
  withCommon,
  withNetwork,
  withPace,
  withRules,
  withSaves,
} from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<tape>', SOURCE_HELP)
    .requiredOption('--against <build>', BUILD_HELP)
    .option('--good <build>', "compare with this build's run, in place of the recording")
    .option(
      '--runs <n>',
      'make n runs that must agree (default: as many as fit in a few seconds, up to 17)',
      wholeNumber(1),
    )
    .option('--first', 'stop at the first divergence')
    .option('--world', WORLD_HELP)
    .option('--invariants', INVARIANTS_HELP)
    .option('--name <name>', 'keep the run under this name, even if it is identical')
    .option('--html <file>', 'also write the viewer, around the divergence, as one offline file')
    .option('--git-bisect', 'for "git bisect run": exit with 125, and not 2, when it cannot tell');
  withCommon(withRules(withSaves(withNetwork(withPace(command)))), 'replay latest --against target/debug/server');
  actUntilInterrupted(command, async ({ project, show, style }, tape: string, flags: ReplayOptions) => {
    keepHeapSmall();
    const result = await replayTape(project, tape, flags, writePage);
    show(result, () => formatVerdict(result, project.profile, commandsAfter(result, tape, flags, project), style));
    return result.brokenInvariants?.length ? EXIT.differs : exitCodeOf(result);
  });
}
