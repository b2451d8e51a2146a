import type { Project } from '../config/project.ts';
import { type Build, commitOfRevision } from './build.ts';
import { BuildResolver, type StartOptions } from './resolver.ts';

/** A build that is in use. A revision's checkout stays until the last lease on it is disposed of. */
export interface BuildLease extends AsyncDisposable {
  build: Build;
  share(): BuildLease;
}

export async function leaseBuild(project: Project, text: string, options: StartOptions): Promise<BuildLease> {
  const resolver = new BuildResolver(project, options);
  const build = await resolver.resolve(text).catch(async (error: unknown) => {
    await resolver[Symbol.asyncDispose]();
    throw error;
  });
  const leases = new Set<BuildLease>();
  const share = (): BuildLease => {
    const dispose = async (): Promise<void> => {
      if (leases.delete(lease) && leases.size === 0) await resolver[Symbol.asyncDispose]();
    };
    const lease: BuildLease = { build, share, [Symbol.asyncDispose]: dispose };
    leases.add(lease);
    return lease;
  };
  return share();
}

/** The build of a command that starts it again and again, while its user may be changing it. */
export class PlayedBuild implements AsyncDisposable {
  /** As the user typed it. */
  readonly text: string;
  readonly #project: Project;
  readonly #options: StartOptions;
  #lease: BuildLease;

  private constructor(project: Project, text: string, options: StartOptions, lease: BuildLease) {
    [this.#project, this.text, this.#options, this.#lease] = [project, text, options, lease];
  }

  static async open(project: Project, text: string, options: StartOptions): Promise<PlayedBuild> {
    return new PlayedBuild(project, text, options, await leaseBuild(project, text, options));
  }

  /** As it was when it was opened, or last replaced. */
  get build(): Build {
    return this.#lease.build;
  }

  /** A file is looked at anew, so that a tape never has the hash of the binary before. A revision stays at its commit. */
  async lease(): Promise<BuildLease> {
    return commitOfRevision(this.build) ? this.#lease.share() : leaseBuild(this.#project, this.text, this.#options);
  }

  async replace(lease: BuildLease): Promise<void> {
    await using _earlier = this.#lease;
    this.#lease = lease.share();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#lease[Symbol.asyncDispose]();
  }
}
