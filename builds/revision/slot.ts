import { hash } from 'node:crypto';
import { mkdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { hasCode } from '../../base/error.ts';
import { isRunning } from '../../base/scratch.ts';
import { cacheFolder } from '../cache.ts';
import { explainIfDiskFull } from './full-disk.ts';

/** A lock is empty for a moment while it is made. After this long, its maker has died. */
const EMPTY_LOCK_MS = 60_000;

const lockOf = (slot: string): string => join(slot, 'lock');

/** A folder that no other running process uses. Its path is the same from run to run, as cargo's cache needs. */
export async function claimSlot(repository: string): Promise<string> {
  const root = await cacheFolder('builds');
  const name = hash('sha256', repository).slice(0, 12);
  try {
    for (let index = 0; ; index++) {
      const slot = join(root, `${name}-${index}`);
      if (await claim(slot)) return slot;
    }
  } catch (error) {
    throw await explainIfDiskFull(error, root);
  }
}

export function releaseSlot(slot: string): Promise<void> {
  return rm(lockOf(slot), { force: true });
}

/** False only if another process has it. Any other failure would repeat in every slot. */
async function claim(slot: string): Promise<boolean> {
  await mkdir(slot, { recursive: true });
  if (await isAbandoned(lockOf(slot))) await releaseSlot(slot);
  try {
    await writeFile(lockOf(slot), String(process.pid), { flag: 'wx' });
    return true;
  } catch (error) {
    if (hasCode(error, 'EEXIST')) return false;
    // The lock was made by us, and then took no bytes.
    if (error instanceof Error && 'syscall' in error && error.syscall !== 'open') await releaseSlot(slot);
    throw error;
  }
}

async function isAbandoned(lock: string): Promise<boolean> {
  try {
    const holder = Number(await readFile(lock, 'utf8'));
    return holder > 0 ? !isRunning(holder) : Date.now() - (await stat(lock)).mtimeMs > EMPTY_LOCK_MS;
  } catch {
    return false;
  }
}
