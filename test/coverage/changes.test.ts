// Which lines of a branch count as changed, and through what. A part of the code is shown as the line that it begins on.
import { expect } from 'vitest';
import { changesSince } from '../../coverage/changes.ts';
import { contentAmong } from '../../coverage/content.ts';
import { coverageByFile, needlessTapes } from '../../coverage/lcov.ts';
import { pointOf, startOf } from '../../coverage/outline.ts';
import { readSource } from '../../coverage/source.ts';
import { it } from '../support/fixtures.ts';
import { repositoryIn } from '../support/repository.ts';

const GAME = `const GAIN: u32 = 10;
const LOUD: u32 = 2 * GAIN;

fn hear(noise: u32, level: &mut u32) {
    if noise == 0 {
        return;
    }
    *level += if noise > 5 { LOUD } else { 1 };
    *level = (*level).min(99);
}

fn act(verb: Verb, level: &mut u32) {
    match verb {
        Verb::Talk => *level += 1,
        Verb::Steal => {
            alarm();
            *level += 5;
            println!("{GAIN}");
        }
    }
}

#[cfg(test)]
mod tests {
    fn helper() -> u32 { 1 }
}
`;

const sourceIn = (box, names) =>
  readSource({ root: box.dir, crate: box.dir, files: names.map((name) => box.path(name)) });

async function changesOf(box, after, before = { 'game.rs': GAME }) {
  const { commit, git } = repositoryIn(box);
  const base = commit('before', before);
  for (const [name, text] of Object.entries(after)) text === null ? git('rm', '--quiet', name) : box.write(name, text);
  const source = await sourceIn(
    box,
    Object.entries({ ...before, ...after }).flatMap(([name, text]) => (text === null ? [] : name)),
  );
  const { lines, unmeasured } = await changesSince(base, source);
  const through = ({ parts }) => [...new Set(parts.map((part) => source.points[pointOf(part)].line))];
  return [
    ...lines.map((one) => `${one.file}:${one.line} by ${through(one)}`),
    ...unmeasured.map(({ file, line }) => `${file}:${line} unmeasured`),
  ];
}

it.for([
  ['a comment', ['fn act', '/// Acts.\n/* at once */ fn act'], []],
  ['a wrapped line', ['(*level).min(99)', '(*level)\n        .min(\n99,\n)'], []],
  ['braces around an arm', ['=> *level += 1,', '=> {\n*level += 1;\n}'], []],
  ['test code', ['u32 { 1 }', 'u32 { 2 }'], []],
  ['a test beside the code', ['fn act', '#[test]\n#[should_panic]\nfn fails() { panic!() }\nfn act'], []],
  ['a type and an import', ['fn act', 'use a::B;\n#[derive(Debug)]\nstruct C { d: u8 }\nfn act'], []],
  ['functions in another order', [/(fn hear.*?\n}\n\n)(fn act.*?\n}\n\n)/s, '$2$1'], []],
  [
    'code that is only left out of tests',
    ['fn act', '#[cfg(not(test))]\nfn real() { go() }\nfn act'],
    ['game.rs:13 by 13'],
  ],
  ['a number', ['+= 5', '+= 6'], ['game.rs:17 by 17']],
  ['a statement like its neighbour', ['alarm();', 'alarm();\nflee();'], ['game.rs:17 by 17']],
  ['a call that is cut off', ['(*level).min(99)', '(*level)'], ['game.rs:9 by 9']],
  ['a line that is taken out', ['            *level += 5;\n', ''], ['game.rs:17 by 16,17']],
  ['a constant, also through another and in a text', ['= 10', '= 12'], ['game.rs:1 by 8,18']],
  ['a constant that nothing uses', ['fn act', 'const IDLE: u8 = 1;\nfn act'], ['game.rs:12 unmeasured']],
  [
    'a line beside an unsafe extern block',
    ['alarm();', 'unsafe extern "C" { safe fn bell(); }\nbell();'],
    ['game.rs:17 by 17'],
  ],
  ['a further pattern', ['Verb::Talk', 'Verb::Talk | Verb::Shout'], ['game.rs:14 unmeasured']],
  ['a branch in a macro', ['alarm();', 'vec![if a { 1 }\nelse { 2 }];'], ['game.rs:16 by 16', 'game.rs:17 unmeasured']],
  [
    'what follows a macro that may return',
    ['alarm();', 'need!(a)\n.ring();'],
    ['game.rs:16 by 16', 'game.rs:17 unmeasured'],
  ],
  [
    'declarations that behave',
    ['fn act', 'use a::min as pick;\nenum E {\n#[default]\nA,\nB = 2 }\nfn act'],
    ['game.rs:12 unmeasured', 'game.rs:14 unmeasured', 'game.rs:16 unmeasured'],
  ],
  ['a const fn', ['fn act', 'const fn one() -> u8 { 1 }\nfn act'], ['game.rs:12 unmeasured']],
  [
    'the message of an assertion',
    ['alarm();', 'assert!(\nalarm(),\n"deaf");'],
    ['game.rs:16 by 16', 'game.rs:18 unmeasured'],
  ],
])('takes %s for what it is', async ([, [from, to], expected], { box }) => {
  expect(await changesOf(box, { 'game.rs': GAME.replace(from, to) })).toEqual(expected);
});

it('claims nothing of a change inside a macro that may skip it', async ({ box }) => {
  const before = { 'a.rs': 'fn a() {\nassert!(b(), "{}", c(1));\nvec![1, d().map(|e| e + 1)];\n}\n' };
  const after = { 'a.rs': before['a.rs'].replace('c(1)', 'c(2)').replace('+ 1', '+ 2') };
  expect(await changesOf(box, after, before)).toEqual(['a.rs:2 unmeasured', 'a.rs:3 unmeasured']);
});

