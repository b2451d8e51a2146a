import type { Command } from 'commander';
import type { GoldenOptions } from '../../corpus/golden/golden.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { EXIT } from '../exit.ts';
import { BUILD_HELP, withCommon, withComparison, withPace } from '../options.ts';

export function addGolden(program: Command): void {
  const golden = program
    .command('golden')
    .description('keep chosen snapshots as JSON files, and compare builds with them')
    .addHelpText('after', '\nExample:\n  sr-tape golden diff --against new-build');
  for (const [name, description] of [
    ['diff', 'compare a build with the golden files, and write nothing'],
    ['update', 'rewrite the golden files from a build, and show what changed'],
  ] as const) {
    const command = golden
      .command(name)
      .description(description)
      .argument('[scenario...]', 'names under golden.scenarios (default: all)')
      .option('--against <build>', `${BUILD_HELP} (default: the config's golden.against)`)
      .option('--dir <dir>', "the folder of golden files (default: the config's golden.dir, or golden)");
    withCommon(
      withComparison(withPace(command)).option('--all', 'show every change'),
      `golden ${name} --against gauntlet`,
    ).action((names: string[], flags: GoldenOptions & CommonFlags & { all?: boolean }) => {
      const work = async ({ project, terminal, command: suggest }: Context): Promise<number> => {
        const [{ runGolden }, { formatScenarios }] = await Promise.all([
          import('../../corpus/golden/golden.ts'),
          import('../../corpus/golden/report.ts'),
        ]);
        const scenarios = await runGolden(project, names, flags, name === 'update');
        const differs = name === 'diff' && scenarios.some(({ files }) => files.some(({ state }) => state !== 'same'));
        const failures = scenarios.flatMap(({ failure }) => failure ?? []);
        const next = differs
          ? suggest('golden', 'update', ...names, ...(flags.against ? ['--against', flags.against] : []))
          : undefined;
        const ok = !differs && failures.length === 0;
        terminal.show(flags.json, { ok, scenarios }, () =>
          formatScenarios(scenarios, name, next, terminal.style(flags.all)),
        );
        if (differs || failures.some(({ isBuildsFault }) => isBuildsFault)) return EXIT.differs;
        return ok ? EXIT.holds : EXIT.cannotTell;
      };
      return act(flags, work, { isInterruptible: true });
    });
  }
}
