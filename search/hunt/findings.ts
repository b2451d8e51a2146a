import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../../base/error.ts';
import { SILENT } from '../../base/reporter.ts';
import type { Project } from '../../config/project.ts';
import type { Fault } from '../../replayer/fault.ts';
import { openSource } from '../../replayer/source.ts';
import { writeLines } from '../../store/input-lines.ts';
import type { Script } from '../../store/script.ts';
import { firstSeen, holdsIn, RUNS } from '../../verdict/sample.ts';
import type { TilePosition } from '../../wire/view.ts';
import { areAlike } from '../fault.ts';
import { WAIT_LINES } from '../shrink/passes.ts';
import { shrink } from '../shrink/shrink.ts';
import { cutTrail } from './episode.ts';
import type { HuntOptions } from './options.ts';
import { type Runners, runnersOf } from './setting.ts';
import { takeShortcuts } from './shortcuts.ts';
import { type FindingKind, lookAgain, type Suspicion, scriptOf } from './suspicions.ts';

export interface Finding {
  kind: FindingKind;
  file: string;
  /** The step on which the file shows it. */
  step: number;
  description: string;
  inputs: number;
  /** How many steps the hunt had made when it first saw this. */
  foundAfter: number;
  /** The player's x, y and floor just before it was first seen. Null where the snapshots do not say. */
  position: TilePosition | null;
  /** No input can be taken out. False after an interrupt. */
  isMinimal: boolean;
  /** What `--server-args` must be, if the hunt chose the arguments. */
  serverArgs: string | null;
  /** What `--saves` must be, if it started from a tape's. */
  saves: string | null;
  /** What `--entropy` must be, unless the fault has been seen to show with any. */
  entropy: string | null;
}

const FILE_NAMES = {
  crashed: 'crash',
  stalled: 'stall',
  invariant: 'invariant',
  diverged: 'divergence',
  nondeterministic: 'flake',
};

const isLike = (one: Suspicion, other: Suspicion): boolean =>
  one.kind === other.kind && areAlike(one.fault, other.fault);

/** One finding for each fault. Its file shows the fault from the moment that it is confirmed. */
export class HuntFindings {
  readonly #project: Project;
  readonly #options: HuntOptions;
  readonly #confirmed = new Map<Finding, Suspicion>();
  /** Seen, and not yet seen again. */
  #open: Suspicion[] = [];
  readonly #tried = new Set<Suspicion>();
  readonly #files = new Set<string>();

  constructor(project: Project, options: HuntOptions) {
    this.#project = project;
    this.#options = options;
  }

