// The branch's lines that no tape runs, and the scripts with which the hunt has run them.

import type { Project } from '../../config/project.ts';
import type { ChangedLine, Place } from '../../coverage/changes.ts';
import type { RunCoverage } from '../../coverage/hits.ts';
import type { Fault } from '../../replayer/fault.ts';
import type { Trial } from '../../replayer/run.ts';
import type { Sight } from '../../replayer/traced-launch.ts';
import { writeLines } from '../../store/input-lines.ts';
import type { Script } from '../../store/script.ts';
import type { Aim } from './aim.ts';
import { cutTrail, type Episode, type Trail } from './episode.ts';
import { freeFile } from './findings.ts';
import type { HuntOptions } from './options.ts';
import { runnersOf, type Setting } from './setting.ts';
import { makeSmaller, type Shrunk } from './smaller.ts';

/** A line that no given tape runs. */
export interface Target extends Place {
  isReached: boolean;
  /** A kept script that runs it, with no crash. */
  script: string | null;
}

interface Way {
  lines: ChangedLine[];
  trail: Trail;
  setting: Setting;
  entropy: string;
  /** The good build plays it otherwise. */
  differs: boolean;
}

/** A script goes on for so long after its lines, since a panic in them can take a moment to end the server. */
const TAIL_STEPS = 4;

const stepOf = ({ parts }: ChangedLine, coverage: RunCoverage | undefined): number =>
  Math.min(...parts.map((part) => coverage?.parts.get(part) ?? Number.POSITIVE_INFINITY));

export class HuntTargets {
  /** Those whose script is still to be written. */
  readonly waiting: Way[] = [];
  readonly #aim: Aim;
  readonly #all: Map<ChangedLine, Target>;

  constructor(aim: Aim) {
    this.#aim = aim;
    this.#all = new Map(
      Array.from(aim.open, (one) => [
        one,
        { file: one.file, line: one.line, source: one.source, isReached: false, script: null },
      ]),
    );
  }

  get all(): Target[] {
    return [...this.#all.values()];
  }

  /** `differsAt` is the first step on which the run differs from the good build's. */
  take(episode: Episode, { coverage, fault }: Trial, differsAt = Number.POSITIVE_INFINITY): void {
    const [{ setting, entropy, opening, isWholeTape }, parts] = [episode.plan, coverage?.parts ?? new Map()];
    if (isWholeTape) {
      this.#aim.close(parts, opening.length);
      for (const line of this.#all.keys()) if (stepOf(line, coverage) <= opening.length) this.#all.delete(line);
    }
    const lastStep = Math.min((fault?.step ?? Number.POSITIVE_INFINITY) - 1, episode.lines.length) - TAIL_STEPS;
    for (const [line, target] of this.#all) target.isReached ||= stepOf(line, coverage) <= episode.lines.length;
    const lines = this.#aim.close(parts, lastStep);
    // JSONL cannot say how its server was started.
    if (lines.length === 0 || setting.serverArgs !== null || setting.saves) return;
    const end = TAIL_STEPS + Math.max(...lines.map((line) => stepOf(line, coverage)));
    this.waiting.push({ lines, trail: cutTrail(episode, end), setting, entropy, differs: differsAt <= end });
  }

  /** Writes a script for each way that waits, and gives the work of shrinking them. */
  async write(folder: string, options: HuntOptions, sight: Sight): Promise<((project: Project) => Promise<void>)[]> {
    const jobs: ((project: Project) => Promise<void>)[] = [];
    for (const way of this.waiting.splice(0)) {
      const lines = way.lines.filter((line) => this.#all.has(line));
      if (lines.length === 0) continue;
      const file = freeFile(way.differs && options.keepsOnlyAgreed ? options.out : folder, 'reach');
      await writeLines(file, way.trail.lines);
      for (const line of lines) (this.#all.get(line) as Target).script = file;
      jobs.push((project) => shrinkWay({ ...way, lines }, file, project, { ...options, ...sight }));
    }
    return jobs;
  }
}

async function shrinkWay(
  { lines, trail, setting, entropy }: Way,
  file: string,
  project: Project,
  options: HuntOptions,
): Promise<void> {
  await using runners = runnersOf(setting, project, { ...options, entropy });
  const look = async (script: Script): Promise<Fault | undefined> => {
    await using run = await runners.runner.run({ script, purpose: 'Checking' });
    const step = TAIL_STEPS + Math.max(...lines.map((line) => stepOf(line, run.coverage)));
    const reaches = step < Math.min(run.tape.steps, run.fault?.step ?? Number.POSITIVE_INFINITY);
    return reaches
      ? { kind: 'difference', step, description: 'it runs the lines', subjects: ['lines'], values: [''] }
      : undefined;
  };
  const shrunk: Shrunk = { file, step: trail.lines.length, description: '', inputs: 0, isMinimal: false };
  await makeSmaller(project, options, { trail, setting, runners, look }, shrunk);
}
