import { arch, platform, release } from 'node:os';
import { customAlphabet } from 'nanoid';
import { VERSION } from '../base/package.ts';
import { FORMAT_VERSION, maskedHeader, type TapeHeader } from './metadata.ts';

export const newTapeId: () => string = customAlphabet('0123456789abcdefghijklmnopqrstuvwxyz', 10);

export function newHeader(
  fields: Pick<TapeHeader, 'name' | 'role' | 'timing' | 'source' | 'resumedAfter' | 'server' | 'entropy'>,
): TapeHeader {
  const os = `${platform()} ${release()} ${arch()}`;
  return maskedHeader({
    format: FORMAT_VERSION,
    id: newTapeId(),
    createdAt: new Date().toISOString(),
    toolVersion: VERSION,
    os,
    ...fields,
    entropy: fields.entropy ?? null,
  });
}
