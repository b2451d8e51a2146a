import { expect, it } from 'vitest';
import { findCulprit } from '../../world/writers/culprit.ts';

/** `hear=5 forget=4` is two writes: each line, and what the value then was. */
const writes = (text) =>
  (text.match(/\S+/g) ?? []).map((word) => ({ key: word.split('=')[0], value: word.split('=')[1] }));

it.for([
  ['a wrong value before an innocent write', 'hear=5 forget=4', 'hear=8 forget=7', ['hear', 'hear']],
  ['an edited line', 'hear=5 forget=4', 'shout=8 forget=7', ['hear', 'shout']],
  ['one more write', 'hear=5 forget=4', 'hear=5 extra=6 forget=5', [undefined, 'extra']],
  ['a write that is left out', 'hear=5 forget=4', 'forget=-1', ['hear', undefined]],
  ['one more draw, which leaves the same values', 'a=1 b=2', 'extra=1 a=2 b=3', [undefined, 'extra']],
  ['one more draw in a loop', 'a=1 a=2 a=3', 'a=1 extra=2 a=3 a=4', [undefined, 'extra']],
  ['a draw that is left out, and changes what follows', 'a=1 b=2 c=3', 'a=1 c=2', ['b', undefined]],
  ['a renamed local before the fault', 'old=5 forget=4', 'new=5 forget=3', ['forget', 'forget']],
  ['a difference that is made up for', 'a=1 b=2 c=3', 'a=9 b=2 c=4', ['c', 'c']],
])('finds %s', ([, expected, actual, lines]) => {
  const culprit = findCulprit(writes(expected), writes(actual), ['0', '0']);
  expect([culprit.expected?.key, culprit.actual?.key]).toEqual(lines);
});

it('finds none where both end alike', () => {
  expect(findCulprit(writes('a=1 b=3'), writes('b=2 a=3'), ['0', '0'])).toBeUndefined();
});
