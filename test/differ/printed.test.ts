// What a report prints can be used.
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { shellLine } from '../../base/shell.ts';
import { toChange } from '../../differ/change.ts';
import { formatChanges } from '../../differ/report.ts';
import { Rules } from '../../differ/rules.ts';
import { diffSnapshots } from '../../differ/snapshot.ts';
import { formatJson } from '../../wire/json-write.ts';
import { buildProfile } from '../../wire/profile.ts';
import { Float, WireMap } from '../../wire/value.ts';
import { encode } from '../../wire/write.ts';
import { anyValue, SEED } from '../support/values.ts';

const profile = buildProfile();
const changesOf = (left, right, rules = {}) =>
  diffSnapshots(encode(left), encode(right), { profile, rules: new Rules(rules) }).differences.map(toChange);
const textOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 3 }).map((parts) => parts.join(''));

it('prints a path that selects its own field, and no other', () => {
  const name = textOf('a', '$', '.', '*', '[', ']', '"', '\\', '=', ' ', '0', 'key=1', '\u3164', '\u200b', '\n');
  const key = fc.oneof(
    { arbitrary: name, weight: 4 },
    fc.constantFrom(1, [1, [2]], [']'], null, WireMap.of({ ']': '\u200b' })),
  );
  // Each leaf is a function of its value, so that two trees differ in every leaf and nowhere else.
  const { tree } = fc.letrec((tie) => ({
    tree: fc
      .uniqueArray(
        fc.tuple(
          key,
          fc.oneof(
            { maxDepth: 3 },
            fc.constant((leaf) => leaf),
            tie('tree'),
          ),
        ),
        {
          minLength: 1,
          maxLength: 4,
          selector: ([one]) => formatJson(one),
        },
      )
      .map((entries) => (leaf) => new WireMap(entries.map(([one, inner]) => [one, inner(leaf)]))),
  }));
  const property = fc.property(tree, (withLeaves) => {
    const pathsWith = (ignore) => changesOf(withLeaves(1), withLeaves(2), { ignore }).map(({ path }) => path);
    const paths = pathsWith([]);
    for (const path of paths) expect(pathsWith([path])).toEqual(paths.toSpliced(paths.indexOf(path), 1));
  });
  fc.assert(property, { ...SEED, numRuns: 500 });
});

it('applies an ignore of one item to a list in any order', () => {
  const log = (...times) => WireMap.of({ log: times.map((t, index) => WireMap.of({ t, text: `line ${index}` })) });
  const rules = { ignore: ['log[0].t'], unordered: ['log'] };
  const reversed = (snapshot) => WireMap.of({ log: snapshot.get('log').toReversed() });
  expect(changesOf(log(1, 2), reversed(log(9, 2)), rules)).toEqual([]);
  expect(changesOf(log(1, 2), log(1, 9), rules)).not.toEqual([]);
});

it('never shows two different values alike', () => {
  const text = textOf(
    'Talk',
    '\ufeff',
    '\u200b',
    '\u00a0',
    ' ',
    'é',
    'e\u0301',
    'a',
    '\u0430',
    'x'.repeat(60),
    '\u{e0041}',
  );
  const float = fc.constantFrom(32, 64).map((bits) => new Float(0.1, bits));
  const pairs = [text, float, anyValue].map((value) => fc.tuple(value, value));
  const asSeen = (shown) =>
    shown
      .normalize('NFKC')
      .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
      .replaceAll('\u0430', 'a');
  const property = fc.property(fc.oneof(...pairs), ([left, right]) => {
    for (const change of changesOf(left, right).filter(({ kind }) => kind === 'changed')) {
      const [line] = formatChanges({ changes: [{ ...change, path: 'x' }], omittedChanges: 0 }, {});
      const [before, after] = line.replace(/^ +x +changed +/, '').split(' → ');
      expect(asSeen(after)).not.toBe(asSeen(before));
    }
  });
  fc.assert(property, { ...SEED, numRuns: 2000 });
});

it.runIf(process.platform !== 'win32')('prints commands that a shell reads back word for word', () => {
  const word = textOf(
    'a',
    ' ',
    "'",
    '"',
    '$x',
    '`',
    '\\',
    '\\c',
    '%',
    '*',
    '~',
    '!',
    '#',
    ';',
    '\n',
    '\t',
    '\x1b',
    '\u202e',
    'é',
    '-',
    '0',
  );
  const words = fc.sample(word, { ...SEED, numRuns: 1000 });
  const line = shellLine(['printf', '%s\\0', ...words]);
  expect(line).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  expect(execFileSync('sh', ['-c', line], { encoding: 'utf8' }).split('\0').slice(0, -1)).toEqual(words);
});
