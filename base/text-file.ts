// The one place where a file that a person saved becomes text, with `\n` line ends and no BOM.
import { createReadStream } from 'node:fs';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { codeOf, messageOf, SrTapeError } from './error.ts';

export async function readTextFile(path: string): Promise<string> {
  let text = '';
  for await (const piece of readPieces(path)) text += piece;
  return text;
}

/** Some thousands at a time. What follows the last line end is no line, unless there is something on it. */
export async function* readLines(path: string): AsyncGenerator<string[]> {
  for await (const piece of readPieces(path))
    yield piece.split('\n').filter((line, index, all) => index < all.length - 1 || line.trim() !== '');
}

export function decodeText(bytes: Buffer, name: string): string {
  try {
    return withPlainLines(decoderFor(bytes).decode(bytes));
  } catch {
    throw notUtf8(name);
  }
}

/** Each but the last ends with a line end. */
async function* readPieces(path: string): AsyncGenerator<string> {
  let decoder: ReturnType<typeof decoderFor> | undefined;
  let rest = '';
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: 256 * 1024 })) {
      decoder ??= decoderFor(chunk);
      const text = decoder.decode(chunk, { stream: true });
      const end = text.lastIndexOf('\n') + 1;
      if (end > 0) yield withPlainLines(rest + text.slice(0, end));
      rest = end > 0 ? text.slice(end) : rest + text;
    }
    yield withPlainLines(rest + (decoder?.decode() ?? ''));
  } catch (error) {
    if (error instanceof TypeError) throw notUtf8(path);
    const cause = { ENOENT: 'there is no such file', EISDIR: 'it is a folder' }[codeOf(error) ?? ''];
    throw new SrTapeError('unreadable-file', `Cannot read ${path}: ${cause ?? messageOf(error)}.`);
  }
}

const decoderFor = (start: Buffer) => new TextDecoder(getBOMEncoding(start) ?? 'utf-8', { fatal: true });

/** A text-mode write of CRLF text gives CR CR LF. Files that were joined have a BOM each, and `copy` adds Ctrl-Z. */
function withPlainLines(text: string): string {
  if (text.includes('\0')) throw new TypeError('NUL is not text.');
  // biome-ignore lint/suspicious/noControlCharactersInRegex: Ctrl-Z is meant
  return text.replace(/\r\r\n|\r\n?/g, '\n').replace(/^\ufeff+|\x1a$/gm, '');
}

const notUtf8 = (name: string): SrTapeError => new SrTapeError('bad-text', `${name} is not UTF-8. Save it as UTF-8.`);
