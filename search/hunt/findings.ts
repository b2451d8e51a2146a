import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { inParallel } from '../../base/pool.ts';
import { SILENT } from '../../base/reporter.ts';
import type { Project } from '../../config/project.ts';
import type { Fault } from '../../replayer/fault.ts';
import { openSource } from '../../replayer/source.ts';
import { writeLines } from '../../store/input-lines.ts';
import type { Script } from '../../store/script.ts';
import { firstSeen, holdsIn, RUNS } from '../../verdict/sample.ts';
import type { TilePosition } from '../../wire/view.ts';
import { areAlike } from '../fault.ts';
import { cutTrail } from './episode.ts';
import type { HuntOptions } from './options.ts';
import { type Runners, runnersOf } from './setting.ts';
import { makeSmaller, type Shrunk } from './smaller.ts';
import { type FindingKind, lookAgain, type Suspicion, scriptOf } from './suspicions.ts';

export interface Finding extends Shrunk {
  kind: FindingKind | 'network';
  /** For that kind: what `--network` must be. */
  network?: HuntOptions['network'];
  /** How many steps the hunt had made when it first saw this. */
  foundAfter: number;
  /** The player's x, y and floor just before it was first seen. Null where the snapshots do not say. */
  position: TilePosition | null;
  /** The `--good` build has the same fault, so the branch did not bring it. Null if that was not tried. */
  isAlsoInGood: boolean | null;
  /** What `--server-args` must be, if the hunt chose the arguments. */
  serverArgs: string | null;
  /** What `--saves` must be, if it started from a tape's. */
  saves: string | null;
  /** What `--entropy` must be, unless the fault has been seen to show with any. */
  entropy: string | null;
}

/** A difference may be what a branch is for, and a fault that the good build has too is not its doing. */
export const isBranchFault = ({ kind, isAlsoInGood }: Finding): boolean => kind !== 'diverged' && !isAlsoInGood;

const FILE_NAMES = {
  crashed: 'crash',
  stalled: 'stall',
  invariant: 'invariant',
  diverged: 'divergence',
  nondeterministic: 'flake',
};

type Confirmed = Pick<Finding, 'isAlsoInGood'> & { fault: Fault };

const isLike = (one: Suspicion, other: Suspicion): boolean =>
  one.kind === other.kind && areAlike(one.fault, other.fault);

async function lookFor(
  suspicion: Suspicion,
  script: Script,
  runners: Runners,
  project: Project,
): Promise<Fault | undefined> {
  const fault = await lookAgain(suspicion, script, runners, project);
  return fault && areAlike(suspicion.fault, fault) ? fault : undefined;
}

/** One finding for each fault. Its file shows the fault from the moment that it is confirmed. */
export class HuntFindings {
  readonly #options: HuntOptions;
  readonly #confirmed = new Map<Finding, Suspicion>();
  /** As they were first seen, perhaps in a traced build. */
  readonly #known: Suspicion[] = [];
  readonly #unshrunk: Finding[] = [];
  /** Seen, and not yet seen again. */
  #open: Suspicion[] = [];
  readonly #tried = new Set<Suspicion>();
  readonly #files = new Set<string>();

  constructor(options: HuntOptions) {
    this.#options = options;
  }

