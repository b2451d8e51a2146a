import { existsSync } from 'node:fs';
import { mkdir, readdir, realpath, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { SrTapeError } from '../../base/error.ts';
import { git, gitFiles } from '../git.ts';
import { checkOut } from './checkout.ts';
import { explainIfDiskFull } from './full-disk.ts';
import { claimSlot, releaseSlot } from './slot.ts';

/**
 * A temporary checkout of a repository. It leaves no trace in the user's `.git`,
 * even after a kill. Cargo's `target` folders outlive it, for the next one to start from.
 */
export class Worktree implements AsyncDisposable {
  readonly repository: string;
  readonly path: string;
  readonly #slot: string;
  /** Where the `target` folders are while there is no checkout. */
  readonly #targets: string;

  private constructor(repository: string, slot: string) {
    this.repository = repository;
    this.path = join(slot, 'tree');
    this.#slot = slot;
    this.#targets = join(slot, 'targets');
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
    try {
      await this.#restoreTargets();
      await checkOut({ gitFolder, checkout: this.repository }, this.path, commit, signal);
    } catch (error) {
      signal?.throwIfAborted();
      throw await explainIfDiskFull(error, this.#slot);
    }
  }

  /** The user's checkouts of the repository, each before any that it lies in. */
  async usersCheckouts(): Promise<string[]> {
    const listing = await git(this.repository, 'worktree', 'list', '--porcelain');
    const others = Array.from(listing.matchAll(/^worktree (.+)\n(?!bare)/gm), ([, path = '']) => path);
    return [this.repository, ...others].sort((left, right) => right.length - left.length);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#clear();
    await releaseSlot(this.#slot);
  }

  async #clear(): Promise<void> {
    if (!existsSync(this.path)) return;
    const untracked = await gitFiles(this.path, '--others', '--directory').catch(() => []);
    // On a full disk the tree must still go, though its targets go with it.
    await mkdir(this.#targets, { recursive: true }).catch(() => undefined);
    for (const target of untracked.filter((path) => /(^|\/)target\/$/.test(path))) {
      await rename(join(this.path, target), join(this.#targets, encodeURIComponent(target))).catch(() => undefined);
    }
    await rm(this.path, { recursive: true, force: true, maxRetries: 3 });
  }

  async #restoreTargets(): Promise<void> {
    for (const name of await readdir(this.#targets).catch(() => [])) {
      const target = join(this.path, decodeURIComponent(name));
      await mkdir(dirname(target), { recursive: true });
      await rename(join(this.#targets, name), target);
    }
  }
}
