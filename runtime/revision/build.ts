import { existsSync } from 'node:fs';
import { realpath, rm } from 'node:fs/promises';
import { isAbsolute, join, resolve, sep } from 'node:path';
import { SrTapeError } from '../base/error.ts';
import { type Build, type BuildSpec, isFile, processBuild } from './build.ts';
import { BUILD_FAILED, runCommandLine } from './command-line.ts';
import { environmentWithoutGit, git } from './git.ts';
import type { Worktree } from './worktree.ts';

/** How to turn a checkout into a server. Each `base` is a folder of the user's own checkout. */
export interface Recipe {
  build: { command: string; base: string } | undefined;
  server: { spec: BuildSpec; base: string } | undefined;
  /** From the command line; they win over the server's own. */
  overrides: Omit<BuildSpec, 'command'>;
}

const GAME_BINARY = join('server', 'target', 'debug', 'settled-reach-server');

/** Checks a commit out and builds it. The result works until the worktree's next checkout. */
export async function buildRevision(
  worktree: Worktree,
  commit: string,
  label: string,
  recipe: Recipe,
  signal?: AbortSignal,
): Promise<Build> {
  await worktree.checkout(commit);
  const inTree = async (folder: string): Promise<string> => worktree.rebase(await realpath(folder));
  const crate = ['server', '.'].find((folder) => existsSync(join(worktree.path, folder, 'Cargo.toml')));
  const base = recipe.server ? await inTree(recipe.server.base) : worktree.path;
  const named = recipe.server && rebased(recipe.server.spec, worktree);
  if (recipe.build) {
    await removeStaleBinary(worktree, resolve(base, named?.command ?? GAME_BINARY));
    await runBuild(recipe.build.command, await inTree(recipe.build.base), label, signal);
  } else if (crate) {
    await runBuild('cargo build', join(worktree.path, crate), label, signal);
  }
  const spec = named ?? findServer(worktree, crate, label);
  const isPath = !/\s/.test(spec.command.trim());
  if (isPath && ![resolve(base, spec.command), resolve(base, spec.cwd ?? '.', spec.command)].some(isFile)) {
    throw new SrTapeError(
      BUILD_FAILED,
      `${label} has no ${spec.command} after its build. Check "build:" and the server's path.`,
    );
  }
  const build = await processBuild(label, { ...spec, ...recipe.overrides }, base);
  return { ...build, origin: { ...build.origin, gitCommit: commit } };
}

function rebased(spec: BuildSpec, worktree: Worktree): BuildSpec {
  // A path left pointing into the user's checkout would test the same binary at every commit.
  const command = spec.command.replaceAll(worktree.repository + sep, worktree.path + sep);
  return { ...spec, command, cwd: spec.cwd && isAbsolute(spec.cwd) ? worktree.rebase(spec.cwd) : spec.cwd };
}

function findServer(worktree: Worktree, crate: string | undefined, label: string): BuildSpec {
  if (isFile(join(worktree.path, GAME_BINARY))) return { command: GAME_BINARY };
  if (crate) return { command: `cargo run --quiet --manifest-path ${crate}/Cargo.toml` };
  const advice = 'Set "build:" to its build command and "server:" to the path of its binary in sr-tape.yaml.';
  throw new SrTapeError('no-recipe', `Cannot tell which program is the server in ${label}. ${advice}`);
}

/** A build that succeeds without making the binary must not leave another commit's in its place. */
async function removeStaleBinary(worktree: Worktree, path: string): Promise<void> {
  if (!path.startsWith(worktree.path) || !isFile(path)) return;
  if ((await git(worktree.path, 'ls-files', '--', path)) === '') await rm(path);
}

async function runBuild(line: string, cwd: string, label: string, signal?: AbortSignal): Promise<void> {
  if (!existsSync(cwd)) throw new SrTapeError(BUILD_FAILED, `${label} lacks the folder in which its build runs.`);
  // A shared target folder would let this build overwrite the user's own binary.
  const { CARGO_TARGET_DIR: _, ...env } = environmentWithoutGit();
  await runCommandLine(line, { cwd, env, signal, failure: `${label} does not build` });
}
