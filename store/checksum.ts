import { crc32 } from 'node:zlib';
import { SrTapeError } from '../base/error.ts';

export const CRC_SIZE = 4;

export function appendCrc(...parts: Buffer[]): Buffer {
  const bytes = Buffer.concat([...parts, Buffer.alloc(CRC_SIZE)]);
  bytes.writeUInt32BE(crc32(bytes.subarray(0, -CRC_SIZE)), bytes.length - CRC_SIZE);
  return bytes;
}

/** The bytes before the CRC, if it matches them. */
export function stripCrc(bytes: Buffer): Buffer | undefined {
  if (bytes.length <= CRC_SIZE) return undefined;
  const body = bytes.subarray(0, -CRC_SIZE);
  return crc32(body) === bytes.readUInt32BE(body.length) ? body : undefined;
}

/** JSON that people can read, with a checksum of its content that other line ends or indents leave valid. */
export function formatCheckedJson(content: object): string {
  return `${JSON.stringify({ ...content, checksum: crc32(JSON.stringify(content)) }, null, 2)}\n`;
}

export function parseCheckedJson(text: string): { content: Record<string, unknown>; intact: boolean } {
  const parsed = parseJson(text.replace(/^\ufeff/, ''));
  if (typeof parsed !== 'object' || parsed === null) return { content: {}, intact: false };
  const { checksum, ...content }: Record<string, unknown> = { ...parsed };
  return { content, intact: checksum === crc32(JSON.stringify(content)) };
}

const JSON_LENGTH_MAX = 4 * 1024 * 1024;

/** Nothing for text that is not JSON, or is longer than any that we write. */
export function parseJson(text: string): unknown {
  try {
    return text.length > JSON_LENGTH_MAX ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Stored bytes that do not hold what they should. Whoever catches it adds which tape they are from. */
export function damage(what: string): SrTapeError {
  return new SrTapeError('damaged-tape', what);
}
