import { lstat, mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf, messageOf, SrTapeError } from './error.ts';

type Content = string | Uint8Array | Iterable<string> | AsyncIterable<string>;

/** A reader sees the old file or the whole new one. With `fsync`, that holds after a power cut too. */
export async function replaceFile(path: string, content: Content, fsync = false): Promise<void> {
  const { default: writeFileAtomic } = await import('write-file-atomic');
  // The library would end the process at a file size limit, where a write should only fail.
  if (process.listenerCount('SIGXFSZ') === 0) process.on('SIGXFSZ', () => undefined);
  // The library's own write takes no stream, and would not notice that a full disk cut it short.
  await writeFileAtomic(path, '', { fsync, tmpfileCreated: (draft) => writeFile(draft, content) });
}

/** Writes a user's file and its folder. A failure or an interrupt spoils no older file. */
export async function writeFileWhole(path: string, content: Content): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  const isDanglingLink = !existing && (await lstat(path).catch(() => undefined));
  try {
    await mkdir(dirname(path), { recursive: true });
    // A pipe or a device is written to, and not replaced.
    await (isDanglingLink || existing?.isFile() === false ? writeFile : replaceFile)(path, content);
  } catch (error) {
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
