// A tape names each file from the folder that it belongs to, so that another machine can find its place.

import { existsSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { isInside, pathsDownTo, realPathOf } from '../../base/paths.ts';
import type { StartNote } from '../../store/note.ts';

/** The folder that each first part of a name stands for. */
export type Roots = Record<string, string>;

/** Where programs keep what they know of their user. */
export const DATA_ROOTS = ['$XDG_DATA_HOME', '$XDG_STATE_HOME', '$XDG_CONFIG_HOME'];

export function rootsOf(cwd: string, env: NodeJS.ProcessEnv): Roots {
  const home = (process.platform === 'win32' ? env.USERPROFILE : env.HOME) || homedir();
  const support = join(home, 'Library', 'Application Support');
  const [data, state, config] =
    process.platform === 'win32'
      ? [env.APPDATA, env.LOCALAPPDATA]
      : process.platform === 'darwin'
        ? [support]
        : [env.XDG_DATA_HOME, env.XDG_STATE_HOME, env.XDG_CONFIG_HOME];
  return {
    $XDG_DATA_HOME: resolve(data || join(home, '.local', 'share')),
    $XDG_STATE_HOME: resolve(state || join(home, '.local', 'state')),
    $XDG_CONFIG_HOME: resolve(config || join(home, '.config')),
    $XDG_CACHE_HOME: resolve(env.XDG_CACHE_HOME || join(home, '.cache')),
    '~': resolve(home),
    '.': realPathOf(cwd),
    $TMPDIR: resolve(env.TMPDIR || tmpdir()),
  };
}

/** The top of the git checkout that a path is in. A home folder that is one has only dotfiles in it. */
export function checkoutOf(path: string): string | undefined {
  const top = pathsDownTo(path).findLast((folder) => existsSync(join(folder, '.git')));
  return top === homedir() ? undefined : top;
}

const nameFrom = (root: string, folder: string, path: string): string =>
  [root, ...relative(folder, path).split(sep)].filter(Boolean).join('/');

/** Gives the names of paths as a server wrote them. The innermost root counts, and its checkout counts as the working folder. */
export function namerOf(roots: Roots): (named: string) => string {
  const cwd = roots['.'] as string;
  const folders = [...Object.entries(roots), ['.', checkoutOf(cwd) ?? cwd] as const];
  folders.sort(([, left], [, right]) => right.length - left.length);
  return (named) => {
    const path = resolve(cwd, named);
    const root = isAbsolute(named) ? folders.find(([, folder]) => isInside(folder, path))?.[0] : '.';
    return root === undefined ? path : nameFrom(root, roots[root] as string, path);
  };
}

export function pathOf(name: string, roots: Roots): string | undefined {
  const [root = '', ...rest] = name.split('/');
  if (isAbsolute(name)) return resolve(name);
  return Object.hasOwn(roots, root) ? resolve(roots[root] as string, ...rest) : undefined;
}

/** With the folder of the program, from which no name counts. */
export function withProgram(roots: Roots, program: string | undefined): Roots {
  return program !== undefined && isAbsolute(program) ? { ...roots, program: dirname(program) } : roots;
}

/**
 * Where a server may now look for a file of the tape's. How it made the path is unknown: from the root that the name
 * has, from its own folder or the home folder, or from an argument that still names the recorded place.
 */
export function placesOf(name: string, recorded: Roots, now: Roots): string[] {
  const before = pathOf(name, recorded);
  const moved = (name.startsWith('.') ? ['program'] : ['program', '~']).map((root) => {
    const folder = recorded[root];
    return before && folder && isInside(folder, before) ? pathOf(nameFrom(root, folder, before), now) : undefined;
  });
  return [...new Set([pathOf(name, now), ...moved, before])].filter((path) => path !== undefined);
}

export function rootsAt(start: StartNote | undefined): Roots {
  return withProgram(start?.roots ?? {}, start?.binary?.path);
}
