// A folder that is on its way into or out of the store has a name that no reader takes for a tape.
import { hash } from 'node:crypto';
import { readdir, rm } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { isRunning } from '../base/scratch.ts';

let count = 0;

/** A store can be shared between machines, and a process id means something only on its own. */
function hostTag(): string {
  return hash('sha256', hostname()).slice(0, 8);
}

/** A name beside a tape's folder that no other process will choose. */
export function nameAside(folder: string): string {
  return `${folder}.${hostTag()}-${process.pid}-${count++}.part`;
}

/** A killed process cannot clear up, so the next one to write does. */
export async function sweepAside(storePath: string): Promise<void> {
  const ours = new RegExp(`^\\w{10}\\.${hostTag()}-(\\d+)-\\d+\\.part$`);
  for (const name of await readdir(storePath).catch(() => [])) {
    const pid = Number(ours.exec(name)?.[1]);
    if (pid && !isRunning(pid))
      await rm(join(storePath, name), { recursive: true, force: true }).catch(() => undefined);
  }
}
