import { matchAddress } from '../base/address.ts';
import { SrTapeError } from '../base/error.ts';
import { splitWords } from '../base/shell.ts';
import { didYouMean } from '../base/suggest.ts';
import type { Project } from '../config/project.ts';
import { type Build, type BuildSpec, gauntletBuild, isProgram, processBuild, runningBuild } from './build.ts';
import { saveSettingsOf } from './files/saves.ts';
import { adviceOnMissingRevision, commitOf } from './git.ts';
import { buildRevision, type Recipe } from './revision/build.ts';
import { Worktree } from './revision/worktree.ts';

export interface StartOptions {
  /** Replaces the server's arguments, which are `--test-mode --port 0` unless its `builds:` entry has others. */
  serverArgs?: string;
  /** How long a server may take to print `LISTENING:`, in ms. */
  startTimeout?: number;
}

/** Turns what users type for a build into one. Disposing of it removes the worktrees that it made. */
export class BuildResolver implements AsyncDisposable {
  readonly #project: Project;
  readonly #builds: Map<string, BuildSpec>;
  readonly #overrides: Omit<BuildSpec, 'command'>;
  readonly #worktrees: Worktree[] = [];

  constructor(project: Project, { serverArgs, startTimeout }: StartOptions, usualStartMs?: number) {
    this.#project = project;
    this.#builds = new Map(Object.entries(project.config.builds ?? {}));
    this.#overrides = {
      usualStartMs,
      ...(serverArgs !== undefined && { args: splitWords(serverArgs) }),
      ...(startTimeout !== undefined && { startTimeoutMs: startTimeout }),
    };
  }

  async resolve(text: string): Promise<Build> {
    const { base, reporter } = this.#project;
    const named = this.#builds.get(text);
    const spec = { ...(named ?? { command: text }), ...this.#overrides };
    const gauntlet = /^gauntlet(?::(.*))?$/.exec(spec.command);
    if (gauntlet) return gauntletBuild(text, gauntlet[1], spec);
    const address = matchAddress(spec.command);
    if (address) return runningBuild(address);
    if (named) return processBuild(text, spec, base);
    if (isProgram(text) || /\S\s+\S/.test(text)) return processBuild(text, spec, process.cwd());
    const commit = await commitOf(process.cwd(), text);
    if (!commit) {
      const kinds = 'a name under builds:, gauntlet, host:port, a file, a command line or a git revision';
      const suggestion =
        didYouMean(text, [...this.#builds.keys(), 'gauntlet']) || (await adviceOnMissingRevision(process.cwd()));
      throw new SrTapeError('no-such-build', `There is no build "${text}". A build is ${kinds}.${suggestion}`);
    }
    reporter.progress(`Building ${text} (${commit.slice(0, 10)})`);
    return buildRevision(await this.openWorktree(), commit, text, this.recipe(), reporter.signal);
  }

  async openWorktree(): Promise<Worktree> {
    const worktree = await Worktree.create(process.cwd());
    this.#worktrees.push(worktree);
    return worktree;
  }

  /** What is given here counts from the working directory, and wins over the config. */
  recipe(given: { build?: string; server?: string } = {}): Recipe {
    const { base, config } = this.#project;
    const [command, server] = [given.build ?? config.build, given.server ?? config.server];
    const named = server === undefined ? undefined : this.#builds.get(server);
    const serverBase = named || given.server === undefined ? base : process.cwd();
    return {
      build: command === undefined ? undefined : { command, base: given.build === undefined ? base : process.cwd() },
      server: server === undefined ? undefined : { spec: named ?? { command: server }, base: serverBase },
      overrides: this.#overrides,
      saves: saveSettingsOf(this.#project).named,
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const worktree of this.#worktrees.splice(0)) await worktree[Symbol.asyncDispose]();
  }
}