  get all(): Finding[] {
    return [...this.#confirmed.keys()];
  }

  /** False for a fault that is known. */
  suspect(suspicion: Suspicion): boolean {
    if ([...this.#confirmed.values()].some((other) => isLike(other, suspicion))) return false;
    const earlier = this.#open.filter((other) => isLike(other, suspicion));
    if (earlier.length >= RUNS.proof || earlier.some((other) => !this.#tried.has(other))) return false;
    this.#open.push(suspicion);
    return true;
  }

  async confirm(): Promise<void> {
    for (const suspicion of this.#open.filter((other) => !this.#tried.has(other))) {
      await using runners = this.#runnersFor(suspicion);
      const script = scriptOf(suspicion.trail.lines, this.#project.profile);
      const fault = await firstSeen(RUNS.proof, () => this.#look(suspicion, script, runners));
      this.#tried.add(suspicion);
      if (!fault) continue;
      const finding = await this.#write({ ...suspicion, fault }, FILE_NAMES[suspicion.kind]);
      this.#confirmed.set(finding, suspicion);
      this.#project.reporter.warn(`Found ${finding.file}, ${finding.kind}: ${finding.description}`);
      this.#open = this.#open.filter((other) => !isLike(other, suspicion));
    }
  }

  async shrink(finding: Finding, jobs: number): Promise<void> {
    const [suspicion, project] = [this.#confirmed.get(finding) as Suspicion, this.#project];
    await using runners = this.#runnersFor(suspicion);
    const look = (script: Script): Promise<Fault | undefined> => this.#look(suspicion, script, runners);
    let lines = suspicion.trail.lines.slice(0, finding.step);
    // Most tries show nothing, and each of those costs all of its runs. So a flake that shows in every pair gets fewer.
    const showsInPair = async (): Promise<boolean> =>
      !!(await this.#look({ ...suspicion, selfRuns: RUNS.repeat }, scriptOf(lines, project.profile), runners));
    if (finding.kind === 'nondeterministic' && (await holdsIn(RUNS.certain, showsInPair)))
      suspicion.selfRuns = RUNS.proof;
    const trail = cutTrail(suspicion.trail, lines.length);
    await takeShortcuts(trail, suspicion.setting.knowledge, project.profile, async (shorter) => {
      const waiting = [...shorter.lines, ...Array.from({ length: WAIT_LINES }, () => [])];
      const fault = await look(scriptOf(waiting, project.profile));
      if (!fault) return false;
      lines = waiting.slice(0, fault.step);
      await writeLines(finding.file, lines);
      Object.assign(finding, { step: fault.step, description: fault.description, inputs: lines.flat().length });
      return true;
    });
    const { runner, good } = runners;
    const subject = { script: scriptOf(lines, project.profile), runner, good, meant: suspicion.fault, look };
    const shrunk = await shrink(project, subject, { ...this.#options, jobs, out: finding.file }).catch(
      (error: unknown) => {
        // A fault that comes and goes may not show just now. Its file stays as it is.
        if (codeOf(error) !== 'nothing-to-shrink') throw error;
      },
    );
    if (shrunk) {
      const { after, fault: description, isMinimal } = shrunk;
      Object.assign(finding, { step: after.steps - 1, description, inputs: after.inputs, isMinimal });
    }
    if (finding.entropy !== null && (await this.#showsWithAnyEntropy(suspicion, finding.file))) finding.entropy = null;
  }

  /** A fault that needs a certain hash order shows in every run that has the entropy which first showed it. */
  #runnersFor({ kind, setting, entropy }: Suspicion): Runners {
    return runnersOf(
      setting,
      this.#project,
      kind === 'nondeterministic' ? this.#options : { ...this.#options, entropy },
    );
  }

  async #showsWithAnyEntropy(suspicion: Suspicion, file: string): Promise<boolean> {
    await using source = await openSource({ ...this.#project, reporter: SILENT }, file);
    return await holdsIn(RUNS.likely, async (number) => {
      await using runners = this.#runnersFor({ ...suspicion, entropy: `${suspicion.entropy}-${number}` });
      return !!(await this.#look(suspicion, source.script, runners));
    });
  }

  /** Writes one script for each fault that was seen only once. */
  async writeUnconfirmed(): Promise<Finding[]> {
    const written: Finding[] = [];
    for (const [index, suspicion] of this.#open.entries()) {
      const isRepeat = this.#open.slice(0, index).some(({ fault }) => areAlike(fault, suspicion.fault));
      if (!isRepeat) written.push(await this.#write(suspicion, 'unconfirmed'));
    }
    return written;
  }

  async #look(suspicion: Suspicion, script: Script, runners: Runners): Promise<Fault | undefined> {
    const fault = await lookAgain(suspicion, script, runners, this.#project);
    return fault && areAlike(suspicion.fault, fault) ? fault : undefined;
  }

  async #write({ kind, fault, trail, setting, foundAfter, entropy }: Suspicion, name: string): Promise<Finding> {
    const [file, lines] = [freeFile(this.#options.out, name, this.#files), trail.lines.slice(0, fault.step)];
    await writeLines(file, lines);
    const { step, description } = fault;
    return {
      kind,
      file,
      step,
      description,
      inputs: lines.flat().length,
      foundAfter,
      position: trail.spots[Math.min(step, trail.spots.length) - 1]?.tile.position ?? null,
      isMinimal: false,
      serverArgs: setting.serverArgs,
      saves: setting.saves?.tape ?? null,
      entropy: kind === 'nondeterministic' ? null : entropy,
    };
  }
}

/** An earlier hunt's files stay. */
export function freeFile(folder: string, name: string, taken = new Set<string>()): string {
  for (let number = 1; ; number++) {
    const file = join(folder, `${name}-${number}.jsonl`);
    if (!existsSync(file) && taken.size < taken.add(file).size) return file;
  }
}
