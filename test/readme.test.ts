import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../base/package.ts';
import { it } from './support/fixtures.ts';
import { batch, play } from './support/player.ts';
import { repositoryIn } from './support/repository.ts';
import { GAUNTLET_COMMAND } from './support/sandbox.ts';

const README = readFileSync(join(PACKAGE_ROOT, 'README.md'), 'utf8');
const COMMANDS = Array.from(README.matchAll(/```sh\n([^`]*)```/g), ([, block]) => block.trimEnd().split('\n'))
  .flat()
  .map((line) => line.replace(/ +#.*/, ''));
const SERVER = 'server/target/debug/settled-reach-server';

it("runs the README's commands, in order, in a game whose server has broken", async ({ box }) => {
  const serverWith = (flags) => `#!/bin/sh\nexec ${GAUNTLET_COMMAND} ${flags} "$@"\n`;
  const { git, commit } = repositoryIn(box);
  box.write(SERVER, serverWith(''), 0o755);
  git('tag', 'v0.7', commit('sound', { '.gitignore': 'recordings\n' }));
  const [record, ...rest] = COMMANDS.filter((line) => line.startsWith('sr-tape ')).map((line) =>
    line.split(' ').slice(1),
  );
  // A test cannot have the game's own port.
  await box.record(record.slice(1), (port) =>
    play(port, { steps: 12, onStep: (step, send) => step === 2 && send(batch(step, 'Pause', 'MoveWest')) }),
  );
  git('branch', 'new-build', commit('broken', { [SERVER]: serverWith('--fault moves-while-paused') }));
  const outcomes = [];
  for (const args of rest) {
    const { code, stdout } = await box.run(...args);
    outcomes.push([args[0], code, stdout.split(/[: ]/)[0]]);
  }
  expect(outcomes).toEqual([
    ['replay', 1, 'diverged'],
    ['replay', 1, 'diverged'],
    ['why', 1, 'code-change'],
    ['hunt', 1, '1'],
    ['export', 0, 'Wrote'],
    ['suite', 1, 'Changes,'],
    ['bisect', 0, 'first'],
    ['shrink', 0, 'shrunk'],
    ['fixtures', 0, 'server/tests/gdscript'],
  ]);
});

const PAGES = new Map(
  ['README.md', ...readdirSync(join(PACKAGE_ROOT, 'docs')).map((name) => join('docs', name))]
    .filter((path) => path.endsWith('.md'))
    .map((path) => [path, readFileSync(join(PACKAGE_ROOT, path), 'utf8')]),
);

it('names only npm scripts, pages and headings that exist', () => {
  const { scripts } = JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8'));
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  const targets = [...PAGES].flatMap(([path, text]) => [
    path,
    ...Array.from(text.matchAll(/^#+ (.*)/gm), ([, heading]) => `${path}#${anchorOf(heading)}`),
  ]);
  const broken = [...PAGES].flatMap(([path, text]) => [
    ...Array.from(text.matchAll(/npm run ([\w:]+)/g), ([, name]) => name).filter((name) => !(name in scripts)),
    ...Array.from(text.matchAll(/\]\(([\w./-]+\.md)?(#[^)]*)?\)/g), ([, page, anchor = '']) =>
      page ? join(dirname(path), page) + anchor : path + anchor,
    ).filter((target) => !targets.includes(target)),
  ]);
  expect([broken, [...PAGES.keys()].filter((path) => !README.includes(path))]).toEqual([[], ['README.md']]);
});

it("lists each key that a release's results have at their top", () => {
  const promised = readFileSync(join(PACKAGE_ROOT, 'fixtures', 'releases', 'results.txt'), 'utf8');
  const keys = Array.from(
    promised.matchAll(/^(?!show .*--(?:step|tick)|record ).* \| (?:\[\])?\.(\w+)/gm),
    ([, key]) => key,
  );
  const listed = PAGES.get(join('docs', 'json.md'));
  expect([keys.length > 100, keys.filter((key) => !listed.includes(`\`${key}\``))]).toEqual([true, []]);
});
