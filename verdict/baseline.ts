import type { Run } from '../replayer/run.ts';
import type { Runner } from '../replayer/runner.ts';
import type { Script } from '../store/script.ts';
import { firstDisagreement } from './compare.ts';
import { sharedLateSteps } from './evidence.ts';
import { type Ruling, ruleOnEnding } from './ruling.ts';

const ATTEMPTS_MAX = 6;

/** A whole run that our timing did not shape, with the verdict `recorded`; or why there is none. */
export async function recordBaseline(runner: Runner, script: Script, purpose: string): Promise<Ruling> {
  const runs: Run[] = [];
  for (;;) {
    const run = await runner.run(script, { purpose });
    const failed = await ruleOnEnding(run, script);
    const mayRepeat = runner.canRestart && runs.length + 1 < ATTEMPTS_MAX;
    // A frozen machine looks like a hung server, but not twice.
    const isFirstStall = failed?.verdict === 'stalled' && !runs.some(({ ending }) => ending.kind === 'stalled');
    if (failed && !(isFirstStall && mayRepeat)) return failed;
    const agreeing = [run];
    for (const other of runs.filter(({ failure }) => !failure)) {
      if ((await firstDisagreement(run.tape, other.tape, undefined, runner.settings.criteria)) === undefined)
        agreeing.push(other);
    }
    runs.push(run);
    if (failed) continue;
    const isOnTime = sharedLateSteps(agreeing, script.steps).length === 0;
    if (isOnTime || (await runner.waitsForInput(script))) return { verdict: 'recorded', run, script };
    if (mayRepeat) continue;
    const reason =
      'Every run sent an input late, so none can stand for the build. Try --pace step, or a quieter machine.';
    return { verdict: 'inconclusive', reason, run, script };
  }
}
