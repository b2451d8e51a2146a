// The hidden divergence between two builds.
import type { Runner } from '../../../replayer/runner.ts';
import type { Tape } from '../../../store/tape.ts';
import { findHidden } from '../../../verdict/hidden.ts';
import type { HiddenDivergence } from '../../../verdict/result.ts';
import type { Fault } from '../../fault.ts';
import { type Inquiry, LOUD } from '../inquiry.ts';

export async function loudRun({ script }: Inquiry, runner: Runner, { step }: Fault): Promise<Tape> {
  return (await runner.run(script.cutTo(step + 1), { purpose: 'Comparing logs', env: LOUD })).tape;
}

export async function compareLoudRuns(
  inquiry: Inquiry,
  expected: Tape,
  runner: Runner,
  fault: Fault,
): Promise<HiddenDivergence | null> {
  const run = (): Promise<Tape> => loudRun(inquiry, runner, fault);
  const [actual, ...others] = await Promise.all([run(), run(), run(), run()]);
  const alike = others.map((other): [Tape, Tape] => [actual, other]);
  return findHidden({ expected, actual, visibleAt: fault.step, alike, haveSameStatements: false }, runner.criteria);
}
