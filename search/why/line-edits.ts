// The changes between two texts, each of one line, so that an experiment can tell neighbours apart.
import { diffArrays } from 'diff';

/** At line `at` of the new text, from 0, `added` has taken the place of `removed`. Either can be absent. */
export interface LineEdit {
  at: number;
  removed?: string;
  added?: string;
}

const CHANGED_LINES_MAX = 500;

/** As in `speed: 2`, `speed = 2` or `"speed": 2`. */
const keyOf = (line: string): string => /^\W*[^\s:=,]*/.exec(line)?.[0] ?? '';

/** In the order of the text. Nothing if there are too many. */
export function lineEditsBetween(before: string[], after: string[]): LineEdit[] | undefined {
  const stretches = stretchesBetween(before, after, (line) => line);
  const edits: LineEdit[] = [];
  let at = 0;
  const take = (removed: string | undefined, added: string | undefined): void => {
    if (removed !== undefined || added !== undefined) edits.push({ at, removed, added });
    if (added !== undefined) at++;
  };
  for (const changed of stretches ?? []) {
    if (changed.isCommon) at += changed.after.length;
    // Only two lines with one key are one edit. Other lines take turns, which keeps the rows of a table in order.
    else
      for (const { isCommon, before: old, after: now } of stretchesBetween(changed.before, changed.after, keyOf) ?? [])
        for (let index = 0; index < Math.max(old.length, now.length); index++) {
          take(old[index], isCommon ? now[index] : undefined);
          if (!isCommon) take(undefined, now[index]);
        }
  }
  return stretches && (editsInPlace(before, after, edits.length) ?? edits);
}

/** Among like rows, as in a map, a diff takes an edited row for one more, which would move all below it. */
function editsInPlace(before: string[], after: string[], fewerThan: number): LineEdit[] | undefined {
  if (before.length !== after.length) return undefined;
  const edits = after.flatMap((added, at) => (added === before[at] ? [] : [{ at, removed: before[at] ?? '', added }]));
  const isRepeated = ({ removed }: { removed: string }): boolean =>
    before.indexOf(removed) !== before.lastIndexOf(removed);
  return edits.length < fewerThan && edits.some(isRepeated) ? edits : undefined;
}

interface Stretch {
  isCommon: boolean;
  before: string[];
  after: string[];
}

function stretchesBetween(before: string[], after: string[], gistOf: (line: string) => string): Stretch[] | undefined {
  const changes = diffArrays(before.map(gistOf), after.map(gistOf), { maxEditLength: CHANGED_LINES_MAX });
  const [old, now, stretches] = [[...before], [...after], [] as Stretch[]];
  for (const { added, removed, count } of changes ?? []) {
    const isCommon = !added && !removed;
    if (stretches.at(-1)?.isCommon !== isCommon) stretches.push({ isCommon, before: [], after: [] });
    const stretch = stretches.at(-1) as Stretch;
    stretch.before = stretch.before.concat(old.splice(0, added ? 0 : count));
    stretch.after = stretch.after.concat(now.splice(0, removed ? 0 : count));
  }
  return changes && stretches;
}
