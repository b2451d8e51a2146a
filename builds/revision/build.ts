import { existsSync, statSync } from 'node:fs';
import { copyFile, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { SrTapeError } from '../../base/error.ts';
import { isFile, isInside, pathsDownTo, realPathOf } from '../../base/paths.ts';
import { shellWord, splitWords } from '../../base/shell.ts';
import { type Build, type BuildSpec, isProgram, processBuild, spellingsOf } from '../build.ts';
import { askCargo, type CargoLayout, cargoRun } from '../cargo.ts';
import { BUILD_FAILED, runCommandLine } from '../command-line.ts';
import { GIT_LOCATION_UNSET, gitFiles } from '../git.ts';
import { Relocation, redirectLinks } from './relocate.ts';
import { linkSaves } from './saves.ts';
import type { Worktree } from './worktree.ts';

/** How to turn a checkout into a server. Each `base` is a folder of the user's own checkout. */
export interface Recipe {
  build: { command: string; base: string } | undefined;
  server: { spec: BuildSpec; base: string } | undefined;
  /** From the command line; they win over the server's own. */
  overrides: Omit<BuildSpec, 'command'>;
  /** The config's. */
  saves: string[];
}

/** What keeps a build, and its server, away from the user's checkout and build output. */
interface Isolation {
  env: NodeJS.ProcessEnv;
  relocation: Relocation;
  layout: CargoLayout | undefined;
}

const GAME_BINARY = join('server', 'target', 'debug', 'settled-reach-server');
const CARGO_FOLDER_VARIABLES = ['CARGO_TARGET_DIR', 'CARGO_BUILD_TARGET_DIR', 'CARGO_BUILD_BUILD_DIR'];

/** Checks a commit out and builds it. The result works until the worktree's next checkout. */
export async function buildRevision(
  worktree: Worktree,
  commit: string,
  label: string,
  recipe: Recipe,
  signal?: AbortSignal,
): Promise<Build> {
  await worktree.checkout(commit, signal);
  const usualCrate = ['server', '.'].map((folder) => join(worktree.path, folder)).find(isCrate);
  const { env, relocation, layout } = await isolate(worktree, recipe, usualCrate);
  const base = recipe.server ? relocation.path(recipe.server.base) : worktree.path;
  const named = recipe.server && relocated(recipe.server.spec, recipe.server.base, relocation);
  const files = [base, resolve(base, named?.cwd ?? '.')].flatMap((folder) =>
    spellingsOf(resolve(folder, named?.command ?? GAME_BINARY)),
  );
  const words = splitWords(named?.command ?? '').flatMap((word) => spellingsOf(resolve(base, named?.cwd ?? '.', word)));
  for (const file of [...files, ...words]) await removeStaleBinary(worktree, file);
  const changedAt = (file: string): number | undefined => (isFile(file) ? statSync(file).ctimeMs : undefined);
  const timesBefore = files.map(changedAt);
  const cwd = recipe.build ? relocation.path(recipe.build.base) : usualCrate;
  if (cwd !== undefined) {
    if (!existsSync(cwd)) throw new SrTapeError(BUILD_FAILED, `${label} lacks the folder in which its build runs.`);
    const line = relocation.commandLine(recipe.build?.command ?? 'cargo build');
    if (!isInside(worktree.path, cwd) && !line.includes(worktree.path))
      throw new SrTapeError(
        'no-recipe',
        `The build of ${label} would run in ${cwd}, which is not part of the revision. Keep the config in the checkout.`,
      );
    await runCommandLine(line, { cwd, env: { ...process.env, ...env }, signal, failure: `${label} does not build` });
  }
  const spec = { ...(named ?? findServer(worktree, usualCrate, layout, label)), ...recipe.overrides };
  if (!/\s/.test(spec.command.trim()) && !files.some(isFile)) {
    const advice = `Check "build:" and the server's path.`;
    throw new SrTapeError(BUILD_FAILED, `${label} has no ${spec.command} after its build. ${advice}`);
  }
  const shared = files.find((file, index) => !isInside(worktree.path, file) && changedAt(file) !== timesBefore[index]);
  if (named && shared) {
    // The next build would overwrite it.
    spec.command = join(worktree.path, '.git', basename(shared));
    await copyFile(shared, spec.command);
  }
  const build = await processBuild(label, spec, base);
  await linkSaves(worktree, build.command.cwd, recipe.saves);
  return {
    ...build,
    command: { ...build.command, env: { ...env, ...build.command.env } },
    origin: { ...build.origin, gitCommit: commit },
    revision: { checkout: realPathOf(worktree.path), usersFolders: relocation.usersFolders },
  };
}

function isCrate(folder: string): boolean {
  return existsSync(join(folder, 'Cargo.toml'));
}

async function isolate(worktree: Worktree, recipe: Recipe, usualCrate: string | undefined): Promise<Isolation> {
  const env = { ...GIT_LOCATION_UNSET, ...Object.fromEntries(CARGO_FOLDER_VARIABLES.map((name) => [name, undefined])) };
  const checkouts = (await worktree.usersCheckouts()).map((folder): [string, string] => [folder, worktree.path]);
  const toWorktree = new Relocation(checkouts);
  await redirectLinks(worktree, toWorktree);
  const crate = await crateOf(worktree, recipe, toWorktree, usualCrate);
  const layout = crate === undefined ? undefined : await askCargo(crate, env);
  if (!layout) return { env, layout, relocation: toWorktree };
  const isOurs = (folder: string): boolean => isInside(realPathOf(worktree.path), realPathOf(folder));
  const { target_directory: configured, build_directory: intermediate = configured, workspace_root: root } = layout;
  const target = isOurs(configured) ? configured : join(isOurs(root) ? root : worktree.path, 'target');
  // A config file cannot be unset, only overruled.
  const commands = `${recipe.build?.command} ${recipe.server?.spec.command}`;
  const isNamed = /\$\{?CARGO_TARGET_DIR/.test(commands);
  const typed = splitWords(commands.replace(/--target-dir\s+/g, '--target-dir=')).map(
    (word) => /^(?:--target-dir|CARGO_\w+_DIR)=(.*)/.exec(word)?.[1],
  );
  if (target !== configured || isNamed) env.CARGO_TARGET_DIR = target;
  if (!isOurs(intermediate)) env.CARGO_BUILD_BUILD_DIR = target;
  const variables = [process.env, recipe.server?.spec.env ?? {}].flatMap((own) =>
    CARGO_FOLDER_VARIABLES.map((name) => own[name]),
  );
  const moves = [...variables, ...typed, configured].flatMap((folder): [string, string][] =>
    folder?.startsWith('/') && !isOurs(folder) ? [[folder, target]] : [],
  );
  return { env, layout, relocation: new Relocation([...moves, ...checkouts]) };
}

/** The crate around the server's path or working directory, or else the likeliest. */
async function crateOf(
  worktree: Worktree,
  { server }: Recipe,
  relocation: Relocation,
  usual: string | undefined,
): Promise<string | undefined> {
  const { command = '', cwd = '.' } = server?.spec ?? {};
  const place = server && relocation.path(resolve(server.base, cwd, /\s/.test(command) ? '.' : command));
  const around = pathsDownTo(place ?? worktree.path).findLast((one) => isInside(worktree.path, one) && isCrate(one));
  if (usual && (!around || around === worktree.path)) return usual;
  if (around) return around;
  const manifests = await gitFiles(worktree.path, '*/Cargo.toml');
  const likeliest = manifests.find((path) => /server/.test(path)) ?? manifests[0];
  return likeliest && join(worktree.path, dirname(likeliest));
}

/** A path left pointing into the user's checkout would test the same binary at every commit. */
function relocated(spec: BuildSpec, base: string, relocation: Relocation): BuildSpec {
  const whole = resolve(base, spec.command);
  const isFromOutside = relocation.path(base) === base && /[/\\]/.test(spec.command) && !/\s/.test(spec.command);
  const variables = Object.entries(spec.env ?? {}).filter(([name]) => !CARGO_FOLDER_VARIABLES.includes(name));
  const isOnePath = isProgram(whole) || (isFromOutside && spec.cwd === undefined) || !/\s/.test(spec.command);
  const path = isFromOutside && (isProgram(whole) || spec.cwd === undefined) ? whole : spec.command;
  return {
    ...spec,
    command: isOnePath ? relocation.path(path) : relocation.commandLine(spec.command),
    cwd: spec.cwd && relocation.path(resolve(base, spec.cwd)),
    args: spec.args?.map((word) => relocation.word(word)),
    env: Object.fromEntries(variables.map(([name, value]) => [name, relocation.path(value)])),
  };
}

function findServer(
  worktree: Worktree,
  crate: string | undefined,
  layout: CargoLayout | undefined,
  label: string,
): BuildSpec {
  if (isProgram(join(worktree.path, GAME_BINARY))) return { command: GAME_BINARY };
  if (crate) return { command: `${cargoRun(crate, layout)} --manifest-path ${shellWord(join(crate, 'Cargo.toml'))}` };
  const advice = 'Set "build:" to its build command and "server:" to the path of its binary in sr-tape.yaml.';
  throw new SrTapeError('no-recipe', `Cannot tell which program is the server in ${label}. ${advice}`);
}

/** A build that succeeds without making the binary must not leave another commit's in its place. */
async function removeStaleBinary(worktree: Worktree, path: string): Promise<void> {
  if (!isFile(path) || !isInside(realPathOf(worktree.path), realPathOf(dirname(path)))) return;
  if ((await gitFiles(dirname(path), '--', basename(path))).length === 0) await rm(path);
}
