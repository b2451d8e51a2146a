import { expect, it } from 'vitest';
import { areAlike } from '../../search/fault.ts';
import { gistOf } from '../../store/panics.ts';

it('does not take a wider fault for the one that it follows', () => {
  const differing = (...subjects) => ({ kind: 'difference', subjects, step: 1, values: [] });
  expect([
    areAlike(differing('hp'), differing('gold', 'hp')),
    areAlike(differing('hp'), differing('hp', 'gold')),
    areAlike(differing('x', 'y'), differing('y', 'x')),
  ]).toEqual([false, true, true]);
});

const said = (text, isRoutine = false, before = []) => ({ lastWords: { text, isRoutine, before } });
const through = (build, called, all) => ({ build, functions: { called, all } });

it.for([
  ['other last words', said('no key'), said('no door'), false],
  ['last words with other numbers', said('slot 3 of [1, 2]'), said('slot -4.5 of [7]'), true],
  ['last words, and none', said('no key'), {}, false],
  ['other words before one farewell', said('bye', false, ['no key']), said('bye', false, ['no door']), false],
  [
    'fewer words before one farewell',
    said('bye', false, ['no key', 'went east']),
    said('bye', false, ['no key']),
    true,
  ],
  ['other columns', { column: '7' }, { column: '12' }, false],
  ['other functions, in two builds', through('old', [1, 3], [1, 3]), through('new', [2, 3], [1, 2, 3]), false],
  ['a renamed function', through('old', [1, 3], [1, 3]), through('new', [2, 3], [2, 3]), true],
  ['functions, and none that are known', through('old', [1], [1]), through('new', [], [1]), true],
  ['two routine lines', said('went east', true), said('went west', true), true],
  ['a line that a shorter run prints only once', said('went east', true), said('went east'), true],
  ['other frames', { frames: ['a:1', 'b:2'] }, { frames: ['a:1', 'c:2'] }, false],
  ['frames, and none that are known', { frames: ['a:1'] }, { frames: [] }, true],
  ['frames of other builds', { frames: ['a:1'] }, { frames: ['a:9'], build: 'other' }, true],
  ['other places', { panic: { place: 'a:1' } }, { panic: { place: 'a:2' } }, false],
])('compares two crashes with %s', ([, one, other, isSame]) => {
  const crashed = (crash) => ({ subjects: ['exit'], values: [''], step: 1, crash: { build: 'one', ...crash } });
  expect(areAlike(crashed(one), crashed(other))).toBe(isSame);
});

it('masks the numbers in a message, and no word', () => {
  expect(gistOf('Entity 12v3 at 0x7ffd is (1.5, -2) from door')).toBe('Entity # at # is (#) from door');
});
