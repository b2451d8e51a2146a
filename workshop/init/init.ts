import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { codeOf, messageOf } from '../../base/error.ts';
import { realPathOf } from '../../base/paths.ts';
import { processBuild } from '../../builds/build.ts';
import { askCargo, type CargoLayout, cargoRun } from '../../builds/cargo.ts';
import type { Project } from '../../config/project.ts';
import { Script } from '../../store/script.ts';
import { idleUntil } from '../../store/script-edits.ts';
import { replay } from '../../verdict/replay.ts';
import type { ReplayResult } from '../../verdict/result.ts';
import { BUILD_NAMES, formatConfig } from './config.ts';
import { surveyGame } from './game.ts';
import { type Host, surveyHost } from './host.ts';
import { FRAGMENT_NAME, formatFragment, shadowedTargets } from './makefile.ts';
import { setUpTapeDiff, tapeAttribute } from './tape-diff.ts';
import { formatSetupAction, formatWorkflow, setupFolderOf } from './workflow.ts';

export interface Initialised {
  crate: string;
  /** What the workflow is written for. */
  host: Host['name'];
  written: string[];
  /** Files that were there already, and are as they were. */
  kept: string[];
  /** What is left for the user to do. */
  notes: string[];
  /** Idle runs of the server against each other; or why there were none. */
  selfCheck: ReplayResult | { verdict: 'error'; reason: string };
  /** The arguments of the first recording. */
  record: string[];
}

export interface InitOptions {
  crate?: string;
  host?: Host['name'];
}

const SELF_CHECK = { steps: 40, runs: 3 };

/** Sets up the game's checkout in the working directory. It never overwrites a file. */
export async function initialise(project: Project, options: InitOptions): Promise<Initialised> {
  const [game, host] = [surveyGame(options.crate), await surveyHost(options.host)];
  // A runner does not have this user's variables.
  const layout = await askCargo(game.crate, { CARGO_TARGET_DIR: undefined, CARGO_BUILD_TARGET_DIR: undefined });
  const run = cargoRun(game.crate, layout);
  const result = { written: [] as string[], kept: [] as string[] };
  const write = async (path: string, text: string): Promise<void> => {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text, { flag: 'wx' }).then(
      () => result.written.push(path),
      (error: unknown) => (codeOf(error) === 'EEXIST' ? result.kept.push(path) : Promise.reject(error)),
    );
  };
  const hasOwnConfig = Object.keys(project.config).length > 0 && relative('.', project.base) === '';
  if (hasOwnConfig) result.kept.push('sr-tape.yaml');
  else await write('sr-tape.yaml', formatConfig(game, run));
  const cargo = (flag: string): string => `${run}${flag} --manifest-path ${game.crate}/Cargo.toml`;
  const hasNames = result.written.length > 0 || project.config.builds?.[BUILD_NAMES.debug] !== undefined;
  const builds = hasNames ? BUILD_NAMES : { debug: cargo(''), release: cargo(' --release') };
  await write(FRAGMENT_NAME, formatFragment(game, builds));
  if (!game.makefile) await write('Makefile', `include ${FRAGMENT_NAME}\n`);
  const workflow = `${host.folder}/workflows/sr-tape.yaml`;
  await write(workflow, formatWorkflow(host, (await tapeAttribute(game.tapes, 'filter')) === 'lfs'));
  if (result.written.includes(workflow))
    await write(`${setupFolderOf(host)}/action.yaml`, formatSetupAction(targetFolderOf(game.crate, layout)));
  result.written.push(...(await setUpTapeDiff(game.tapes)));
  await write('recordings/.gitignore', '*\n!.gitignore\n!*.srtape\n');
  const shadowed = shadowedTargets(game);
  const writtenFor = /init --host (\w+)/.exec(await readFile(workflow, 'utf8'))?.[1] ?? host.name;
  const notes = [
    ...(writtenFor === host.name ? [] : [`${workflow} is for ${writtenFor}. Remove it to get one for ${host.name}.`]),
    ...(game.makefile ? [`End ${game.makefile} with the line: include ${FRAGMENT_NAME}`] : []),
    ...(shadowed.length > 0
      ? [`${game.makefile} has its own ${shadowed.join(', ')}, so ${FRAGMENT_NAME} leaves those out.`]
      : []),
    ...(result.written.includes(workflow)
      ? [
          `The workflow is for ${host.name}. Install sr-tape on its runner, or set the repository's variable SR_TAPE_PACKAGE.`,
        ]
      : []),
  ];
  const record = ['record', '--server', builds.debug, '--once', '--out', `${game.tapes}/first-play.srtape`];
  return {
    crate: game.crate,
    host: host.name,
    ...result,
    notes,
    record,
    selfCheck: await checkItself(project, game.crate, run),
  };
}

/** From the checkout's top. One outside the checkout comes from this user's own cargo config. */
function targetFolderOf(crate: string, layout: CargoLayout | undefined): string {
  const folders = layout ? [layout.target_directory, join(layout.workspace_root, 'target')] : [];
  const inside = folders
    .map((folder) => relative(realPathOf('.'), realPathOf(folder)))
    .find((path) => !path.startsWith('..'));
  return inside?.replaceAll('\\', '/') ?? `${crate}/target`;
}

async function checkItself(project: Project, crate: string, command: string): Promise<Initialised['selfCheck']> {
  const script = idleUntil(Script.ofBatches('idle', []), SELF_CHECK.steps);
  project.reporter.warn(`Building ${crate}, to see whether it agrees with itself.`);
  try {
    const build = await processBuild(crate, { command, cwd: crate }, process.cwd());
    return await replay(project, { script, tape: undefined, build }, { runs: SELF_CHECK.runs, first: true });
  } catch (error) {
    project.reporter.signal?.throwIfAborted();
    return { verdict: 'error', reason: messageOf(error) };
  }
}
