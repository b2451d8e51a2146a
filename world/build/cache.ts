import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { cacheFolder } from '../../builds/cache.ts';

export const NATIVE: string = join(PACKAGE_ROOT, 'native', 'world');

const HOOKS = ['hooks.rs', 'rustc.sh'];
/** Each folder of the cache, with the files of ours that go into what it holds. */
const SOURCES = {
  layouts: ['Cargo.lock', 'src/main.rs', 'src/lines.rs', 'src/types.rs'].map((file) => join('layouts', file)),
  target: HOOKS,
  programs: HOOKS,
};

export function worldCache(name: keyof typeof SOURCES): Promise<string> {
  const digest = hash('sha256', Buffer.concat(SOURCES[name].map((file) => readFileSync(join(NATIVE, file)))));
  return cacheFolder(join('world', `${name}-${digest.slice(0, 12)}`));
}
