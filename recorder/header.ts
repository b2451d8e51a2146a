import { arch, platform, release } from 'node:os';
import { newTapeId, type TapeHeader } from '../store/metadata.ts';
import { VERSION } from '../wire/package.ts';

export function newHeader(fields: Pick<TapeHeader, 'name' | 'role' | 'timing' | 'source' | 'server'>): TapeHeader {
  const os = `${platform()} ${release()} ${arch()}`;
  return { id: newTapeId(), createdAt: new Date().toISOString(), toolVersion: VERSION, os, ...fields };
}
