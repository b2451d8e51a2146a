import { NEIGHBOURS } from '../proxy/cadence.ts';
import type { Run } from '../replayer/run.ts';
import type { Runner } from '../replayer/runner.ts';
import { isRecordedBuild } from '../runtime/origin.ts';
import type { Script } from '../store/script.ts';
import type { Inquiry } from './confirm.ts';
import { divergeAlike, furthestStep, sharedLateSteps } from './evidence.ts';
import type { Ruling } from './ruling.ts';

/** Where the recorded binary itself diverges, a clock is a likely cause, and worth a longer wait. */
const STEPS_MAX = { anyBuild: 200, recordedBuild: 2400 };
const ATTEMPTS_MAX = 5;

/**
 * A game that reads a clock can diverge only because it is stepped. Gives nothing if real time bears the
 * stepped runs out; otherwise a ruling, or the script to start again with in real time.
 */
export async function checkInRealTime(
  inquiry: Inquiry,
  script: Script,
  runs: Run[],
  notes: string[],
): Promise<Ruling | { script: Script } | undefined> {
  const { runner, reference } = inquiry;
  const [[first], step] = [runs, furthestStep(runs)];
  if (first?.pace !== 'step' || step === Number.POSITIVE_INFINITY) return undefined;
  const isShort =
    step <= STEPS_MAX[isRecordedBuild(runner.build, reference.header.server) ? 'recordedBuild' : 'anyBuild'];
  const options = { purpose: 'Confirming in real time', reference, horizon: NEIGHBOURS };
  let passed: Run | undefined;
  for (let attempt = 0; isShort && attempt < ATTEMPTS_MAX; attempt++) {
    const run = await runner.run(script.cutTo(step + 1 + NEIGHBOURS), options, 'realtime');
    if (run.tape.steps > step && furthestStep([run]) > step) {
      if (passed) return leaveStepping(runner, first, script);
      passed = run;
    } else if (
      sharedLateSteps([run], step).length === 0 ||
      (await divergeAlike(first, run, reference, runner.settings.criteria))
    ) {
      return passed && { verdict: 'nondeterministic', run: first, rival: passed, script };
    }
  }
  if (passed) {
    const reason =
      'It diverges when stepped. One run in real time did not, and the others were late. Try --pace realtime on a quieter machine.';
    return { verdict: 'inconclusive', reason, run: first, script };
  }
  notes.push('Confirmed in stepped runs only. If the game reads a clock, check with --pace realtime.');
  return undefined;
}

function leaveStepping(runner: Runner, run: Run, script: Script): Ruling | { script: Script } {
  const cause = 'it diverges when stepped and not in real time, so it seems to read a clock';
  if (runner.settings.pace === 'step') {
    return {
      verdict: 'inconclusive',
      reason: `Stepping disturbs this build: ${cause}. Use --pace realtime.`,
      run,
      script,
    };
  }
  runner.stopStepping(cause, script);
  return { script };
}
