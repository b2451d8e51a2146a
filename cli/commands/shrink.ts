import type { Command } from 'commander';
import type { ShrinkOptions } from '../../search/shrink/shrink.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { EXIT } from '../exit.ts';
import { BUILD_HELP, sameFlags, TAPE_HELP, withCommon, withPace, withRules } from '../options.ts';

export function addShrink(program: Command): void {
  const command = program
    .command('shrink')
    .description('find the fewest inputs that still show a fault')
    .argument('<tape>', `${TAPE_HELP}, or a .jsonl file of inputs`)
    .requiredOption('--against <build>', `the faulty build: ${BUILD_HELP}`)
    .option('--good <build>', 'a sound build; without it, the fault is a crash or a disagreement with itself')
    .requiredOption('--out <file>', 'the .jsonl file to write');
  withCommon(withRules(withPace(command)), 'shrink latest --against new-build --good main --out small.jsonl').action(
    (tape: string, flags: ShrinkOptions & CommonFlags & { all?: boolean }) => {
      const work = async ({ project, terminal, command: suggest }: Context): Promise<number> => {
        const [{ shrinkTape }, { formatShrink }] = await Promise.all([
          import('../../search/shrink/shrink.ts'),
          import('../../search/shrink/report.ts'),
        ]);
        const result = await shrinkTape(project, tape, flags);
        const against = [
          '--against',
          flags.against,
          ...(flags.good === undefined ? ['--runs', '6'] : ['--good', flags.good]),
        ];
        const next = suggest('replay', flags.out, ...against, ...sameFlags(flags));
        terminal.show(flags.json, result, () => formatShrink(result, project.profile, next, terminal.style(flags.all)));
        if (terminal.signal.aborted) return EXIT.interrupted;
        return result.verified ? EXIT.holds : EXIT.cannotTell;
      };
      return act(flags, work, { isInterruptible: true });
    },
  );
}
