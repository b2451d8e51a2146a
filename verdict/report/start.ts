import { clip, printable } from '../../base/wording.ts';
import { type StartDifference, UNKNOWN_VALUE } from '../start.ts';

function describeDifference({ kind, name, expected, actual }: StartDifference): string {
  const shown = (value: string | null): string =>
    value === null ? 'not set' : value === UNKNOWN_VALUE ? 'set' : clip(JSON.stringify(value), 60);
  const change = expected === actual ? 'has another value' : `was ${shown(expected)}, and is ${shown(actual)}`;
  const state = expected === null ? ' (new)' : actual === null ? ' (gone)' : '';
  const texts = {
    file: name + state,
    save: name + state,
    variable: `the variable ${name} ${change}`,
    cores: `there were ${expected} cores, and are ${actual}`,
    compiler: `the compiler ${change}`,
  };
  return printable(texts[kind]);
}

const NAMES_SHOWN = 6;

export function listDifferences(differences: StartDifference[], showsAll = false): string {
  const shown = differences.slice(0, showsAll ? undefined : NAMES_SHOWN).map(describeDifference);
  const more = differences.length > shown.length ? [`and ${differences.length - shown.length} more`] : [];
  return [...shown, ...more].join('; ');
}
