import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { windows1252toString } from '@exodus/bytes/single-byte.js';
import { codeOf, messageOf, SrTapeError } from './error.ts';
import type { Warn } from './reporter.ts';

/** The one place where a file that a person saved becomes text, with `\n` line ends and no BOM. */
export async function readTextFile(path: string, warn: Warn): Promise<string> {
  const bytes = await readFile(path).catch((error: unknown) => {
    const cause = { ENOENT: 'there is no such file', EISDIR: 'it is a folder' }[codeOf(error) ?? ''];
    throw new SrTapeError('unreadable-file', `Cannot read ${path}: ${cause ?? messageOf(error)}.`);
  });
  return decodeText(bytes, path, warn);
}

const PIECE_BYTES = 256 * 1024;

/** The lines of `readTextFile`, some thousands at a time. Of a UTF-8 file it holds no more than that. */
export async function* readLines(path: string, warn: Warn): AsyncGenerator<string[]> {
  let rest = Buffer.alloc(0);
  const isLong = ((await stat(path).catch(() => undefined))?.size ?? 0) > PIECE_BYTES;
  if (isLong && (await isPlainUtf8(path))) {
    for await (const chunk of createReadStream(path, { highWaterMark: PIECE_BYTES })) {
      const bytes = Buffer.concat([rest, chunk]);
      const end = bytes.lastIndexOf('\n') + 1;
      rest = bytes.subarray(end);
      yield linesOf(decodeText(bytes.subarray(0, end), path, warn));
    }
    yield linesOf(decodeText(rest, path, warn));
  } else yield linesOf(await readTextFile(path, warn));
}

async function isPlainUtf8(path: string): Promise<boolean> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  try {
    for await (const chunk of createReadStream(path))
      if (decoder.decode(chunk, { stream: true }).includes('\0')) return false;
    return decoder.decode() === '';
  } catch {
    return false;
  }
}

/** What follows the last line end is no line, unless there is something on it. */
function linesOf(text: string): string[] {
  const lines = text.split('\n');
  if (lines.at(-1)?.trim() === '') lines.pop();
  return lines;
}

export function decodeText(bytes: Buffer, name: string, warn: Warn): string {
  const order = utf16Order(bytes);
  const decoded = order ? decodeUtf16(bytes, order, name) : decodeEightBit(bytes, name, warn);
  // A text-mode write of CRLF text gives CR CR LF, which is one line end. Ctrl-Z ends files joined by `copy`.
  const text = decoded.replace(/\r\r\n|\r\n?/g, '\n').replace(/^\ufeff+/gm, '');
  const nul = text.indexOf('\0');
  if (nul >= 0) {
    const line = text.slice(0, nul).split('\n').length;
    throw badText(`${name}:${line}`, 'it holds NUL bytes, so it is binary or mixes UTF-16 with UTF-8');
  }
  return text.endsWith('\x1a') ? text.slice(0, -1) : text;
}

function utf16Order(bytes: Buffer): 'le' | 'be' | undefined {
  const [first, second] = bytes;
  if (first === undefined || second === undefined) return undefined;
  // Without a BOM, the first character is still ASCII in every format that we read.
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'le';
  return (first === 0xfe && second === 0xff) || (first === 0 && second !== 0) ? 'be' : undefined;
}

function decodeUtf16(bytes: Buffer, order: 'le' | 'be', name: string): string {
  try {
    return new TextDecoder(`utf-16${order}`, { fatal: true }).decode(bytes);
  } catch {
    throw badText(name, 'it starts as UTF-16, but is cut or mixed');
  }
}

function decodeEightBit(bytes: Buffer, name: string, warn: Warn): string {
  if (isUtf8(bytes)) return bytes.toString('utf8');
  const latin1 = bytes.toString('latin1');
  const lines = latin1.split('\n');
  const isValid = (line: string): boolean => isUtf8(Buffer.from(line, 'latin1'));
  const where = `${name}:${lines.findIndex((line) => !isValid(line)) + 1}`;
  if (latin1.includes('\0')) return latin1;
  if (latin1.startsWith('\xef\xbb\xbf') || lines.some((line) => /[\x80-\xff]/.test(line) && isValid(line))) {
    throw badText(where, 'this line is not UTF-8, although the rest of the file is');
  }
  warn(`${where}: not UTF-8, so the file is read as Windows-1252. Save it as UTF-8 if accents come out wrong.`);
  // Node 20's own decoder takes Windows-1252 for Latin-1.
  return windows1252toString(bytes);
}

function badText(where: string, cause: string): SrTapeError {
  return new SrTapeError('bad-text', `${where}: ${cause}. Save it as UTF-8.`);
}
