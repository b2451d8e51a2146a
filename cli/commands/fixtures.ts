import { type Command, Option } from 'commander';
import { SrTapeError } from '../../base/error.ts';
import { plural } from '../../base/units.ts';
import { checkEncoder } from '../../workshop/harvest/boundaries.ts';
import {
  checkFixtures,
  type FixtureOptions,
  harvestFixtures,
  writeBoundaries,
} from '../../workshop/harvest/fixtures.ts';
import { DEFAULT_RUST_TYPE } from '../../workshop/harvest/manifest.ts';
import { formatChecked, formatEncoderReport, formatHarvest } from '../../workshop/harvest/report.ts';
import { RUST_TEST_NEEDS } from '../../workshop/harvest/rust-test.ts';
import { act, type Context } from '../action.ts';
import { EXIT, exitIfNot } from '../exit.ts';
import { exclusive, TAPE_HELP, withCommon } from '../options.ts';

const RUST_TYPE_HELP = `what the Rust test decodes into (default: ${DEFAULT_RUST_TYPE})`;

export function define(command: Command): void {
  command.addHelpText('after', '\nExample:\n  sr-tape fixtures harvest latest --out server/tests/gdscript');

  const harvest = command
    .command('harvest')
    .description('keep one frame of each shape, with its expected value and a test')
    .argument('<tape...>', TAPE_HELP)
    .requiredOption('--out <dir>', 'the folder to add them to')
    .addOption(new Option('--direction <side>', 'whose frames').choices(['client', 'server']).default('client'))
    .option('--rust-type <type>', RUST_TYPE_HELP);
  withCommon(harvest, 'fixtures harvest latest --out server/tests/gdscript');
  act(harvest, async ({ project, show }, tapes: string[], flags: FixtureOptions) => {
    const result = await harvestFixtures(project, tapes, flags);
    show(result, () => formatHarvest(result));
  });

  const boundaries = command
    .command('boundaries')
    .description('write the 41 boundary values in both dialects, or judge how another encoder wrote them')
    .option('--out <dir>', 'the folder to write')
    .addOption(exclusive('--check <dir>', 'a folder of files such as int_128.msgpack, from another encoder', 'out'))
    .option('--rust-type <type>', RUST_TYPE_HELP);
  act(withCommon(boundaries, 'fixtures boundaries --out server/tests/boundaries'), writeOrJudge);

  const check = command
    .command('check')
    .description('make the fixtures again, and name each that is stale, missing, orphaned or untracked')
    .argument('[dir...]', "the folders (default: all of the project's, and the config's generators)")
    .option('--update', 'rewrite them, and remove orphans')
    .option('--if-any', 'pass if the project has no fixtures yet');
  withCommon(check, 'fixtures check');
  act(check, async ({ project, show }, folders: string[], flags: { update?: boolean; ifAny?: boolean }) => {
    const result = await checkFixtures(project, folders, flags);
    show(result, () => formatChecked(result));
    return exitIfNot(result.ok);
  });
}

async function writeOrJudge(
  { project, show }: Context,
  flags: Partial<FixtureOptions> & { check?: string },
): Promise<number> {
  if (flags.check !== undefined) {
    const report = await checkEncoder(flags.check);
    show(report, () => formatEncoderReport(report));
    return exitIfNot(report.wrong.length === 0);
  }
  if (flags.out === undefined)
    throw new SrTapeError('bad-flag', "Give --out to write the values, or --check to judge another encoder's.");
  const result = await writeBoundaries(project, { ...flags, out: flags.out });
  show(
    result,
    () =>
      `Wrote ${plural(result.fixtures, 'fixture')} to ${result.out}, with a Rust and a Godot test\n${RUST_TEST_NEEDS}\n`,
  );
  return EXIT.holds;
}