  get all(): Finding[] {
    return [...this.#confirmed.keys()];
  }

  /** Something is yet to be confirmed or shrunk. */
  get hasWork(): boolean {
    return this.#unshrunk.length > 0 || this.#open.some((suspicion) => !this.#tried.has(suspicion));
  }

  /** False for a fault that is known. */
  suspect(suspicion: Suspicion): boolean {
    if (this.#known.some((other) => isLike(other, suspicion))) return false;
    const earlier = this.#open.filter((other) => isLike(other, suspicion));
    if (earlier.length >= RUNS.proof || earlier.some((other) => !this.#tried.has(other))) return false;
    this.#open.push(suspicion);
    return true;
  }

  async confirm(project: Project): Promise<void> {
    const untried = this.#open.filter((other) => !this.#tried.has(other));
    const faults = new Map<Suspicion, Confirmed | undefined>();
    try {
      await inParallel(untried, this.#options.jobs, async (seen) =>
        faults.set(seen, await this.#seeAgain(seen, project)),
      );
    } finally {
      for (const seen of untried.filter((one) => faults.has(one))) await this.#settle(seen, faults.get(seen), project);
    }
  }

  /** Gives the work of shrinking each that is new, the shortest first. */
  takeUnshrunk(): ((project: Project) => Promise<void>)[] {
    const findings = this.#unshrunk.splice(0).sort((left, right) => left.step - right.step);
    return findings.map((finding) => (project) => this.#shrink(finding, project));
  }

  /** The columns and the stacks of a traced build are not those of the user's, so the first look goes by the rest. */
  async #seeAgain(seen: Suspicion, project: Project): Promise<Confirmed | undefined> {
    await using runners = this.#runnersFor(seen, project);
    const [script, rough] = [
      scriptOf(seen.trail.lines, project.profile),
      { ...seen, fault: { ...seen.fault, crash: undefined } },
    ];
    const fault = await firstSeen(RUNS.proof, () => lookFor(rough, script, runners, project));
    if (!fault || !runners.good || seen.kind === 'diverged') return fault && { fault, isAlsoInGood: null };
    return {
      fault,
      isAlsoInGood: !!(await lookFor({ ...seen, fault }, script, { ...runners, runner: runners.good }, project)),
    };
  }

  async #settle(seen: Suspicion, confirmed: Confirmed | undefined, project: Project): Promise<void> {
    this.#tried.add(seen);
    if (!confirmed) return;
    const { fault, isAlsoInGood } = confirmed;
    const suspicion = { ...seen, fault };
    const isNew = ![...this.#confirmed.values()].some((other) => isLike(other, suspicion));
    this.#known.push(seen, suspicion);
    this.#open = this.#open.filter((other) => !isLike(other, seen));
    if (!isNew) return;
    const finding = { ...(await this.#write(suspicion, FILE_NAMES[suspicion.kind])), isAlsoInGood };
    this.#confirmed.set(finding, suspicion);
    this.#unshrunk.push(finding);
    project.reporter.warn(`Found ${finding.file}, ${finding.kind}: ${finding.description}`);
  }

  async #shrink(finding: Finding, project: Project): Promise<void> {
    const suspicion = this.#confirmed.get(finding) as Suspicion;
    await using runners = this.#runnersFor(suspicion, project);
    const [trail, { setting, fault }] = [cutTrail(suspicion.trail, finding.step), suspicion];
    const script = scriptOf(trail.lines, project.profile);
    // Most tries show nothing, and each of those costs all of its runs. So a flake that shows in every pair gets fewer.
    const showsInPair = async (): Promise<boolean> =>
      !!(await lookFor({ ...suspicion, selfRuns: RUNS.repeat }, script, runners, project));
    if (finding.kind === 'nondeterministic' && (await holdsIn(RUNS.certain, showsInPair)))
      suspicion.selfRuns = RUNS.proof;
    const look = (shorter: Script): Promise<Fault | undefined> => lookFor(suspicion, shorter, runners, project);
    await makeSmaller(project, this.#options, { trail, setting, runners, meant: fault, look }, finding);
    if (finding.entropy !== null && (await this.#showsWithAnyEntropy(suspicion, finding.file, project)))
      finding.entropy = null;
  }

  /** A fault that needs a certain hash order shows in every run that has the entropy which first showed it. */
  #runnersFor({ kind, setting, entropy }: Suspicion, project: Project): Runners {
    return runnersOf(setting, project, kind === 'nondeterministic' ? this.#options : { ...this.#options, entropy });
  }

  async #showsWithAnyEntropy(suspicion: Suspicion, file: string, project: Project): Promise<boolean> {
    await using source = await openSource({ ...project, reporter: SILENT }, file);
    return await holdsIn(RUNS.likely, async (number) => {
      await using runners = this.#runnersFor({ ...suspicion, entropy: `${suspicion.entropy}-${number}` }, project);
      return !!(await lookFor(suspicion, source.script, runners, project));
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
      isAlsoInGood: null,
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
