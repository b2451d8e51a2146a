// The programs that experiments can run: the user's own, and traced builds of its source.

import { join, relative } from 'node:path';
import { codeOf, messageOf } from '../../base/error.ts';
import { realPathOf } from '../../base/paths.ts';
import { ScratchFolder } from '../../base/scratch.ts';
import { type CargoProgram, cargoProgramOf } from '../../builds/cargo.ts';
import { BUILD_FAILED } from '../../builds/command-line.ts';
import { prepareLibrary } from '../../builds/compile.ts';
import { buildTraced } from '../../builds/probe/traced.ts';
import { isNewer } from '../../builds/sites.ts';
import { Program } from '../../builds/symbols.ts';
import type { Diagnosis } from './diagnosis.ts';
import { ProbedBuild } from './probed-build.ts';

export class ProbedBuilds implements Disposable {
  readonly #diagnosis: Diagnosis;
  readonly #scratch = new ScratchFolder();
  #own: Promise<ProbedBuild | undefined> | undefined;
  #traced: Promise<ProbedBuild | undefined> | undefined;
  #cargo: Promise<CargoProgram | undefined> | undefined;

  constructor(diagnosis: Diagnosis) {
    this.#diagnosis = diagnosis;
  }

  /** How cargo makes the build's binary, if its source can be found. */
  cargo(): Promise<CargoProgram | undefined> {
    const { known, project, runner } = this.#diagnosis;
    const folders = [runner.build.origin.cwd ?? project.base, project.base, process.cwd()];
    const hints = folders.flatMap((folder) => [join(folder, 'server'), folder]);
    this.#cargo ??= known.binary ? cargoProgramOf(known.binary.path, hints) : Promise.resolve(undefined);
    return this.#cargo;
  }

  /** Nothing where there is no probe. The diagnosis is told why. */
  own(): Promise<ProbedBuild | undefined> {
    this.#own ??= this.#library().then((library) => (library === undefined ? undefined : this.#open()));
    return this.#own;
  }

  /** `purpose` ends the sentence that says why there is none. */
  traced(purpose: string): Promise<ProbedBuild | undefined> {
    this.#traced ??= this.#buildTraced(purpose);
    return this.#traced;
  }

  [Symbol.dispose](): void {
    this.#scratch[Symbol.dispose]();
  }

  async #buildTraced(purpose: string): Promise<ProbedBuild | undefined> {
    const diagnosis = this.#diagnosis;
    const { reporter } = diagnosis.project;
    if ((await this.#library()) === undefined) return undefined;
    const program = await this.cargo();
    if (!program) {
      diagnosis.addLimitation(`Run this in the game's checkout, with cargo installed, ${purpose}.`);
      return undefined;
    }
    reporter.warn(
      `Building a traced copy of ${program.name} in sr-tape's cache. The first one takes as long as a clean build.`,
    );
    const out = join(realPathOf(this.#scratch.path), 'lines');
    const options = { out, signal: reporter.signal };
    const sources = await buildTraced(program, options).catch((error: unknown) => {
      if (codeOf(error) !== BUILD_FAILED) throw error;
      reporter.warn(messageOf(error));
      diagnosis.addLimitation(`It takes a traced build, which failed, ${purpose}.`);
    });
    if (!sources) return undefined;
    const newer = sources.find((file) => isNewer(file, diagnosis.known.binary?.path ?? ''));
    if (newer)
      diagnosis.addLimitation(
        `${relative(program.root, newer)} is newer than the binary. Any line is one of the source as it is now.`,
      );
    return this.#open(out, newer !== undefined);
  }

  async #library(): Promise<string | undefined> {
    const library = await prepareLibrary('probe');
    if (!('missing' in library)) return library.path;
    this.#diagnosis.addLimitation(`Nothing can be varied line by line, since ${library.missing}.`);
    return undefined;
  }

  /** `copy` is run in place of the user's binary. */
  async #open(copy?: string, isOfNewerSource = false): Promise<ProbedBuild | undefined> {
    const diagnosis = this.#diagnosis;
    const started = diagnosis.known.binary?.path;
    if (started === undefined) return undefined;
    diagnosis.project.reporter.progress(`Reading the symbols of ${copy ?? started}`);
    const program = await Program.read(copy ?? started, diagnosis.project.reporter.signal);
    const probed = await ProbedBuild.open(diagnosis, { started, program, isOfNewerSource });
    if (program.missingTool)
      diagnosis.addLimitation(`Install binutils: lines are found with its ${program.missingTool}.`);
    return probed;
  }
}
