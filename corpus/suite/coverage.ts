// What a suite's tapes ran of the game, and what they left of a branch's changes.

import { realPathOf } from '../../base/paths.ts';
import { type Build, commitOfRevision, isPlainCargoRun } from '../../builds/build.ts';
import type { Project } from '../../config/project.ts';
import { type ChangedLine, changesSince, type Place } from '../../coverage/changes.ts';
import { contentAmong, filesReadIn } from '../../coverage/content.ts';
import { coverageByFile, type FileCoverage, needlessTapes } from '../../coverage/lcov.ts';
import type { CoveredSource } from '../../coverage/source.ts';
import { Runner } from '../../replayer/runner.ts';
import { writeFileWhole } from '../../store/outputs.ts';
import type { Decision } from '../../verdict/decide.ts';
import type { Subject } from '../../verdict/experiment.ts';

export interface SuiteCoverage {
  files: FileCoverage[];
  /** They could all go, and the same code would run. */
  needless: string[];
}

/** What a branch has changed since `--good`. All are null unless that is a revision. */
export interface Untested {
  /** How many changed lines can run, and how many content files have changed. */
  changed: { lines: number; contentFiles: number } | null;
  /** The lines among those that no tape ran, and the files that no run read. */
  untested: Place[] | null;
  /** The line ran, but not its changed part; or code was taken out just before it, where no tape goes. */
  untestedParts: Place[] | null;
  /** Changes of which coverage can say nothing. */
  unmeasured: Place[] | null;
}

export const NOTHING_COMPARED: Untested = { changed: null, untested: null, untestedParts: null, unmeasured: null };

export const allUntested = ({ untested, untestedParts }: Untested): Place[] => [
  ...(untested ?? []),
  ...(untestedParts ?? []),
];

export class CoverageCollector {
  readonly #source: CoveredSource;
  readonly #tapes = new Map<string, { parts: Set<number>; steps: number; passes: boolean }>();
  readonly #read = new Set<string>();
  #seesFiles = true;

  constructor(source: CoveredSource) {
    this.#source = source;
  }

  /** A pass of the traced build can stand for one of this build. */
  standsFor(build: Build): boolean {
    const { isBuiltAlike, runsCodeToBuild } = this.#source;
    return !!isBuiltAlike && (!runsCodeToBuild || isPlainCargoRun(build));
  }

  /** Where the verdict is that of the user's own binary, the traced build makes one more run. Gives notes. */
  async add(
    file: string,
    { run, goodRun, ownRuns, script, verdict }: Decision,
    { runner, tape }: Subject,
    project: Project,
    build: Build,
  ): Promise<string[]> {
    if (!run || run === goodRun || this.#tapes.has(file)) return [];
    await using traced = run.coverage
      ? undefined
      : new Runner(build, project, { ...runner.options, seesLines: true, storesNoRuns: true }, tape);
    const again = await traced?.run({
      script,
      purpose: 'Measuring coverage',
      reference: run.tape,
      entropy: run.entropy,
      stepsAfterDivergence: 0,
    });
    const partsAt = again?.divergedAt ?? (run.fault ? undefined : again?.fault?.step);
    const reached = (again ? [again] : [run, ...ownRuns]).flatMap(({ coverage }) => [...(coverage?.parts ?? [])]);
    const parts = new Set(reached.flatMap(([part, step]) => (step < (partsAt ?? step + 1) ? part : [])));
    this.#tapes.set(file, { parts, steps: script.steps, passes: verdict === 'identical' });
    const read = await filesReadIn(run.tape);
    for (const path of read ?? []) this.#read.add(path);
    this.#seesFiles &&= read !== undefined;
    return partsAt === undefined
      ? []
      : [`Its coverage ends at step ${partsAt}, where the traced build's run is not the same.`];
  }

  async sumUp(lcovFile: string | undefined): Promise<SuiteCoverage> {
    const tapes = Array.from(this.#tapes, ([file, tape]) => ({ file, ...tape })).sort((left, right) =>
      left.file < right.file ? -1 : 1,
    );
    const { files, lcov } = coverageByFile(this.#source, tapes);
    if (lcovFile !== undefined) await writeFileWhole(lcovFile, lcov);
    const longestFirst = tapes.filter(({ passes }) => passes).sort((left, right) => right.steps - left.steps);
    return { files, needless: needlessTapes(longestFirst).sort() };
  }

  /** `open` are the untested lines, as a hunt can aim at them. */
  async untestedSince(good: Build | undefined, build: Build): Promise<[Untested, open: ChangedLine[]]> {
    const [commit, { top, crate }] = [commitOfRevision(good), this.#source];
    if (!commit || build.kind !== 'process') return [NOTHING_COMPARED, []];
    const { lines, unmeasured, otherFiles } = await changesSince(commit, this.#source);
    const ran = (parts: number[]): boolean =>
      [...this.#tapes.values()].some((tape) => parts.some((part) => tape.parts.has(part)));
    const unrun = lines.filter(({ parts }) => !ran(parts));
    const open = unrun.filter(({ mayHaveRun }) => !mayHaveRun);
    const isWhole = ({ lineParts }: ChangedLine): boolean => lineParts.length > 0 && !ran(lineParts);
    const content = contentAmong(otherFiles, this.#read, [top, crate, realPathOf(build.command.cwd)]);
    const unread = content.flatMap(({ name, isRead }) => (isRead ? [] : { file: name, line: null, source: null }));
    const placeOf = ({ file, line, source }: Place): Place => ({ file, line, source });
    const untested = {
      changed: { lines: lines.length - unrun.length + open.length, contentFiles: this.#seesFiles ? content.length : 0 },
      untested: [...open.filter(isWhole).map(placeOf), ...(this.#seesFiles ? unread : [])],
      untestedParts: open.filter((line) => !isWhole(line)).map(placeOf),
      unmeasured: [
        ...unmeasured,
        ...unrun.filter(({ mayHaveRun }) => mayHaveRun).map(placeOf),
        ...(this.#seesFiles ? [] : unread),
      ],
    };
    return [untested, open];
  }
}
