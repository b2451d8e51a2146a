import { writeFileSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { Socket } from 'node:net';
import { codeOf, messageOf, SrTapeError } from './error.ts';

export type Content = string | Uint8Array | Iterable<string> | AsyncIterable<string | Uint8Array>;

/** A reader sees the old file or the whole new one. With `fsync`, that holds after a power cut too. */
export async function replaceFile(path: string, content: Content, fsync = false): Promise<void> {
  const { default: writeFileAtomic } = await import('write-file-atomic');
  // The library would end the process at a file size limit, where a write should only fail.
  if (process.listenerCount('SIGXFSZ') === 0) process.on('SIGXFSZ', () => undefined);
  // The library's own write takes no stream, and would not notice that a full disk cut it short.
  await writeFileAtomic(path, '', { fsync, tmpfileCreated: (draft) => writeFile(draft, content) });
}

export function cannotWrite(what: string, error: unknown): SrTapeError {
  const cause = { EISDIR: 'it is a folder', ENOSPC: 'the disk is full', EACCES: 'permission is denied' }[
    codeOf(error) ?? ''
  ];
  return new SrTapeError('unwritable', `Cannot write ${what}: ${cause ?? messageOf(error)}.`);
}

/** It throws if a file does not take all of `text`. Node's own stream for a file passes over a short write. */
export function writeToStdout(text: string): void {
  const stdout: NodeJS.WritableStream = process.stdout;
  try {
    if (stdout instanceof Socket) stdout.write(text);
    else writeFileSync(process.stdout.fd, text);
  } catch (error) {
    throw cannotWrite('the output', error);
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
