import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { realPathOf } from '../../base/paths.ts';
import { cacheFolder } from '../cache.ts';

export const NATIVE: string = join(PACKAGE_ROOT, 'native');

const HOOKS = ['traced/hooks.rs', 'traced/rustc.sh'];
/** Each folder of the cache, with the files of ours that go into what it holds. */
const SOURCES = {
  layouts: ['Cargo.lock', 'src/main.rs', 'src/lines.rs', 'src/types.rs'].map((file) => join('world/layouts', file)),
  target: HOOKS,
  programs: [...HOOKS, 'traced/points.rs'],
};

/** Cargo builds anew where a path changes, so this is the real one. */
export async function tracedCache(name: keyof typeof SOURCES): Promise<string> {
  const digest = hash('sha256', Buffer.concat(SOURCES[name].map((file) => readFileSync(join(NATIVE, file)))));
  return realPathOf(await cacheFolder(join('world', `${name}-${digest.slice(0, 12)}`)));
}
