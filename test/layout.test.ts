import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { expect, it } from 'vitest';
import { PACKAGE_ROOT } from '../base/package.ts';

/** A folder imports only from those before it. */
const LAYERS =
  `base wire proxy store gauntlet differ invariants config builds world coverage recorder replayer verdict search corpus workshop
  viewer api cli`.split(/\s+/);
const NOT_SOURCE = ['bench', 'build', 'dist', 'node_modules', 'test'];

/** Each source file, with what it imports: a path from the root, or a package. */
const IMPORTS = new Map(
  readdirSync(PACKAGE_ROOT, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !entry.name.startsWith('.') && !NOT_SOURCE.includes(entry.name))
    .flatMap(({ name }) => readdirSync(join(PACKAGE_ROOT, name), { recursive: true }).map((file) => join(name, file)))
    .filter((file) => /\.tsx?$/.test(file))
    .map((file) => file.replaceAll('\\', '/'))
    .map((file) => [
      file,
      Array.from(
        readFileSync(join(PACKAGE_ROOT, file), 'utf8').matchAll(/(?:from |import[ (])'([^']+)'/g),
        ([, target]) => (target.startsWith('.') ? posix.join(dirname(file), target) : target),
      ),
    ]),
);

const folderOf = (file) => file.split('/')[0];

function misplacedImports(imports, folder) {
  // The command line is last, and shares nothing with the library but the work below both.
  const allowed = LAYERS.slice(0, LAYERS.indexOf(folder) + 1).filter((other) => folder !== 'cli' || other !== 'api');
  return [...imports]
    .filter(([file]) => folderOf(file) === folder)
    .flatMap(([file, targets]) =>
      targets
        .filter((target) => /\.tsx?$/.test(target) && !allowed.includes(folderOf(target)))
        .map((target) => `${file} imports ${target}`),
    );
}

it('has a place for every folder with source in it', () => {
  expect([...new Set([...IMPORTS.keys()].map(folderOf))].sort()).toEqual(LAYERS.toSorted());
});

it.each(LAYERS)('%s imports only from the folders before it', (folder) => {
  expect(misplacedImports(IMPORTS, folder)).toEqual([]);
  const forbidden = `${LAYERS[LAYERS.indexOf(folder) + 1] ?? 'api'}/index.ts`;
  expect(misplacedImports([[`${folder}/planted.ts`, [forbidden]]], folder)).toHaveLength(1);
});

it('has no circle of imports', () => {
  const [done, circles] = [new Set(), []];
  const visit = (file, path) => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(' > '));
    else if (!done.has(file)) for (const target of IMPORTS.get(file) ?? []) visit(target, [...path, file]);
    done.add(file);
  };
  for (const file of IMPORTS.keys()) visit(file, []);
  expect(circles).toEqual([]);
});

it.each([
  ['the differ', /^differ\//],
  ['the verdict table', /^verdict\/(table|reading|evidence|timing\/\w+|control|reasons)\.ts/],
])('keeps I/O out of %s', (_, pattern) => {
  const targets = [...IMPORTS].flatMap(([file, imported]) => (pattern.test(file) ? imported : []));
  expect(targets.length).toBeGreaterThan(0);
  expect(targets.filter((target) => target.startsWith('node:') || target === 'level')).toEqual([]);
});

it('has a core of at most 3,500 lines, as the manual lists it', () => {
  const read = (path) => readFileSync(join(PACKAGE_ROOT, path), 'utf8');
  const [table] = /^\| Files .*\n(\|.*\n)+/m.exec(read('docs/architecture.md'));
  const files = table.match(/(?<=`)[\w/-]+\.ts(?=`)/g);
  expect(files).toContain('verdict/table.ts');
  expect(files.map(read).join('').split('\n').length).toBeLessThanOrEqual(3500);
});
