import { SrTapeError } from '../base/error.ts';

export const PREFIXES = ['u32be', 'u32le', 'u16be', 'u16le'] as const;

/** The width and byte order of a frame's length. */
export type Prefix = (typeof PREFIXES)[number];

export function isPrefix(name: unknown): name is Prefix {
  return PREFIXES.some((prefix) => prefix === name);
}

export function prefixSize(prefix: Prefix): 2 | 4 {
  return prefix === 'u16be' || prefix === 'u16le' ? 2 : 4;
}

export function readLength(bytes: Buffer, prefix: Prefix): number {
  const size = prefixSize(prefix);
  return prefix === 'u32be' || prefix === 'u16be' ? bytes.readUIntBE(0, size) : bytes.readUIntLE(0, size);
}

/** A payload with its length in front. */
export function frame(payload: Uint8Array, prefix: Prefix = 'u32be'): Buffer {
  const size = prefixSize(prefix);
  if (payload.length >= 256 ** size) {
    throw new SrTapeError('frame-too-long', `A frame of ${payload.length} bytes does not fit a ${prefix} prefix.`);
  }
  const framed = Buffer.allocUnsafe(size + payload.length);
  if (prefix.endsWith('be')) framed.writeUIntBE(payload.length, 0, size);
  else framed.writeUIntLE(payload.length, 0, size);
  framed.set(payload, size);
  return framed;
}

/** The prefix that need not be detected. A 16-bit one cannot be, so it is taken from the tape. */
export function knownPrefix(configured: Prefix | undefined, recorded: Prefix | undefined): Prefix | undefined {
  return configured ?? (recorded && prefixSize(recorded) === 2 ? recorded : undefined);
}
