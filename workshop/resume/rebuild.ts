import { dirname, relative } from 'node:path';
import { shellLine } from '../../base/shell.ts';
import type { Binary } from '../../builds/binary.ts';
import { type Build, commitOfRevision, isCargoRun } from '../../builds/build.ts';
import { cargoBuildWords, cargoProgramOf, isInTargetFolder, settingsOfBinary } from '../../builds/cargo.ts';
import { runCommandLine, type ShellSetup } from '../../builds/command-line.ts';
import { commitOf } from '../../builds/git.ts';
import { type BuildLease, leaseBuild, type PlayedBuild } from '../../builds/played.ts';
import type { Project } from '../../config/project.ts';
import type { PlayOptions } from './options.ts';

type BuildCommand = { line: string } & Pick<ShellSetup, 'cwd'> & Partial<Pick<ShellSetup, 'env'>>;

/** Builds what the user's name for the server means now. `binary` is the file that plays. */
export async function rebuild(
  project: Project,
  played: PlayedBuild,
  options: PlayOptions,
  binary: Binary | undefined,
): Promise<BuildLease> {
  const { text, build } = played;
  const { progress, warn, signal } = project.reporter;
  const commit = commitOfRevision(build);
  if (commit)
    return commit === (await commitOf(process.cwd(), text)) ? played.lease() : leaseBuild(project, text, options);
  const command = await commandFor(project, options, build, binary);
  if (command) {
    progress(`Building ${build.origin.build}`);
    const failure = `${build.origin.build} does not build`;
    await runCommandLine(command.line, { cwd: command.cwd, env: { ...process.env, ...command.env }, failure, signal });
  } else if (!isCargoRun(build))
    warn('No command is known that builds this server, so it starts as it is now. --build names one.');
  return played.lease();
}

/** The config's command is sure to make only the config's own server. */
async function commandFor(
  { config, base }: Project,
  { build: given, server }: PlayOptions,
  build: Build,
  running: Binary | undefined,
): Promise<BuildCommand | undefined> {
  if (given !== undefined) return { line: given, cwd: process.cwd() };
  const ofConfig = config.build === undefined ? undefined : { line: config.build, cwd: base };
  if (ofConfig && config.server === server) return ofConfig;
  if (isCargoRun(build)) return undefined;
  const binary = running?.path ?? (build.kind === 'process' ? build.program : undefined);
  const found = binary && isInTargetFolder(binary) ? await cargoProgramOf(binary, [process.cwd()]) : undefined;
  if (!binary || !found) return ofConfig;
  // A build that fails takes cargo's record of them with it, so they are those that were read as the server started.
  const program = { ...found, features: (await settingsOfBinary(running)).features ?? found.features };
  if (!program.features && program.hasFeatures) return ofConfig;
  // It may have been built with a --target-dir of its own.
  const target = dirname(dirname(program.triple ? dirname(binary) : binary));
  const env = relative(target, program.targetFolder) === '' ? {} : { CARGO_TARGET_DIR: target };
  return { line: shellLine(cargoBuildWords(program)), cwd: program.crate, env };
}
