import { formatDuration } from '../base/units.ts';
import type { Run } from '../replayer/run.ts';
import { describeExit } from '../store/note.ts';
import type { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import type { Verdict } from './result.ts';

/** A verdict, and the runs that it rests on. */
export interface Ruling {
  verdict: Verdict;
  reason?: string;
  run: Run;
  /** For `nondeterministic`: a run that disagrees with `run`. */
  rival?: Run;
  /** With the moves that were kept. */
  script: Script;
  isUnconfirmed?: boolean;
}

/** The verdict on a run that did not end as its script does. Nothing if it did. */
export async function ruleOnEnding(run: Run, script: Script, recording?: Tape): Promise<Ruling | undefined> {
  const { ending, failure } = run;
  const rule = (verdict: Verdict, reason: string): Ruling => ({ verdict, reason, run, script });
  if (ending.kind === 'unframed')
    return rule('inconclusive', `The server's stream is not framed as expected: ${ending.reason}.`);
  if (!failure) return undefined;
  const when = failure.step === 0 ? 'right after the connection opened' : `after step ${failure.step - 1}`;
  const isAtTail = failure.step === script.steps;
  const hasTrailingInput = isAtTail && (await script.lastSends(script.steps, 1))[0]?.step === script.steps;
  if (ending.kind === 'stalled') {
    // A server that only ever answers has been asked nothing.
    if (isAtTail && !hasTrailingInput && !run.ranUnprompted) return undefined;
    return rule('stalled', `The server sent no snapshot for ${formatDuration(ending.waitedMs)} ${when}.`);
  }
  const exit = { code: failure.exitCode, signal: failure.signal };
  const hasExited = exit.code !== null || exit.signal !== null;
  const crash = `The server ${hasExited ? describeExit(exit) : 'closed the connection'} ${when}`;
  if (!isAtTail) return rule('crashed', `${crash}.`);
  // The recorded server closed here too. Whether that is a crash shows only in how the process ends.
  if (exit.code === 0) return undefined;
  if (hasExited) return rule('crashed', `${crash}, where the recorded one also ended.`);
  if (!hasTrailingInput || recording?.summary.serverExit?.code === 0) return undefined;
  return rule(
    'inconclusive',
    `${crash}, as the recorded one did. Without its exit code, that may or may not be a crash.`,
  );
}
