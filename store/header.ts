import { arch, platform, release } from 'node:os';
import { customAlphabet } from 'nanoid';
import { VERSION } from '../base/package.ts';
import type { TapeHeader } from './metadata.ts';

export const newTapeId: () => string = customAlphabet('0123456789abcdefghijklmnopqrstuvwxyz', 10);

let lastCreatedMs = 0;

export function newHeader(
  fields: Pick<TapeHeader, 'name' | 'role' | 'timing' | 'source' | 'server' | 'entropy'>,
): TapeHeader {
  const os = `${platform()} ${release()} ${arch()}`;
  // `list` and `latest` go by this time, so connections within one millisecond must not share it.
  lastCreatedMs = Math.max(Date.now(), lastCreatedMs + 1);
  return {
    id: newTapeId(),
    createdAt: new Date(lastCreatedMs).toISOString(),
    toolVersion: VERSION,
    os,
    ...fields,
    entropy: fields.entropy ?? null,
  };
}
