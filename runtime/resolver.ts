import { matchAddress } from '../base/address.ts';
import { SrTapeError } from '../base/error.ts';
import type { Reporter } from '../base/reporter.ts';
import { didYouMean } from '../base/suggest.ts';
import { type Build, type BuildSpec, gauntletBuild, isFile, processBuild, runningBuild } from './build.ts';
import { commitOf } from './git.ts';
import { buildRevision, type Recipe } from './revision.ts';
import { Worktree } from './worktree.ts';

/** What the config says about builds. */
export interface BuildSettings {
  /** The config's folder, from which its paths count. */
  base: string;
  builds: Map<string, BuildSpec>;
  /** The command that builds a checkout. */
  build: string | undefined;
  /** The server in a built checkout: a path, a command line, or a name under `builds`. */
  server: string | undefined;
}

/** Turns what users type for a build into one. Disposing of it removes the worktrees that it made. */
export class BuildResolver implements AsyncDisposable {
  readonly #settings: BuildSettings;
  readonly #overrides: Omit<BuildSpec, 'command'>;
  readonly #reporter: Reporter;
  readonly #worktrees: Worktree[] = [];

  constructor(settings: BuildSettings, overrides: Omit<BuildSpec, 'command'>, reporter: Reporter) {
    this.#settings = settings;
    this.#overrides = overrides;
    this.#reporter = reporter;
  }

  async resolve(text: string): Promise<Build> {
    const { builds, base } = this.#settings;
    const named = builds.get(text);
    const spec = { ...(named ?? { command: text }), ...this.#overrides };
    const gauntlet = /^gauntlet(?::(.*))?$/.exec(spec.command);
    if (gauntlet) return gauntletBuild(text, gauntlet[1], spec);
    const address = matchAddress(spec.command);
    if (address) return runningBuild(address);
    if (named) return processBuild(text, spec, base);
    if (isFile(text) || /\S\s+\S/.test(text)) return processBuild(text, spec, process.cwd());
    const commit = await commitOf(process.cwd(), text);
    if (!commit) {
      const kinds = 'a name under builds:, gauntlet, host:port, a file, a command line or a git revision';
      const suggestion = didYouMean(text, [...builds.keys(), 'gauntlet']);
      throw new SrTapeError('no-such-build', `There is no build "${text}". A build is ${kinds}.${suggestion}`);
    }
    this.#reporter.progress(`Building ${text} (${commit.slice(0, 10)})`);
    return buildRevision(await this.openWorktree(), commit, text, this.recipe(), this.#reporter.signal);
  }

  async openWorktree(): Promise<Worktree> {
    const worktree = await Worktree.create(process.cwd());
    this.#worktrees.push(worktree);
    return worktree;
  }

  /** What is given here counts from the working directory, and wins over the config. */
  recipe(given: { build?: string; server?: string } = {}): Recipe {
    const { builds, base } = this.#settings;
    const [command, server] = [given.build ?? this.#settings.build, given.server ?? this.#settings.server];
    const named = server === undefined ? undefined : builds.get(server);
    const serverBase = named || given.server === undefined ? base : process.cwd();
    return {
      build: command === undefined ? undefined : { command, base: given.build === undefined ? base : process.cwd() },
      server: server === undefined ? undefined : { spec: named ?? { command: server }, base: serverBase },
      overrides: this.#overrides,
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const worktree of this.#worktrees.splice(0)) await worktree[Symbol.asyncDispose]();
  }
}
