import { dirname, relative } from 'node:path';
import { shellLine } from '../../base/shell.ts';
import { commitOfRevision } from '../../builds/build.ts';
import { cargoBuildWords, cargoProgramOf, isInTargetFolder } from '../../builds/cargo.ts';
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
  binary: string | undefined,
): Promise<BuildLease> {
  const { text, build } = played;
  const { progress, warn, signal } = project.reporter;
  const commit = commitOfRevision(build);
  if (commit)
    return commit === (await commitOf(process.cwd(), text)) ? played.lease() : leaseBuild(project, text, options);
  const command = await commandFor(project, options, binary ?? (build.kind === 'process' ? build.program : undefined));
  if (command) {
    progress(`Building ${build.origin.build}`);
    const failure = `${build.origin.build} does not build`;
    await runCommandLine(command.line, { cwd: command.cwd, env: { ...process.env, ...command.env }, failure, signal });
  } else warn('No command is known that builds this server, so it starts as it is now. --build names one.');
  return played.lease();
}

/** The config's command is sure to make only the config's own server. */
async function commandFor(
  { config, base }: Project,
  { build, server }: PlayOptions,
  binary: string | undefined,
): Promise<BuildCommand | undefined> {
  if (build !== undefined) return { line: build, cwd: process.cwd() };
  const ofConfig = config.build === undefined ? undefined : { line: config.build, cwd: base };
  if (!binary || !isInTargetFolder(binary) || (ofConfig && config.server === server)) return ofConfig;
  const program = await cargoProgramOf(binary, [process.cwd()]);
  if (!program) return ofConfig;
  // It may have been built with a --target-dir of its own.
  const target = dirname(dirname(program.triple ? dirname(binary) : binary));
  const env = relative(target, program.targetFolder) === '' ? {} : { CARGO_TARGET_DIR: target };
  return { line: shellLine(cargoBuildWords(program)), cwd: program.crate, env };
}
