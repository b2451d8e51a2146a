import type { Command } from 'commander';
import { sameFlags } from '../../replayer/options.ts';
import { formatShrink } from '../../search/shrink/report.ts';
import { type ShrinkOptions, shrinkTape } from '../../search/shrink/shrink.ts';
import { RUNS } from '../../verdict/sample.ts';
import { actUntilInterrupted } from '../action.ts';
import { EXIT } from '../exit.ts';
import {
  BUILD_HELP,
  SOURCE_HELP,
  WORLD_HELP,
  wholeNumber,
  withCommon,
  withPace,
  withRules,
  withSaves,
} from '../options.ts';

export function define(command: Command): void {
  command
    .argument('<tape>', SOURCE_HELP)
    .requiredOption('--against <build>', `the faulty build: ${BUILD_HELP}`)
    .option('--good <build>', 'a sound build; without it, the fault is a crash or a disagreement with itself')
    .option('--world', WORLD_HELP)
    .option('--passes-on <build>', 'a build with the fault mended, on which the result must pass')
    .option('--jobs <n>', 'how many tries at a time (default: the number of cores)', wholeNumber(1))
    .requiredOption('--out <file>', 'the .jsonl file to write');
  withCommon(
    withRules(withSaves(withPace(command))),
    'shrink latest --against new-build --good main --out small.jsonl',
  );
  actUntilInterrupted(command, async ({ project, terminal, show, style }, tape: string, flags: ShrinkOptions) => {
    const result = await shrinkTape(project, tape, flags);
    const good = flags.good ?? flags.passesOn;
    const reference = good === undefined ? ['--runs', String(RUNS.self)] : ['--good', good];
    const start = { ...flags, serverArgs: result.serverArgs ?? flags.serverArgs, saves: result.saves ?? undefined };
    const next = project.command('replay', flags.out, '--against', flags.against, ...reference, ...sameFlags(start));
    show(result, () => formatShrink(result, project.profile, next, style));
    if (terminal.signal.aborted) return EXIT.interrupted;
    return result.verified ? EXIT.holds : EXIT.cannotTell;
  });
}
