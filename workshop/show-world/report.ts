import { describeMoment, printable, visible } from '../../base/wording.ts';
import { describeValues } from '../../differ/report.ts';
import { formatJson } from '../../wire/json-write.ts';
import { describeWriter } from '../../world/report.ts';
import type { HistoryResult, WorldResult } from './show.ts';

const noteLines = (notes: string[]): string[] => notes.map((note) => `Note: ${note}`);

export function formatWorld({ step, tick, values, world, unread, notes }: WorldResult): string {
  const lines = values.map(({ path, value }) => `${path}  ${visible(formatJson(value))}`);
  const left = world ? [printable(`Not read: ${[...unread, 'Locals', 'statics'].join('; ')}`)] : [];
  return `${[`The world after ${describeMoment(step, tick)}`, ...lines, ...left, ...noteLines(notes)].join('\n')}\n`;
}

export function formatHistory({ history, notes }: HistoryResult): string {
  const paths = new Set(history.map(({ path }) => path));
  const lines = history.map(({ step, tick, path, before, value, writtenAt }) => {
    const values = describeValues({ path, kind: 'changed', expected: before, actual: value }, {});
    const change = before === undefined ? `is ${values}` : value === undefined ? `goes, and was ${values}` : values;
    const callers = writtenAt?.calls.slice(1).map(({ file, line }) => `, from ${file}:${line}`) ?? [];
    const writer = writtenAt && printable(describeWriter(writtenAt) + callers.join(''));
    return [
      '',
      describeMoment(step, tick),
      ...(paths.size > 1 ? [path] : []),
      change,
      ...(writer ? [writer] : []),
    ].join('  ');
  });
  return `${[...(paths.size > 1 ? [] : paths), ...lines, ...noteLines(notes)].join('\n')}\n`;
}
