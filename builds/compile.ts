// sr-tape's shim and its supervisor are compiled on first use, and cached.
import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, readdir, readFile, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { codeOf, messageOf } from '../base/error.ts';
import { PACKAGE_ROOT } from '../base/package.ts';
import { cacheFolder, processFolder } from './cache.ts';

/** A compiled library, or why there is none. */
export type Library = { path: string } | { missing: string };

const AS_LIBRARY = ['-shared', '-fPIC', '-fvisibility=hidden', '-ldl', '-lpthread'];
const SHIM = ['shim', 'shim/base', 'shim/threads', 'shim/held', 'shim/calls'];
const LIBRARIES = {
  // These two spend most of their time in the kernel, so optimising more would only make the first run wait longer.
  shim: { folders: SHIM, flags: [...AS_LIBRARY, '-O1'], ending: '.so' },
  supervisor: { folders: ['supervisor'], flags: [], ending: '' },
  /** The shim again, with one more layer. */
  probe: {
    folders: [...SHIM, 'shim/probe'],
    flags: [...AS_LIBRARY, '-DWITH_PROBE', '-O2', '-fno-builtin'],
    ending: '.so',
  },
  tracer: {
    folders: [...SHIM, 'shim/coverage', 'shim/world'],
    flags: [...AS_LIBRARY, '-DWITH_WORLD', '-O2'],
    ending: '.so',
  },
  'source reader': { folders: ['traced'], flags: AS_LIBRARY, ending: '.so' },
};
type Name = keyof typeof LIBRARIES;

const prepared: { [name in Name]?: Promise<Library> } = {};

export function prepareLibrary(name: Name): Promise<Library> {
  prepared[name] ??= prepare(name).catch((error: unknown) => ({
    missing: `the ${name} cannot be prepared (${messageOf(error)})`,
  }));
  return prepared[name];
}

async function prepare(name: Name): Promise<Library> {
  if (process.platform !== 'linux') return { missing: `the ${name} needs Linux` };
  const { folders, ending } = LIBRARIES[name];
  const paths = ['.', ...folders].map((folder) => join(PACKAGE_ROOT, 'native', folder));
  const listings = await Promise.all(paths.map(async (path) => (await readdir(path)).map((file) => join(path, file))));
  const files = listings.flatMap((listing) => listing.filter((file) => /\.[ch]$/.test(file)).sort());
  const digest = hash('sha256', Buffer.concat(await Promise.all(files.map((file) => readFile(file)))));
  const path = join(await cacheFolder('shim'), `${digest.slice(0, 16)}-${process.arch}${ending}`);
  const missing = existsSync(path) ? undefined : await compile(name, files, path);
  if (missing) return { missing };
  if (ending === '' || !/[\s:]/.test(path)) return { path };
  // LD_PRELOAD has no way to quote a space or a colon.
  const copy = join(processFolder(), `${name}.so`);
  await copyFile(path, copy);
  return /[\s:]/.test(copy) ? { missing: 'LD_PRELOAD cannot name a cache folder with a space in it' } : { path: copy };
}

async function compile(name: Name, files: string[], path: string): Promise<string | undefined> {
  const draft = `${path}.${process.pid}.part`;
  const sources = files.filter((file) => file.endsWith('.c'));
  for (const command of process.env.CC ? [process.env.CC] : ['cc', 'gcc', 'clang']) {
    const [program = '', ...words] = command.split(' ');
    try {
      await promisify(execFile)(program, [...words, '-o', draft, ...sources, ...LIBRARIES[name].flags]);
      await rename(draft, path);
      return undefined;
    } catch (error) {
      if (codeOf(error) === 'ENOENT') continue;
      const lines = messageOf(error).trim().split('\n');
      return `the C compiler ${program} failed on the ${name} (${lines.find((line) => line.includes('error')) ?? 'no message'})`;
    }
  }
  return `there is no C compiler to build the ${name} with`;
}
