import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, realpath, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { SrTapeError } from '../../base/error.ts';
import { isRunning } from '../../base/scratch.ts';
import { cacheFolder } from '../cache.ts';
import { git } from '../git.ts';
import { checkOut } from './checkout.ts';

/**
 * A temporary checkout of a repository. It leaves no trace in the user's `.git`,
 * even after a kill. Cargo's `target` folders outlive it, for the next one to start from.
 */
export class Worktree implements AsyncDisposable {
  readonly repository: string;
  readonly path: string;
  readonly #slot: string;

  private constructor(repository: string, slot: string) {
    this.repository = repository;
    this.path = join(slot, 'tree');
    this.#slot = slot;
  }

  static async create(cwd: string): Promise<Worktree> {
    const top = await git(cwd, 'rev-parse', '--show-toplevel').catch(() => {
      throw new SrTapeError('not-a-repository', `${cwd} is not in a git repository. Run this in the game's checkout.`);
    });
    const repository = await realpath(top);
    const worktree = new Worktree(repository, await claimSlot(repository));
    try {
      await worktree.#clear();
      return worktree;
    } catch (error) {
      await worktree[Symbol.asyncDispose]();
      throw error;
    }
  }

  async checkout(commit: string, signal?: AbortSignal): Promise<void> {
    const gitFolder = await git(this.repository, 'rev-parse', '--absolute-git-dir');
    await this.#restoreTargets();
    await checkOut({ gitFolder, checkout: this.repository }, this.path, commit, signal);
  }

  /** The user's checkouts of the repository, each before any that it lies in. */
  async usersCheckouts(): Promise<string[]> {
    const listing = await git(this.repository, 'worktree', 'list', '--porcelain');
    const others = Array.from(listing.matchAll(/^worktree (.+)\n(?!bare)/gm), ([, path = '']) => path);
    return [this.repository, ...others].sort((left, right) => right.length - left.length);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#clear();
    await rm(join(this.#slot, 'lock'), { force: true });
  }

  async #clear(): Promise<void> {
    if (!existsSync(this.path)) return;
    const listing = await git(this.path, 'ls-files', '--others', '--directory', '-z').catch(() => '');
    const kept = join(this.#slot, 'targets');
    await mkdir(kept, { recursive: true });
    for (const target of listing.split('\0').filter((path) => /(^|\/)target\/$/.test(path))) {
      await rename(join(this.path, target), join(kept, encodeURIComponent(target))).catch(() => undefined);
    }
    await rm(this.path, { recursive: true, force: true, maxRetries: 3 });
  }

  async #restoreTargets(): Promise<void> {
    const kept = join(this.#slot, 'targets');
    for (const name of await readdir(kept).catch(() => [])) {
      const target = join(this.path, decodeURIComponent(name));
      await mkdir(dirname(target), { recursive: true });
      await rename(join(kept, name), target);
    }
  }
}

/** A folder that no other running process uses. Its path is the same from run to run, as cargo's cache needs. */
async function claimSlot(repository: string): Promise<string> {
  const root = await cacheFolder('builds');
  const name = createHash('sha256').update(repository).digest('hex').slice(0, 12);
  for (let index = 0; ; index++) {
    const slot = join(root, `${name}-${index}`);
    const lock = join(slot, 'lock');
    await mkdir(slot, { recursive: true });
    const holder = Number(await readFile(lock, 'utf8').catch(() => ''));
    if (holder > 0 && !isRunning(holder)) await rm(lock, { force: true });
    try {
      await writeFile(lock, String(process.pid), { flag: 'wx' });
      return slot;
    } catch (error) {
      if (!existsSync(lock)) throw error;
    }
  }
}
