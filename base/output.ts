import { lstat, mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf, messageOf, SrTapeError } from './error.ts';

type Content = string | Uint8Array | Iterable<string> | AsyncIterable<string>;

/** Writes a file that takes its name only once it is whole, so that a failure or an interrupt spoils no older one. */
export async function writeFileWhole(path: string, content: Content): Promise<void> {
  const existing = await lstat(path).catch(() => undefined);
  // A link, a pipe or a device is written through, and not replaced.
  const draft = existing && !existing.isFile() ? path : `${path}.${process.pid}.part`;
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(draft, content);
    if (draft !== path) await rename(draft, path);
  } catch (error) {
    if (draft !== path) await rm(draft, { force: true }).catch(() => undefined);
    if (!(error instanceof Error && 'syscall' in error)) throw error;
    const cause = { EISDIR: 'it is a folder', ENOSPC: 'the disk is full', EACCES: 'permission is denied' }[
      codeOf(error) ?? ''
    ];
    throw new SrTapeError('unwritable', `Cannot write ${path}: ${cause ?? messageOf(error)}.`);
  }
}

/** Line ends may differ in text, as a checkout on Windows makes them. */
export async function stateOf(path: string, content: Buffer | string): Promise<'current' | 'stale' | 'missing'> {
  const found = await readFile(path).catch(() => undefined);
  if (!found) return 'missing';
  const isSame =
    typeof content === 'string' ? found.toString().replaceAll('\r\n', '\n') === content : found.equals(content);
  return isSame ? 'current' : 'stale';
}
