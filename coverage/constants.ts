// A constant does not run, so it counts through the lines that use it. A use that may be another's is left out.

import { type Item, NO_CODE, type Token } from './outline.ts';
import type { SourceFile } from './source.ts';

const OWN_PATHS = ['crate', 'super', 'self'];

/** The parts of the code that use a constant, also by way of others. Some may be `UNMEASURED`. */
export function partsUsing(constant: Item, files: SourceFile[], seen = new Set<Item>()): number[] {
  if (seen.has(constant)) return [];
  seen.add(constant);
  const { name, owner } = constant;
  const rivalsIn = ({ tokens }: SourceFile): Item[] => [
    ...new Set(tokens.flatMap((token) => (token.text === name && token.constant?.name === name ? token.constant : []))),
  ];
  const isUnique = files.flatMap(rivalsIn).length === 1;
  const inText = new RegExp(`^r?#*".*(?<!\\{)\\{${name}[:}]`, 's');
  return files.flatMap((file) => {
    const [{ tokens }, rivals] = [file, rivalsIn(file)];
    const isImported = isUnique || (rivals.length === 0 && importsOf(tokens, name).includes(owner));
    const isUse = (token: Token, index: number): boolean => {
      if (token.constant === constant || (token.text !== name && !inText.test(token.text))) return false;
      const around = token.function ?? token.constant;
      const path = tokens[index - 1]?.text === '::' ? tokens[index - 2]?.text : undefined;
      if (path === 'Self') return around?.owner === owner;
      if (path !== undefined) return path === owner || (isUnique && OWN_PATHS.includes(path));
      const local = rivals.find(({ outer }) => outer && outer === token.function);
      const nearest = local ?? rivals.find((rival) => !rival.outer && rival.owner === around?.owner);
      return nearest
        ? nearest === constant
        : !constant.outer && (isImported || (rivals.length === 1 && rivals[0] === constant));
    };
    return tokens
      .filter(isUse)
      .flatMap(({ part, constant: other }) =>
        other ? partsUsing(other, files, seen) : part === NO_CODE ? [] : [part],
      );
  });
}

/** The modules from which a file takes a name, as in `use a::NAME`, `use a::{B, NAME}` or `use a::*`. */
function importsOf(tokens: Token[], name: string): string[] {
  const text = tokens.flatMap((token) => (token.function || token.constant ? [] : token.text)).join(' ');
  return Array.from(
    text.matchAll(new RegExp(`(\\w+) :: (?:\\{ [\\w ]*?)?(?:\\b${name}\\b|\\*)`, 'g')),
    ([, module = '']) => module,
  );
}
