import { plural } from '../base/units.ts';
import { printable } from '../base/wording.ts';
import type { Fault } from '../replayer/fault.ts';
import type { Tape } from '../store/tape.ts';

/** Why a verdict is `inconclusive`. These never change, so programs can rely on them. */
export type ReasonCode =
  | 'unframed'
  | 'no-snapshots'
  | 'unequal-length'
  | 'good-unsound'
  | 'exit-unknown'
  | 'stepping-disturbs'
  | 'no-clock'
  | 'late-inputs'
  | 'uncertain-inputs'
  | 'different-start'
  | 'recorded-binary'
  | 'missing-save'
  | 'seen-once'
  | 'traced-differs';

export interface Reason {
  reasonCode: ReasonCode;
  reason: string;
}

export const READS_A_CLOCK = 'it diverges when stepped and not in real time, so it seems to read a clock';
export const NEEDS_ITS_CLOCK = 'its timing matters, and the tape has no clock';
export const STALLS_UNDER_SHIM = 'it stalls under the shim, and not without it';
const TRY_QUIETER = 'Try --pace step, or a quieter machine.';

const because = (reasonCode: ReasonCode, reason: string): Reason => ({ reasonCode, reason });

export const REASONS = {
  unframedTape: ({ label, summary }: Tape): Reason =>
    because('unframed', `${label} lost the frames of ${printable(summary.unframed ?? '')}.`),
  unframedEnd: (tape: Tape, steps: number): Reason =>
    because(
      'unframed',
      `${REASONS.unframedTape(tape).reason} The ${plural(steps, 'step')} before that ${steps === 1 ? 'agrees' : 'agree'}.`,
    ),
  noSnapshots: ({ label }: Tape): Reason =>
    because('no-snapshots', `${label} has no snapshots, so there is nothing to compare.`),
  unequalLength: (left: Tape, right: Tape): Reason =>
    because(
      'unequal-length',
      `They agree as far as both go, but ${left.label} has ${plural(left.steps, 'step')} and ${right.label} has ${right.steps}. --until ${Math.min(left.steps, right.steps) - 1} compares only that far.`,
    ),
  goodUnsound: (reason: string | undefined): Reason =>
    because(
      'good-unsound',
      reason
        ? `The --good build gives nothing to compare with. ${reason}`
        : 'The --good build does not agree with itself.',
    ),
  ofFault: ({ kind, reason = '' }: Fault): Reason => because(kind === 'unframed' ? kind : 'exit-unknown', reason),
  seenOnce: because(
    'seen-once',
    'This run went wrong beside another, and none did alone. Either the build has a rare fault, or two of its servers disturb each other. Try --runs 200, which makes one run at a time.',
  ),
  steppingDisturbs: because(
    'stepping-disturbs',
    `Stepping disturbs this build: ${READS_A_CLOCK}. Use --pace realtime.`,
  ),
  noClock: because(
    'no-clock',
    'The game reads a clock, and the tape has none, so the cause may be timing. Record with --server on Linux, which keeps the clock, or compare two builds with --good.',
  ),
  allRunsLate: (canRestart: boolean): Reason =>
    because(
      'late-inputs',
      canRestart
        ? `Too many runs sent an input late, so the cause may be our timing. ${TRY_QUIETER}`
        : 'An input went out late, and a running server cannot be restarted. Replay again.',
    ),
  unseenDelay: because(
    'late-inputs',
    `One run differs from the rest just as it would if an input had come a step late. Either the machine paused, or the build takes inputs late now and then. ${TRY_QUIETER}`,
  ),
  uncertainInputs: (untried: number): Reason =>
    because(
      'uncertain-inputs',
      `The recorder was unsure of some inputs' steps, and ${plural(untried, 'way')} to move them could not be tried. Replay once against the recorded build to settle them, or compare two builds with --good.`,
    ),
  recordedBinary: (differences: string | undefined, knowsFiles: boolean, ending: string | undefined): Reason =>
    because(
      'recorded-binary',
      [
        ...(ending ? [`The recorded server ${printable(ending)}, and this run went on.`] : []),
        "This is the recorded binary with the tape's arguments, so the code is not the cause.",
        ...(differences ? [`What differs: ${differences}.`] : []),
        ...(knowsFiles ? [] : ['The files that it read could not be compared, so its save or its content may differ.']),
        ...(knowsFiles && !differences
          ? ['It depends on something that no tape holds, such as the host, another process or the order of threads.']
          : []),
      ].join(' '),
    ),
  missingSave: (names: string): Reason =>
    because(
      'missing-save',
      `This run did not start from the same save as its reference, and the tape lacks it: ${names}. Put the right one in its place, or name a tape that has it with --saves.`,
    ),
  tracedDiffers: (build: string, step: number): Reason =>
    because(
      'traced-differs',
      `${printable(build)} and its traced copy differ at step ${step}. Either they were not built alike, or the build disagrees with itself. Build it again, or leave --world out.`,
    ),
  differentStart: (advice: string): Reason =>
    because('different-start', `Values differ from step 0 on, as with another seed or content. ${advice}`),
};
