import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { PACKAGE_ROOT } from '../base/package.ts';

const PAGES = new Map(
  ['README.md', 'CHANGELOG.md', ...readdirSync(join(PACKAGE_ROOT, 'docs')).map((name) => join('docs', name))]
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
  expect([broken, [...PAGES.keys()].filter((path) => !PAGES.get('README.md').includes(path))]).toEqual([
    [],
    ['README.md'],
  ]);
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
