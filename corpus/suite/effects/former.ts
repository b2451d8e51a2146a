// The build that a tape was true of before an update, for a suite that was given no `--good`.

import { basename, dirname } from 'node:path';
import { orNothing } from '../../../base/error.ts';
import { realPathOf } from '../../../base/paths.ts';
import type { Reporter } from '../../../base/reporter.ts';
import type { Build } from '../../../builds/build.ts';
import { commitOf, git } from '../../../builds/git.ts';
import type { BuildResolver } from '../../../builds/resolver.ts';
import type { Tape } from '../../../store/tape.ts';
import { mergeBaseWith } from '../../pull-request/base.ts';

export class FormerBuilds {
  readonly #resolver: BuildResolver;
  readonly #reporter: Reporter;
  readonly #builds = new Map<string, Promise<Build | undefined>>();

  constructor(resolver: BuildResolver, reporter: Reporter) {
    [this.#resolver, this.#reporter] = [resolver, reporter];
  }

  /** The likeliest first: the merge base, the commit that last changed the tape's file, and the one that it names. */
  async *of(file: string, { header }: Tape): AsyncGenerator<Build> {
    const real = realPathOf(file);
    const names = [
      await mergeBaseWith(true).catch(() => undefined),
      await git(dirname(real), '--literal-pathspecs', 'log', '-1', '--format=%H', '--', basename(real)).catch(
        () => undefined,
      ),
      header.server.gitCommit?.match(/^[0-9a-f]{40,64}$/)?.[0],
    ];
    for (const commit of new Set(await Promise.all(names.map((name) => (name ? commitOf('.', name) : undefined))))) {
      const build = commit && (await this.#build(commit));
      if (build) yield build;
    }
  }

  #build(commit: string): Promise<Build | undefined> {
    const { signal, warn } = this.#reporter;
    const make = async (): Promise<Build | undefined> => {
      warn(`Trying ${commit.slice(0, 10)}, to see what the tapes' inputs did before.`);
      return orNothing(this.#resolver.resolve(commit), signal);
    };
    const build = this.#builds.get(commit) ?? make();
    this.#builds.set(commit, build);
    return build;
  }
}
