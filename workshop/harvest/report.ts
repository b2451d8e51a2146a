import { basename, dirname, join } from 'node:path';
import { plural } from '../../base/units.ts';
import { clip, printable, table } from '../../base/wording.ts';
import type { EncoderReport } from './boundaries.ts';
import { coverageRows } from './coverage.ts';
import type { FixturesChecked, Harvested } from './fixtures.ts';
import { GODOT_TEST_NAME } from './godot-test.ts';
import { RUST_TEST_NAME, RUST_TEST_NEEDS } from './rust-test.ts';

export function formatHarvest({ out, direction, fixtures, rejected, added, coverage }: Harvested): string {
  const rows = coverageRows(coverage).map(([group = '', state = '', items = '', play]) => [
    group,
    state,
    play ? `${clip(items, 50)}: ${play}` : clip(items, 90),
  ]);
  const rustStep =
    basename(dirname(out)) === 'tests'
      ? `cargo test --test ${basename(out)}`
      : `give Cargo.toml a [[test]] whose path is ${join(out, RUST_TEST_NAME)}, and run cargo test`;
  return `${[
    `${out} has ${plural(fixtures, 'fixture')}: ${added.length} new, ${rejected} to be rejected`,
    ...table(rows, '  '),
    `${join(out, 'COVERAGE.md')} has this table in full.`,
    ...(direction === 'client' ? [RUST_TEST_NEEDS] : []),
    `Next: ${direction === 'client' ? rustStep : `run ${join(out, GODOT_TEST_NAME)} with gdUnit4`}`,
  ].join('\n')}\n`;
}

export function formatEncoderReport({ checked, wrong, unusual, missing }: EncoderReport): string {
  const rows = [
    ...wrong.map(({ value, bytes, readsAs, file }) => [
      'wrong',
      String(value),
      `is written ${bytes}, which reads as ${clip(readsAs, 40)}`,
      printable(file),
    ]),
    ...unusual.map(({ value, bytes, file }) => [
      'note',
      String(value),
      `is written ${bytes}, which is right but unusual`,
      printable(file),
    ]),
  ];
  const absent = missing.length > 0 ? [`Not in the folder: ${missing.join(', ')}`] : [];
  return `${[`${wrong.length} of ${plural(checked, 'value')} wrong`, ...table(rows, '  '), ...absent].join('\n')}\n`;
}

export function formatChecked({ ok, folders, problems }: FixturesChecked): string {
  if (folders.length === 0) return 'There are no fixtures yet.\n';
  if (ok) return `Fixtures are up to date in ${folders.join(', ')}\n`;
  const rows = problems.map(({ problem, file, mend }) => [problem, printable(file), `to mend: ${printable(mend)}`]);
  return `${[`${plural(problems.length, 'fixture file')} out of date`, ...table(rows, '  ')].join('\n')}\n`;
}
