// The hidden divergence between two builds.

import type { Fault } from '../../../replayer/fault.ts';
import { Pool } from '../../../replayer/pool.ts';
import type { Runner } from '../../../replayer/runner.ts';
import type { Tape } from '../../../store/tape.ts';
import { findHidden } from '../../../verdict/report/hidden.ts';
import type { HiddenDivergence } from '../../../verdict/result.ts';
import { exactly, RUNS, sample } from '../../../verdict/sample.ts';
import { type Diagnosis, LOUD } from '../diagnosis.ts';

export async function loudRun({ script }: Diagnosis, runner: Runner, { step }: Fault): Promise<Tape> {
  return (await runner.run({ script: script.cutTo(step + 1), purpose: 'Comparing logs', env: LOUD })).tape;
}

export async function compareLoudRuns(
  diagnosis: Diagnosis,
  expected: Tape,
  runner: Runner,
  fault: Fault,
): Promise<HiddenDivergence | null> {
  const pool = new Pool(diagnosis.pool.jobs, [runner]);
  const { all } = await sample(() => loudRun(diagnosis, runner, fault), Boolean, exactly(RUNS.likely), pool);
  // All but one only show what is noise.
  const [actual, ...others] = all as [Tape, ...Tape[]];
  const alike = others.map((other): [Tape, Tape] => [actual, other]);
  return findHidden({ expected, actual, visibleAt: fault.step, alike, haveSameStatements: false }, runner.criteria);
}
