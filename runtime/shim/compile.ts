import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, readdir, readFile, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { codeOf, messageOf } from '../../base/error.ts';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { cacheFolder, processFolder } from '../cache.ts';

export type Shim = { path: string } | { missing: string };

const FOLDER = join(PACKAGE_ROOT, 'runtime', 'shim');

let prepared: Promise<Shim> | undefined;

/** The compiled shim, or why there is none. It is compiled on first use, and cached. */
export function prepareShim(): Promise<Shim> {
  prepared ??= prepare().catch((error: unknown) => ({ missing: `the shim cannot be prepared (${messageOf(error)})` }));
  return prepared;
}

async function prepare(): Promise<Shim> {
  if (process.platform !== 'linux') return { missing: 'the shim needs Linux' };
  const files = (await readdir(FOLDER)).filter((name) => /\.[ch]$/.test(name)).map((name) => join(FOLDER, name));
  const hash = createHash('sha256')
    .update(Buffer.concat(await Promise.all(files.sort().map((file) => readFile(file)))))
    .digest('hex');
  const path = join(await cacheFolder('shim'), `${hash.slice(0, 16)}-${process.arch}.so`);
  const missing = existsSync(path) ? undefined : await compile(files, path);
  if (missing) return { missing };
  if (!/[\s:]/.test(path)) return { path };
  // LD_PRELOAD has no way to quote a space or a colon.
  const copy = join(processFolder(), 'shim.so');
  await copyFile(path, copy);
  return /[\s:]/.test(copy) ? { missing: 'LD_PRELOAD cannot name a cache folder with a space in it' } : { path: copy };
}

async function compile(files: string[], path: string): Promise<string | undefined> {
  const draft = `${path}.${process.pid}.part`;
  const sources = files.filter((file) => file.endsWith('.c'));
  // It spends its time in the kernel, so optimising would only make the first run wait longer.
  const flags = ['-shared', '-fPIC', '-fvisibility=hidden', '-o', draft, ...sources, '-ldl', '-lpthread'];
  for (const command of process.env.CC ? [process.env.CC] : ['cc', 'gcc', 'clang']) {
    const [program = '', ...words] = command.split(' ');
    try {
      await promisify(execFile)(program, [...words, ...flags]);
      await rename(draft, path);
      return undefined;
    } catch (error) {
      if (codeOf(error) === 'ENOENT') continue;
      const lines = messageOf(error).trim().split('\n');
      return `the C compiler ${program} failed on the shim (${lines.find((line) => line.includes('error')) ?? 'no message'})`;
    }
  }
  return 'there is no C compiler to build the shim with';
}
