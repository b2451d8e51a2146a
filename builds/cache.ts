import { constants } from 'node:fs';
import { access, mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { ScratchFolder } from '../base/scratch.ts';

let fallback: ScratchFolder | undefined;

/** A folder that lasts as long as this process. */
export function processFolder(): string {
  fallback ??= new ScratchFolder();
  return fallback.path;
}

/** A folder for what can be made again. Without a writable home it lasts only as long as this process. */
export async function cacheFolder(name: string): Promise<string> {
  const base = process.env.XDG_CACHE_HOME || process.env.LOCALAPPDATA || join(homedir(), '.cache');
  const prepare = async (path: string): Promise<string> => {
    await mkdir(path, { recursive: true });
    await access(path, constants.W_OK);
    return path;
  };
  return prepare(join(base, 'sr-tape', name)).catch(() => prepare(join(processFolder(), name)));
}
