import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { causeOf, hasCode, SrTapeError } from './error.ts';

const openFolders = new Set<string>();
let started = false;

/** A temporary folder that goes when it is disposed, or when the process exits. */
export class ScratchFolder implements Disposable {
  readonly path: string;

  constructor() {
    if (!started) start();
    try {
      this.path = mkdtempSync(join(tmpdir(), `sr-tape-scratch-${process.pid}-`));
    } catch (error) {
      throw new SrTapeError(
        'no-scratch',
        `Cannot write to ${tmpdir()}: ${causeOf(error)}. Set TMPDIR to another folder.`,
      );
    }
    openFolders.add(this.path);
  }

  [Symbol.dispose](): void {
    remove(this.path);
  }
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, 'EPERM');
  }
}

function start(): void {
  started = true;
  process.once('exit', () => openFolders.forEach(remove));
  try {
    // A killed process cannot clear up, so the next one does.
    for (const name of readdirSync(tmpdir())) {
      const pid = /^sr-tape-scratch-(\d+)-\w{6}$/.exec(name)?.[1];
      if (pid && !isRunning(Number(pid))) remove(join(tmpdir(), name));
    }
  } catch {
    // The constructor reports a temporary folder that cannot be used.
  }
}

function remove(path: string): void {
  openFolders.delete(path);
  try {
    rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  } catch {
    // It is another user's, or still in use; a later sweep takes it.
  }
}
