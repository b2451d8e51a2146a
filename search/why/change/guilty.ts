// Which of a commit's hunks, and which of their lines, to name.
import { masked } from '../../../base/secrets.ts';
import { plural } from '../../../base/units.ts';
import type { Site } from '../../../builds/sites.ts';
import { fewestThatFail, type SubsetResult } from '../fewest.ts';
import { textOfLine } from '../lines.ts';
import { type Hunk, linesIn } from './hunks.ts';

interface Line {
  /** From 0. */
  index: number;
  text: string;
}

const NO_CODE = /^(\/\/.*)?$/;
const ONLY_NAMES = /^((pub(\(\w+\))? )?(use|mod) |#\[derive)/;

/** Without comments and blank lines. */
function codeIn(hunk: Hunk): { removed: Line[]; added: Line[] } {
  const on = (side: 'before' | 'after'): Line[] =>
    linesIn(hunk, side)
      .map((line, offset) => ({ index: hunk[side].start + offset, text: textOfLine(line) }))
      .filter(({ text }) => !NO_CODE.test(text));
  return { removed: on('before'), added: on('after') };
}

function siteOf(hunk: Hunk): Site {
  const { removed, added } = codeIn(hunk);
  const source = added[0]?.text ?? (removed[0] ? `(removed) ${removed[0].text}` : null);
  const range = added.length > 1 && { lastLine: (added.at(-1)?.index ?? 0) + 1 };
  return {
    file: hunk.file.path,
    line: (added[0]?.index ?? hunk.after.start) + 1,
    ...range,
    function: null,
    source: source && masked(source),
  };
}

/** Neighbouring lines that were each changed are one hunk to git. */
function lineByLine(hunk: Hunk): Hunk[] {
  const { removed, added } = codeIn(hunk);
  if (removed.length < 2 || removed.length !== added.length) return [hunk];
  return removed.map(({ index }, at) => ({
    file: hunk.file,
    before: { start: index, count: 1 },
    after: { start: added[at]?.index ?? 0, count: 1 },
  }));
}

export interface GuiltyHunks {
  fewest: Hunk[];
  hunks: Site[];
  sites: Site[];
  /** The end of a sentence about the commit. */
  summary: string;
}

export async function findGuiltyHunks(
  all: Hunk[],
  outcomeOf: (hunks: Hunk[]) => Promise<SubsetResult>,
): Promise<GuiltyHunks> {
  const whole = await fewestThatFail(all, outcomeOf);
  const split = whole.fewest.flatMap(lineByLine);
  const canSplit = split.length > whole.fewest.length && (await outcomeOf(split)) === 'fails';
  const { fewest, decisive } = canSplit ? await fewestThatFail(split, outcomeOf) : whole;
  // New code that a decisive hunk calls may hold the fault. An import, or a rename that it needs, cannot.
  const mayBeGuilty = (hunk: Hunk): boolean => {
    const { removed, added } = codeIn(hunk);
    const saysNothing =
      hunk.isMove || (hunk.file.lines && [...removed, ...added].every(({ text }) => ONLY_NAMES.test(text)));
    return !decisive.includes(hunk) && !saysNothing && (decisive.length === 0 || removed.length === 0);
  };
  const sites = [...decisive, ...fewest.filter(mayBeGuilty)].map(siteOf);
  const others = fewest.length - sites.length;
  const needs = others > 0 ? `, with ${others} more that it needs to build` : '';
  const ending = decisive.length === 0 && sites.length > 1 ? ', which only build together' : needs;
  return {
    fewest,
    hunks: fewest.map(siteOf),
    sites,
    summary: `, through ${sites.length} of ${plural(Math.max(all.length, fewest.length), 'hunk')}${ending}`,
  };
}
