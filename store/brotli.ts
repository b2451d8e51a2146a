import { promisify } from 'node:util';
import { type BrotliOptions, brotliCompress, brotliCompressSync, brotliDecompress, constants } from 'node:zlib';
import { damage } from './checksum.ts';

/** On snapshots, each gives a third to twice more output than the one before. Above 7 it is far slower, for no gain. */
const QUALITY = { best: 7, usual: 5, hurried: 3, quickest: 0 };
export type Effort = keyof typeof QUALITY;

/** A snapshot resembles the last few dozen. A window that reaches further costs memory and gains little. */
const WINDOW = { steps: 64, bitsMin: 18, bitsMax: 22 };

function optionsFor(bytes: Buffer, quality: number, windowBits: number): BrotliOptions {
  const params = {
    [constants.BROTLI_PARAM_QUALITY]: quality,
    [constants.BROTLI_PARAM_LGWIN]: Math.min(Math.max(windowBits, WINDOW.bitsMin), WINDOW.bitsMax),
    [constants.BROTLI_PARAM_SIZE_HINT]: bytes.length,
  };
  return { params, chunkSize: 64 * 1024 };
}

export function compress(bytes: Buffer, steps: number, effort: Effort): Promise<Buffer> {
  const windowBits = Math.ceil(Math.log2((WINDOW.steps * bytes.length) / Math.max(steps, 1)));
  return promisify(brotliCompress)(
    bytes,
    optionsFor(bytes, QUALITY[effort], effort === 'best' ? WINDOW.bitsMax : windowBits),
  );
}

export function compressAtOnce(bytes: Buffer): Buffer {
  return brotliCompressSync(bytes, optionsFor(bytes, QUALITY.quickest, WINDOW.bitsMax));
}

export async function inflate(stored: Buffer, size: number): Promise<Buffer> {
  // One output chunk of the right size spares a copy, and the maximum stops a stream that lies about it.
  const options = { maxOutputLength: size + 1, chunkSize: Math.max(size + 1, constants.Z_MIN_CHUNK) };
  const bytes = await promisify(brotliDecompress)(stored, options).catch(() => undefined);
  if (bytes?.length !== size) throw damage('a block does not expand to its stated size');
  return bytes;
}
