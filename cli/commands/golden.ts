import type { Command } from 'commander';
import { type GoldenOptions, runGolden } from '../../corpus/golden/golden.ts';
import { formatScenarios } from '../../corpus/golden/report.ts';
import { actUntilInterrupted } from '../action.ts';
import { EXIT } from '../exit.ts';
import { BUILD_HELP, withCommon, withComparison, withPace } from '../options.ts';

export function define(command: Command): void {
  command.addHelpText('after', '\nExample:\n  sr-tape golden diff --against new-build');
  for (const [name, description] of [
    ['diff', 'compare a build with the golden files, and write nothing'],
    ['update', 'rewrite the golden files from a build, and show what changed'],
  ] as const) {
    const subcommand = command
      .command(name)
      .description(description)
      .argument('[scenario...]', 'names under golden.scenarios (default: all)')
      .option('--against <build>', `${BUILD_HELP} (default: the config's golden.against)`)
      .option('--dir <dir>', "the folder of golden files (default: the config's golden.dir, or golden)");
    withCommon(
      withComparison(withPace(subcommand)).option('--all', 'show every change'),
      `golden ${name} --against gauntlet`,
    );
    actUntilInterrupted(subcommand, async ({ project, show, style }, names: string[], flags: GoldenOptions) => {
      const result = await runGolden(project, names, flags, name === 'update');
      const { scenarios } = result;
      const differs = name === 'diff' && scenarios.some(({ files }) => files.some(({ state }) => state !== 'same'));
      const failures = scenarios.flatMap(({ failure }) => failure ?? []);
      const next = project.command(
        'golden',
        'update',
        ...names,
        ...(flags.against ? ['--against', flags.against] : []),
      );
      const ok = !differs && failures.length === 0;
      show({ ok, ...result }, () => formatScenarios(result, name, differs ? next : undefined, style));
      if (differs || failures.some(({ isBuildsFault }) => isBuildsFault)) return EXIT.differs;
      return ok ? EXIT.holds : EXIT.cannotTell;
    });
  }
}
