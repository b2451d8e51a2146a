// Makes a hunt's way to something as short as the time allows.

import { codeOf } from '../../base/error.ts';
import type { Project } from '../../config/project.ts';
import type { Fault } from '../../replayer/fault.ts';
import { writeLines } from '../../store/input-lines.ts';
import type { Script } from '../../store/script.ts';
import { WAIT_LINES } from '../shrink/passes.ts';
import { shrink } from '../shrink/shrink.ts';
import type { Trail } from './episode.ts';
import type { HuntOptions } from './options.ts';
import type { Runners, Setting } from './setting.ts';
import { takeShortcuts } from './shortcuts.ts';
import { scriptOf } from './suspicions.ts';

/** A script's file, and what is true of it at every moment. */
export interface Shrunk {
  file: string;
  /** The step on which the file shows it. */
  step: number;
  description: string;
  inputs: number;
  /** No input can be taken out. False if the time ran out first, or after an interrupt. */
  isMinimal: boolean;
}

export interface Sought {
  /** It ends with the line that brings it about. */
  trail: Trail;
  setting: Setting;
  runners: Runners;
  meant?: Fault;
  look(script: Script): Promise<Fault | undefined>;
}

export async function makeSmaller(
  project: Project,
  options: HuntOptions,
  sought: Sought,
  shrunk: Shrunk,
): Promise<void> {
  const [{ trail, setting, runners, meant, look }, { profile }] = [sought, project];
  let { lines } = trail;
  await takeShortcuts(trail, setting.knowledge, profile, async (shorter) => {
    const waiting = [...shorter.lines, ...Array.from({ length: WAIT_LINES }, () => [])];
    const fault = await look(scriptOf(waiting, profile));
    if (!fault) return false;
    lines = waiting.slice(0, fault.step);
    await writeLines(shrunk.file, lines);
    Object.assign(shrunk, { step: fault.step, description: fault.description, inputs: lines.flat().length });
    return true;
  });
  const subject = { script: scriptOf(lines, profile), runner: runners.runner, good: runners.good, meant, look };
  try {
    const { after, fault: description, isMinimal } = await shrink(project, subject, { ...options, out: shrunk.file });
    Object.assign(shrunk, { step: after.steps - 1, description, inputs: after.inputs, isMinimal });
  } catch (error) {
    // A fault that comes and goes may not show just now. Its file stays as it is.
    if (codeOf(error) !== 'nothing-to-shrink') throw error;
  }
}
