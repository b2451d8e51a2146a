import { basename, dirname, join } from 'node:path';
import type { FixturesChecked, Harvested } from '../api/fixtures.ts';
import type { EncoderReport } from '../checks/fixtures/boundaries.ts';
import { coverageRows } from '../checks/fixtures/coverage.ts';
import { GODOT_TEST_NAME } from '../checks/fixtures/godot-test.ts';
import { RUST_TEST_NAME } from '../checks/fixtures/rust-test.ts';
import { clip, table } from '../report/text.ts';
import { printable } from '../wire/json-write.ts';
import { plural } from '../wire/units.ts';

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
