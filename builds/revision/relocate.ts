import { readlink, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { isInside, pathsDownTo, realPathOf } from '../../base/paths.ts';
import { QUOTED_WORD, shellWord, splitWords } from '../../base/shell.ts';
import { git } from '../git.ts';
import type { Worktree } from './worktree.ts';

/** Turns paths into the user's checkout and build output into paths into ours, through whatever links they go. */
export class Relocation {
  readonly #moves: [from: string, to: string][];

  /** The first move that fits a path holds. */
  constructor(moves: [from: string, to: string][]) {
    this.#moves = moves.map(([from, to]) => [realPathOf(from), to]);
  }

  get usersFolders(): string[] {
    return this.#moves.map(([from]) => from);
  }

  /** A relative path, and one that leads elsewhere, stay as they are. */
  path(text: string): string {
    const path = text.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, homedir());
    if (!isAbsolute(path) || this.#moves.some(([, to]) => isInside(to, path))) return text;
    for (const [from, to] of this.#moves) {
      // The shortest start that leads there counts, since a later link, such as `target`, is the user's alone.
      const start = pathsDownTo(resolve(path)).find((one) => isInside(from, realPathOf(one)));
      if (start) return join(to, relative(from, realPathOf(start)), relative(start, resolve(path)));
    }
    return text;
  }

  /** A path, or `name=path`. */
  word(text: string): string {
    const [, name = '', value = ''] = /^([\w-]+=)?(.*)$/s.exec(text) ?? [];
    return name + this.path(value);
  }

  commandLine(line: string): string {
    return line.replace(QUOTED_WORD, (quoted) => {
      const [, before = '', inner = '', after = ''] = /^(\(*)(.*?)([;)]*)$/s.exec(quoted) ?? [];
      const [word = ''] = splitWords(inner);
      const moved = this.word(word);
      if (moved === word) return quoted;
      // What a shell would still expand is left for it.
      const [, name = '', fixed = '', expanded = ''] = /^([\w-]+=)?([^$*?]*)(.*)$/s.exec(moved) ?? [];
      return before + name + shellWord(fixed) + expanded + after;
    });
  }
}

/** Makes each committed link lead where it does for the user, but never into the user's checkout or build output. */
export async function redirectLinks({ path: tree, repository }: Worktree, relocation: Relocation): Promise<void> {
  const staged = await git(tree, 'ls-files', '--stage', '-z');
  for (const [, name = ''] of staged.matchAll(/(?:^|\0)120000 \w+ 0\t([^\0]+)/g)) {
    const link = join(tree, name);
    const target = await readlink(link).catch(() => undefined);
    if (target === undefined || isInside(tree, resolve(dirname(link), target))) continue;
    await rm(link);
    if (basename(name) !== 'target') await symlink(relocation.path(resolve(repository, dirname(name), target)), link);
  }
}
