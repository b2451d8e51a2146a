// Which tokens a branch has changed. Comments, formatting and moved functions change none.

import { diffArrays } from 'diff';
import { type Item, isWord, type Token, UNMEASURED } from './outline.ts';

export interface FilePair {
  before: Token[];
  after: Token[];
}

export interface Edits {
  /** They are new, or something was taken out of their line beside them. */
  changed: Set<Token>;
  /** The tokens on either side of whole lines that were taken out. */
  removals: [Token, Token][];
  /** Beside each, an attribute or an item of a trait was taken out, and leaves no code that could be measured. */
  bereft: Set<Token>;
}

/** Past so many differences, all of a piece counts as changed. */
const LIMIT = { maxEditLength: 5000 };

const VISIBILITY = /^pub (\( .*? \) )?/;

export function editsOf(pairs: FilePair[]): Edits {
  const edits: Edits = { changed: new Set(), removals: [], bereft: new Set() };
  const { kept, lost } = compareItems(pairs);
  for (const pair of pairs) {
    const [before, after] = [pair.before, pair.after].map((tokens) => tokens.filter((token) => !kept.has(token))) as [
      Token[],
      Token[],
    ];
    // Lines come first, since tokens alone would as soon match a new statement with half of its neighbour.
    const [old, own] = [groupsOf(before, ({ line }) => line), groupsOf(after, ({ line }) => line)];
    const at = { before: 0, after: 0 };
    for (const lines of hunksOf(old.map(textOf), own.map(textOf))) {
      const [was, is] = [old.slice(...lines.before).flat(), own.slice(...lines.after).flat()];
      [at.before, at.after] = [
        indexOfLine(before, old, lines.before[0], at.before),
        indexOfLine(after, own, lines.after[0], at.after),
      ];
      for (const hunk of hunksOf(
        was.map(({ text }) => text),
        is.map(({ text }) => text),
      )) {
        for (const token of is.slice(...hunk.after)) edits.changed.add(token);
        const [from, to, gap] = [at.before + hunk.before[0], at.before + hunk.before[1], at.after + hunk.after[0]];
        const [left, right] = [after[gap - 1], after[gap]];
        const taken = was.slice(...hunk.before);
        if (left && taken.some((token) => lost.has(token) && itemOf(token)?.isOfTrait)) edits.bereft.add(left);
        if (hunk.after[0] < hunk.after[1]) continue;
        if (right && taken.some((token) => token.part === UNMEASURED && isWord(token) && !itemOf(token)))
          edits.bereft.add(right);
        if (left && before[from - 1]?.line === before[from]?.line) edits.changed.add(left);
        else if (right && before[to - 1]?.line === before[to]?.line) edits.changed.add(right);
        else if (left && right) edits.removals.push([left, right]);
      }
    }
  }
  return edits;
}

const textOf = (tokens: Token[]): string => tokens.map(({ text }) => text).join(' ');

const indexOfLine = (tokens: Token[], lines: Token[][], line: number, from: number): number =>
  lines[line] ? tokens.indexOf(lines[line][0] as Token, from) : tokens.length;

function groupsOf<Key>(tokens: Token[], keyOf: (token: Token) => Key): Token[][] {
  const groups = new Map<Key, Token[]>();
  for (const token of tokens) groups.get(keyOf(token))?.push(token) ?? groups.set(keyOf(token), [token]);
  return [...groups.values()];
}

type Hunk = Record<keyof FilePair, [from: number, to: number]>;

function hunksOf(before: string[], after: string[]): Hunk[] {
  const parts = diffArrays(before, after, LIMIT);
  if (!parts) return [{ before: [0, before.length], after: [0, after.length] }];
  const hunks: Hunk[] = [{ before: [0, 0], after: [0, 0] }];
  for (const { added, removed, count } of parts) {
    const last = hunks.at(-1) as Hunk;
    const [old, own] = [last.before[1] + (added ? 0 : count), last.after[1] + (removed ? 0 : count)];
    if (added || removed) [last.before[1], last.after[1]] = [old, own];
    else hunks.push({ before: [old, old], after: [own, own] });
  }
  return hunks.filter((hunk) => hunk.before[0] < hunk.before[1] || hunk.after[0] < hunk.after[1]);
}

const outermost = (item: Item | undefined): Item | undefined => (item?.outer ? outermost(item.outer) : item);
const itemOf = (token: Token | undefined): Item | undefined => outermost(token?.function ?? token?.constant);

/** The tokens of the functions and constants that are as they were, in their own file or in another, and of those that are gone. */
function compareItems(pairs: FilePair[]): Record<'kept' | 'lost', Set<Token>> {
  const [kept, gone, come] = [new Set<Token>(), [] as Token[][], [] as Token[][]];
  const itemsIn = (tokens: Token[]): Token[][] => groupsOf(tokens, itemOf).filter(([first]) => itemOf(first));
  const nameOf = ([first]: Token[]): string => `${itemOf(first)?.owner} ${itemOf(first)?.name}`;
  const match = (before: Token[][], after: Token[][], keyOf: (item: Token[]) => string): void => {
    const waiting = new Map(before.map((item) => [keyOf(item), item]));
    for (const item of after) {
      const old = waiting.get(keyOf(item));
      for (const token of old ? [...old, ...item] : []) kept.add(token);
      waiting.delete(keyOf(item));
    }
  };
  for (const pair of pairs) {
    const [before, after] = [itemsIn(pair.before), itemsIn(pair.after)];
    const [oldNames, names] = [new Set(before.map(nameOf)), new Set(after.map(nameOf))];
    match(before, after, (item) => `${nameOf(item)} ${textOf(item).replace(VISIBILITY, '')}`);
    gone.push(...before.filter((item) => !names.has(nameOf(item))));
    come.push(...after.filter((item) => !oldNames.has(nameOf(item))));
  }
  // A method that moves to another type is other code.
  match(
    gone,
    come,
    (item) => `${/^\p{Lu}/u.test(nameOf(item)) && nameOf(item)} ${textOf(item).replace(VISIBILITY, '')}`,
  );
  return { kept, lost: new Set(gone.flat().filter((token) => !kept.has(token))) };
}
