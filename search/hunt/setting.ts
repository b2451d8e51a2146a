import type { ProcessBuild } from '../../builds/build.ts';
import { serverArgsFor, startedWith, startOf } from '../../builds/origin.ts';
import type { Project } from '../../config/project.ts';
import type { RunOptions } from '../../replayer/options.ts';
import { Runner } from '../../replayer/runner.ts';
import type { StartState } from '../../store/start-state.ts';
import type { Knowledge } from './explorer.ts';

export interface Builds {
  build: ProcessBuild;
  good: ProcessBuild | undefined;
}

/** The builds, started in one way, and what is known of the map that they then have. */
export interface Setting extends Builds {
  /** What `--server-args` must be, if the hunt chose the arguments. */
  serverArgs: string | null;
  /** The tape whose saves it starts from. */
  saves?: { tape: string; start: StartState };
  knowledge: Knowledge;
}

export function withSeed(build: ProcessBuild, seed: number): ProcessBuild {
  const words = startOf({ ...build.origin, command: null }) ?? [];
  const others = words.filter((word, index) => word !== '--seed' && words[index - 1] !== '--seed');
  return startedWith(build, [...others, '--seed', String(seed), '--port', '0']);
}

export function argsIfOther({ origin }: ProcessBuild, usual: ProcessBuild): string | null {
  const args = serverArgsFor(origin) ?? null;
  return args === serverArgsFor(usual.origin) ? null : args;
}

export interface Runners extends AsyncDisposable {
  runner: Runner;
  good: Runner | undefined;
}

export function runnersOf({ build, good: goodBuild, saves }: Setting, project: Project, given: RunOptions): Runners {
  const options = { ...given, storesNoRuns: true, start: saves?.start };
  const runner = new Runner(build, project, options, undefined);
  const good = goodBuild && new Runner(goodBuild, project, { ...options, seesLines: false }, undefined);
  const dispose = async (): Promise<void> => {
    await runner[Symbol.asyncDispose]();
    await good?.[Symbol.asyncDispose]();
  };
  return { runner, good, [Symbol.asyncDispose]: dispose };
}
