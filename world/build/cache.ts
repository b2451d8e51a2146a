import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { realPathOf } from '../../base/paths.ts';
import { cacheFolder } from '../../builds/cache.ts';

export const NATIVE: string = join(PACKAGE_ROOT, 'native', 'world');

const HOOKS = ['hooks.rs', 'rustc.sh'];
/** Each folder of the cache, with the files of ours that go into what it holds. */
const SOURCES = {
  layouts: ['Cargo.lock', 'src/main.rs', 'src/lines.rs', 'src/types.rs'].map((file) => join('layouts', file)),
  target: HOOKS,
  programs: HOOKS,
};

/** Cargo builds anew where a path changes, so this is the real one. */
export async function worldCache(name: keyof typeof SOURCES): Promise<string> {
  const digest = hash('sha256', Buffer.concat(SOURCES[name].map((file) => readFileSync(join(NATIVE, file)))));
  return realPathOf(await cacheFolder(join('world', `${name}-${digest.slice(0, 12)}`)));
}
