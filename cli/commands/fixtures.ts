import { type Command, Option } from 'commander';
import { SrTapeError } from '../../base/error.ts';
import { plural } from '../../base/units.ts';
import type { FixtureOptions } from '../../workshop/harvest/fixtures.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { EXIT } from '../exit.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

const RUST_TYPE_HELP =
  'what the Rust test decodes into (default: Vec<settled_reach_server::bridge::types::PlayerInput>)';

const load = () =>
  Promise.all([import('../../workshop/harvest/fixtures.ts'), import('../../workshop/harvest/report.ts')]);

export function addFixtures(program: Command): void {
  const fixtures = program
    .command('fixtures')
    .description("turn real frames into tests for the other side's decoder")
    .addHelpText('after', '\nExample:\n  sr-tape fixtures harvest latest --out server/tests/gdscript');

  const harvest = fixtures
    .command('harvest')
    .description('keep one frame of each shape, with its expected value and a test')
    .argument('<tape...>', TAPE_HELP)
    .requiredOption('--out <dir>', 'the folder to add them to')
    .addOption(new Option('--direction <side>', 'whose frames').choices(['client', 'server']).default('client'))
    .option('--rust-type <type>', RUST_TYPE_HELP);
  withCommon(harvest, 'fixtures harvest latest --out server/tests/gdscript').action(
    (tapes: string[], flags: FixtureOptions & CommonFlags) =>
      act(flags, async ({ project, terminal }) => {
        const [{ harvestFixtures }, { formatHarvest }] = await load();
        const result = await harvestFixtures(project, tapes, flags);
        terminal.show(flags.json, result, () => formatHarvest(result));
        return EXIT.holds;
      }),
  );

  const boundaries = fixtures
    .command('boundaries')
    .description('write the 41 boundary values in both dialects, or judge how another encoder wrote them')
    .option('--out <dir>', 'the folder to write')
    .addOption(
      new Option('--check <dir>', 'a folder of files such as int_128.msgpack, from another encoder').conflicts('out'),
    )
    .option('--rust-type <type>', RUST_TYPE_HELP);
  withCommon(boundaries, 'fixtures boundaries --out server/tests/boundaries').action((flags: BoundaryFlags) =>
    act(flags, (context) => writeOrJudge(context, flags)),
  );

  const check = fixtures
    .command('check')
    .description('make the fixtures again, and name each that is stale, missing, orphaned or untracked')
    .argument('[dir...]', "the folders (default: all of the project's, and the config's generators)")
    .option('--update', 'rewrite them, and remove orphans')
    .option('--if-any', 'pass if the project has no fixtures yet');
  withCommon(check, 'fixtures check').action(
    (folders: string[], flags: CommonFlags & { update?: boolean; ifAny?: boolean }) =>
      act(flags, async ({ project, terminal }) => {
        const [{ checkFixtures }, { formatChecked }] = await load();
        const result = await checkFixtures(project, folders, flags);
        terminal.show(flags.json, result, () => formatChecked(result));
        return result.ok ? EXIT.holds : EXIT.differs;
      }),
  );
}

type BoundaryFlags = Partial<FixtureOptions> & CommonFlags & { check?: string };

async function writeOrJudge({ project, terminal }: Context, flags: BoundaryFlags): Promise<number> {
  const [{ writeBoundaries }, { formatEncoderReport }] = await load();
  if (flags.check !== undefined) {
    const report = await (await import('../../workshop/harvest/boundaries.ts')).checkEncoder(flags.check);
    terminal.show(flags.json, report, () => formatEncoderReport(report));
    return report.wrong.length > 0 ? EXIT.differs : EXIT.holds;
  }
  if (flags.out === undefined)
    throw new SrTapeError('bad-flag', "Give --out to write the values, or --check to judge another encoder's.");
  const result = await writeBoundaries(project, { ...flags, out: flags.out });
  terminal.show(
    flags.json,
    result,
    () => `Wrote ${plural(result.fixtures, 'fixture')} to ${result.out}, with a Rust and a Godot test\n`,
  );
  return EXIT.holds;
}
