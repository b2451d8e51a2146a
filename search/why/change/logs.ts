// The hidden divergence between two builds.
import type { Runner } from '../../../replayer/runner.ts';
import type { Tape } from '../../../store/tape.ts';
import type { Fault } from '../../fault.ts';
import { findHidden } from '../../../verdict/report/hidden.ts';
import type { HiddenDivergence } from '../../../verdict/result.ts';
import { type Diagnosis, LOUD } from '../diagnosis.ts';

/** All but one only show what is noise. */
const LOUD_RUNS = 4;

export async function loudRun({ script }: Diagnosis, runner: Runner, { step }: Fault): Promise<Tape> {
  return (await runner.run(script.cutTo(step + 1), { purpose: 'Comparing logs', env: LOUD })).tape;
}

export async function compareLoudRuns(
  diagnosis: Diagnosis,
  expected: Tape,
  runner: Runner,
  fault: Fault,
): Promise<HiddenDivergence | null> {
  const runs = await diagnosis.sideBySide.all(Array.from({ length: LOUD_RUNS }), [runner], () =>
    loudRun(diagnosis, runner, fault),
  );
  const [actual, ...others] = runs as [Tape, ...Tape[]];
  const alike = others.map((other): [Tape, Tape] => [actual, other]);
  return findHidden({ expected, actual, visibleAt: fault.step, alike, haveSameStatements: false }, runner.criteria);
}
