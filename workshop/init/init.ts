import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, relative } from 'node:path';
import { codeOf, messageOf } from '../../base/error.ts';
import type { Project } from '../../config/project.ts';
import { processBuild } from '../../runtime/build.ts';
import { askCargo, cargoRun } from '../../runtime/cargo.ts';
import { Script } from '../../store/script.ts';
import { replay } from '../../verdict/replay.ts';
import type { ReplayResult } from '../../verdict/result.ts';
import { surveyGame } from './game.ts';
import { FRAGMENT_NAME, formatFragment, shadowedTargets } from './makefile.ts';
import { BUILD_NAMES, formatConfig, formatWorkflow } from './templates.ts';

export interface Initialised {
  crate: string;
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

const SELF_CHECK = { steps: 40, runs: 3 };

/** Sets up the game's checkout in the working directory. It never overwrites a file. */
export async function initialise(project: Project, crateFolder: string | undefined): Promise<Initialised> {
  const game = surveyGame(crateFolder);
  const run = cargoRun(game.crate, await askCargo(game.crate));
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
  await write(`${game.workflows}/sr-tape.yaml`, formatWorkflow(game));
  await write('recordings/.gitignore', '*\n!.gitignore\n!*.srtape\n');
  const shadowed = shadowedTargets(game);
  const notes = [
    ...(game.makefile ? [`End ${game.makefile} with the line: include ${FRAGMENT_NAME}`] : []),
    ...(shadowed.length > 0
      ? [`${game.makefile} has its own ${shadowed.join(', ')}, so ${FRAGMENT_NAME} leaves those out.`]
      : []),
  ];
  const record = ['record', '--server', builds.debug, '--once', '--out', `${game.tapes}/first-play.srtape`];
  return { crate: game.crate, ...result, notes, record, selfCheck: await checkItself(project, game.crate, run) };
}

async function checkItself(project: Project, crate: string, command: string): Promise<Initialised['selfCheck']> {
  const script = Script.ofBatches('idle', []).idleUntil(SELF_CHECK.steps);
  project.reporter.warn(`Building ${crate}, to see whether it agrees with itself.`);
  try {
    const build = await processBuild(crate, { command, cwd: crate }, process.cwd());
    return await replay(project, { script, tape: undefined, build }, { runs: SELF_CHECK.runs, first: true });
  } catch (error) {
    project.reporter.signal?.throwIfAborted();
    return { verdict: 'error', reason: messageOf(error) };
  }
}
