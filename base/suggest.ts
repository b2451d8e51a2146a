import { distance } from 'fastest-levenshtein';

/** The known name that `typed` is most likely a misspelling of. */
export function closestName(typed: string, known: Iterable<string>): string | undefined {
  const simplify = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');
  let best: string | undefined;
  let bestDistance = Math.max(2, Math.floor(typed.length / 4)) + 1;
  for (const name of known) {
    const edits = distance(simplify(typed), simplify(name));
    if (edits < bestDistance && edits < typed.length) [best, bestDistance] = [name, edits];
  }
  return best;
}

/** A sentence to append to a message, or nothing. */
export function didYouMean(typed: string, known: Iterable<string>): string {
  const name = closestName(typed, known);
  return name === undefined ? '' : ` Did you mean "${name}"?`;
}
