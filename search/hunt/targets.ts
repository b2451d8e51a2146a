// The branch's lines that no tape runs, and the scripts with which the hunt has run them.

import type { Project } from '../../config/project.ts';
import type { ChangedLine, Place } from '../../coverage/changes.ts';
import type { RunCoverage } from '../../coverage/hits.ts';
import type { Fault } from '../../replayer/fault.ts';
import type { Trial } from '../../replayer/run.ts';
import { writeLines } from '../../store/input-lines.ts';
import type { Script } from '../../store/script.ts';
import { rejectionsIn } from '../../verdict/report/rejections.ts';
import type { Aim } from './aim.ts';
import { cutTrail, type Episode, type Trail } from './episode.ts';
import { freeFile } from './findings.ts';
import type { HuntOptions } from './options.ts';
import { type Runners, runnersOf, type Setting } from './setting.ts';
import { makeSmaller, type Shrunk } from './smaller.ts';
import { scriptOf } from './suspicions.ts';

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

  /** `differsAt` is the first step on which the run differs from the good build's, or from another of its own. */
  take(episode: Episode, trail: Trail, { coverage, fault }: Trial, differsAt = Number.POSITIVE_INFINITY): void {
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
    this.waiting.push({ lines, trail: cutTrail(trail, end), setting, entropy, differs: differsAt <= end });
  }

  /** Writes a script for each way that waits and does its job again, and gives the work of shrinking them. */
  async write(
    folder: string,
    project: Project,
    options: HuntOptions,
  ): Promise<((project: Project) => Promise<void>)[]> {
    const jobs: ((project: Project) => Promise<void>)[] = [];
    for (const waiting of this.waiting.splice(0)) {
      const way = { ...waiting, lines: waiting.lines.filter((line) => this.#all.has(line)) };
      await using runners = runnersOf(way.setting, project, { ...options, entropy: way.entropy });
      if (way.lines.length === 0 || !(await lookFor(way, scriptOf(way.trail.lines, project.profile), runners)))
        continue;
      const file = freeFile(way.differs && options.keepsOnlyAgreed ? options.out : folder, 'reach');
      await writeLines(file, way.trail.lines);
      for (const line of way.lines) (this.#all.get(line) as Target).script = file;
      jobs.push((limited) => shrinkWay(way, file, limited, options));
    }
    return jobs;
  }
}

/** As a fault, if the script runs the way's lines, and has nothing for which a suite would fail it. */
async function lookFor({ lines }: Way, script: Script, { runner }: Runners): Promise<Fault | undefined> {
  await using run = await runner.run({ script, purpose: 'Checking' });
  const step = TAIL_STEPS + Math.max(...lines.map((line) => stepOf(line, run.coverage)));
  const spoiledAt = Math.min(run.tape.steps, run.fault?.step ?? step + 1, ...(await rejectionsIn(run.tape)).keys());
  return step < spoiledAt
    ? { kind: 'difference', step, description: 'it runs the lines', subjects: ['lines'], values: [''] }
    : undefined;
}

async function shrinkWay(way: Way, file: string, project: Project, options: HuntOptions): Promise<void> {
  const { trail, setting, entropy } = way;
  await using runners = runnersOf(setting, project, { ...options, entropy });
  const shrunk: Shrunk = { file, step: trail.lines.length, description: '', inputs: 0, isMinimal: false };
  await makeSmaller(
    project,
    options,
    { trail, setting, runners, look: (script) => lookFor(way, script, runners) },
    shrunk,
  );
}
