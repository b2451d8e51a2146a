// The programs that experiments can run: the user's own, and traced builds of its source.
import { statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { codeOf, messageOf } from '../../base/error.ts';
import { realPathOf } from '../../base/paths.ts';
import { ScratchFolder } from '../../base/scratch.ts';
import { type CargoProgram, cargoProgramOf } from '../../builds/cargo.ts';
import { BUILD_FAILED } from '../../builds/command-line.ts';
import { prepareLibrary } from '../../builds/compile.ts';
import { buildTraced } from '../../builds/probe/traced.ts';
import { Program } from '../../builds/symbols.ts';
import type { Inquiry } from './diagnosis.ts';
import { Lab } from './probed-build.ts';

export class Labs implements Disposable {
  readonly #inquiry: Inquiry;
  readonly #scratch = new ScratchFolder();
  #hasNewerSource = false;
  #own: Promise<Lab | undefined> | undefined;
  #cargo: Promise<CargoProgram | undefined> | undefined;

  constructor(inquiry: Inquiry) {
    this.#inquiry = inquiry;
  }

  /** How cargo makes the build's binary, if its source can be found. */
  cargo(): Promise<CargoProgram | undefined> {
    const { known, project, runner } = this.#inquiry;
    const folders = [runner.build.origin.cwd ?? project.base, project.base, process.cwd()];
    const hints = folders.flatMap((folder) => [join(folder, 'server'), folder]);
    this.#cargo ??= known.binary ? cargoProgramOf(known.binary.path, hints) : Promise.resolve(undefined);
    return this.#cargo;
  }

  /** Nothing where there is no probe. The inquiry is told why. */
  own(): Promise<Lab | undefined> {
    this.#own ??= this.#open(async () => this.#inquiry.known.binary?.path);
    return this.#own;
  }

  /** `purpose` ends the sentence that says why there is none. */
  traced(purpose: string, hasEdges = false): Promise<Lab | undefined> {
    const inquiry = this.#inquiry;
    const { reporter } = inquiry.project;
    return this.#open(async (library) => {
      const program = await this.cargo();
      if (!program) {
        inquiry.lacks(`Run this in the game's checkout, with cargo installed, ${purpose}.`);
        return undefined;
      }
      reporter.warn(
        `Building a traced copy of ${program.name} in sr-tape's cache. The first one takes as long as a clean build.`,
      );
      const out = join(realPathOf(this.#scratch.path), hasEdges ? 'edges' : 'lines');
      try {
        const sources = await buildTraced(program, {
          edgesTo: hasEdges ? library : undefined,
          out,
          signal: reporter.signal,
        });
        const changedAt = (file = ''): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
        const newer = sources.find((file) => changedAt(file) > changedAt(inquiry.known.binary?.path));
        if (newer)
          inquiry.lacks(
            `${relative(program.root, newer)} is newer than the binary. Any line is one of the source as it is now.`,
          );
        this.#hasNewerSource = newer !== undefined;
        return out;
      } catch (error) {
        if (codeOf(error) !== BUILD_FAILED) throw error;
        reporter.warn(messageOf(error));
        inquiry.lacks(`It takes a traced build, which failed, ${purpose}.`);
        return undefined;
      }
    });
  }

  [Symbol.dispose](): void {
    this.#scratch[Symbol.dispose]();
  }

  async #open(pathOf: (library: string) => Promise<string | undefined>): Promise<Lab | undefined> {
    const inquiry = this.#inquiry;
    const [started, library] = [inquiry.known.binary?.path, await prepareLibrary('probe')];
    if ('missing' in library) {
      inquiry.lacks(`Nothing can be varied line by line, since ${library.missing}.`);
      return undefined;
    }
    const path = await pathOf(library.path);
    if (started === undefined || path === undefined) return undefined;
    inquiry.project.reporter.progress(`Reading the symbols of ${path}`);
    const program = await Program.read(path, inquiry.project.reporter.signal);
    const lab = await Lab.open(inquiry, {
      started,
      library: library.path,
      program,
      isOfNewerSource: path !== started && this.#hasNewerSource,
    });
    if (program.missingTool) inquiry.lacks(`Install binutils: lines are found with its ${program.missingTool}.`);
    return lab;
  }
}
