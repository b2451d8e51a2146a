import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { expect, it } from 'vitest';
import { PACKAGE_ROOT } from '../base/package.ts';

const CORE = ['wire', 'store', 'proxy', 'differ', 'recorder'];
const BELOW_CHECKS = [...CORE, 'replayer', 'report', 'viewer'];
const MAY_IMPORT = {
  wire: [],
  store: [],
  proxy: ['wire'],
  differ: ['wire'],
  recorder: ['wire', 'store', 'proxy'],
  replayer: CORE,
  report: ['wire', 'differ'],
  viewer: ['wire', 'store', 'differ'],
  checks: BELOW_CHECKS,
  gauntlet: ['wire'],
  api: [...BELOW_CHECKS, 'checks', 'gauntlet'],
  cli: [...BELOW_CHECKS, 'checks', 'gauntlet', 'api'],
};

function importsOf(folder) {
  const files = readdirSync(join(PACKAGE_ROOT, folder), { recursive: true }).filter((name) => name.endsWith('.ts'));
  return files.flatMap((name) => {
    const path = join(PACKAGE_ROOT, folder, name);
    return Array.from(readFileSync(path, 'utf8').matchAll(/(?:from |import\()'([^']+)'/g), ([, target]) => ({
      name,
      target: target.startsWith('.') ? relative(PACKAGE_ROOT, join(dirname(path), target)).split(sep)[0] : target,
    }));
  });
}

it.each(Object.entries(MAY_IMPORT))('%s imports only from %j', (folder, allowed) => {
  const isOurs = ({ target }) => existsSync(join(PACKAGE_ROOT, target));
  expect(
    importsOf(folder)
      .filter(isOurs)
      .filter(({ target }) => target !== folder && !allowed.includes(target)),
  ).toEqual([]);
});

it.each(['differ', 'report'])('%s does no I/O', (folder) => {
  expect(importsOf(folder).filter(({ target }) => target.startsWith('node:') || target === 'level')).toEqual([]);
});