it.for([
  ['a method that gives way to the default', 'fn cost(&self) -> u8 {\n2\n}\n', ['a.rs:1 unmeasured']],
  ['a constant that gives way to the default', 'const RANK: u8 = 3;\n', ['a.rs:1 unmeasured']],
  ['an attribute', '#[serde(default)]\n', ['a.rs:9 unmeasured']],
  ['a method that nothing can stand in for', 'fn idle() {}\n', []],
])('sees the loss of %s', async ([, gone, expected], { box }) => {
  const before = {
    'a.rs':
      'impl Tool for Key {\nconst RANK: u8 = 3;\nfn cost(&self) -> u8 {\n2\n}\nfn name() {}\n}\n' +
      'struct Key {\n#[serde(default)]\nteeth: u8 }\nimpl Key {\nfn idle() {}\n}\n',
  };
  expect(await changesOf(box, { 'a.rs': before['a.rs'].replace(gone, '') }, before)).toEqual(expected);
});

it.for([
  ['(1,)', '(1)'],
  ['[7; 3]', '[7, 3]'],
  ['vec![7; 3]', 'vec![7, 3]'],
  ['vec![(1,)]', 'vec![(1)]'],
  ['|| { 1 }', '|| { 1; }'],
  ['{ 1 }', '{ 1; }'],
])('takes %s and %s for other code', async (values, { box }) => {
  const [before, after] = values.map((value) => ({ 'game.rs': `fn act() {\n    show(${value});\n}\n` }));
  expect(await changesOf(box, after, before)).toEqual(['game.rs:2 by 2']);
});

it.for(['Cargo.toml', '.cargo/config.toml', 'rust-toolchain.toml'])(
  'cannot measure a change to %s',
  async (name, { box }) => {
    const before = { 'game.rs': GAME, [name]: 'a = 1\n' };
    const base = repositoryIn(box).commit('before', before);
    box.write(name, 'a = 2\n');
    expect((await changesSince(base, await sourceIn(box, ['game.rs']))).unmeasured).toMatchObject([{ file: name }]);
  },
);

it('takes a function that has moved to a new file for unchanged', async ({ box }) => {
  const [hear] = /fn hear.*?\n}\n/s.exec(GAME);
  const after = { 'game.rs': GAME.replace(hear, 'mod hearing;'), 'hearing.rs': `pub ${hear}fn other() { go() }\n` };
  expect(await changesOf(box, after)).toEqual(['hearing.rs:8 by 8']);
});

it('tells two constants of one name apart', async ({ box }) => {
  const before = {
    'a.rs': 'pub const MAX: u8 = 1;\nfn a() -> u8 {\nMAX\n}\n',
    'b.rs': 'const MAX: u8 = 2;\nfn b() -> u8 {\nMAX;\nu8::MAX;\ncrate::a::MAX\n}\n',
  };
  expect(await changesOf(box, { 'a.rs': before['a.rs'].replace('1', '3') }, before)).toEqual(['a.rs:1 by 3,5']);
});

it('counts a file that is compiled in through the line that uses it', async ({ box }) => {
  const before = { 'a.rs': 'const TEXT: &str = include_str!("a.txt");\nfn a() {\nsay(TEXT)\n}\n', 'a.txt': 'one' };
  expect(await changesOf(box, { 'a.txt': 'two' }, before)).toEqual(['a.rs:1 by 3']);
});

it.for(['CRLF', 'a BOM'])('finds no change in a file that is saved with %s', async (form, { box }) => {
  const text = form === 'CRLF' ? GAME.replaceAll('\n', '\r\n') : `\ufeff${GAME}`;
  expect(await changesOf(box, { 'game.rs': text.replace('+= 5', '+= 6') })).toEqual(['game.rs:17 by 17']);
});

it('writes lcov with a count of tapes, and finds the tapes that could all go', async ({ box }) => {
  box.write('game.rs', GAME);
  const source = await sourceIn(box, ['game.rs']);
  const tapeOf = (file, ...lines) => ({
    file,
    parts: new Set(source.points.flatMap(({ line, number }) => (lines.includes(line) ? startOf(number) : []))),
  });
  const tapes = [tapeOf('a', 4, 5), tapeOf('b', 4, 5, 6), tapeOf('c', 4, 5, 6), tapeOf('d', 12)];
  const { files, lcov } = coverageByFile(source, tapes);
  expect(lcov).toMatch(
    /^TN:\nSF:game.rs\nDA:4,3\nDA:5,3\nDA:6,2\nDA:8,0\nDA:9,0\nDA:12,1\n(DA.*\n){6}LF:12\nLH:4\nend_of_record\n$/,
  );
  expect([files[0].tapes, needlessTapes(tapes)]).toEqual([
    ['a', 'b', 'c', 'd'],
    ['a', 'b'],
  ]);
});

it('takes for content what is read, what lies beside that, and what is under content', () => {
  const names = [
    'content/a.yaml',
    'content/README.md',
    'data/maps/b.ron',
    'data/c.ron',
    'client/content/d.png',
    'Makefile',
    'e.toml',
  ];
  expect(contentAmong(names, new Set(['/g/data/c.ron', '/g/e.toml']), ['/g', '/g/server'])).toEqual([
    { name: 'content/a.yaml', isRead: false },
    { name: 'data/maps/b.ron', isRead: false },
    { name: 'data/c.ron', isRead: true },
    { name: 'e.toml', isRead: true },
  ]);
});
