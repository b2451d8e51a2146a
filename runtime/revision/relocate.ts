import { homedir } from 'node:os';
import { isAbsolute, join, relative, resolve } from 'node:path';
import { isInside, pathsDownTo, realPathOf } from '../../base/paths.ts';
import { QUOTED_WORD, shellWord, splitWords } from '../../base/shell.ts';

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
    if (!isAbsolute(path)) return text;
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
