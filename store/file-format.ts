import { appendCrc, CRC_SIZE } from './checksum.ts';

/** As in PNG, a change of line ends or a lost high bit shows here. The NUL makes git treat the file as binary. */
export const MAGIC: Buffer = Buffer.from('\x89SRTAPE\r\n\x1a\n\0', 'latin1');

export const PREAMBLE_SIZE: number = MAGIC.length + 4 + CRC_SIZE;

export const SECTION_TAGS = ['HEAD', 'BLCK', 'ANNO', 'SEAL'] as const;
export type SectionTag = (typeof SECTION_TAGS)[number];

export const SECTION_HEAD_SIZE = 8;

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

export function encodePreamble(version: number): Buffer {
  return appendCrc(MAGIC, uint32(version));
}

export function encodeSection(tag: SectionTag, body: Buffer): Buffer {
  return appendCrc(Buffer.from(tag), uint32(body.length), body);
}
