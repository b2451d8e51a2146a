import type { Duplex } from 'node:stream';
import { within } from '../../base/wait.ts';
import { alignBySequence } from '../../differ/align.ts';
import { Playback, type TimedFrame } from '../../proxy/playback.ts';
import { Script } from '../../store/script.ts';
import { stepsUntil } from '../../store/steps.ts';
import type { Tape } from '../../store/tape.ts';
import { describeInput, readBatch } from '../../wire/jsonl.ts';
import { isPrefix } from '../../wire/prefix.ts';
import type { Profile } from '../../wire/profile.ts';

export interface PlaybackOptions {
  /** 1 is the recorded pace. */
  speed?: number;
  /** The first step, or the note of a mark. */
  from?: string | number;
  paused?: boolean;
}

export interface SentInput {
  step: number;
  action: string;
}

/** One side is null for an input that only the other has. */
interface InputDifference {
  recorded: SentInput | null;
  sent: SentInput | null;
}

export interface Served {
  firstStep: number;
  steps: number;
  differences: InputDifference[];
}

/** A client needs a frame or two to react, so its input may be this many steps off. */
const STEP_SLACK = 2;
const CLOSE_WAIT_MS = 2000;
const STEPPED_PERIOD_MS = 50;

export async function firstStepOf(tape: Tape, from: PlaybackOptions['from']): Promise<number> {
  const step = from === undefined ? 0 : (await stepsUntil(from, tape, '--from')) - 1;
  tape.blockAt(step);
  return step;
}

/** Plays a tape's snapshots to one client, and then compares what the client sent with what was recorded. */
export function playTo(
  client: Duplex,
  tape: Tape,
  firstStep: number,
  profile: Profile,
  options: PlaybackOptions,
): { playback: Playback; served: Promise<Served> } {
  const { speed = 1, paused = false } = options;
  const sent: SentInput[] = [];
  const closed = new Promise((resolve) => client.once('end', resolve).once('close', resolve));
  const playback = new Playback(client, {
    frames: framesOf(tape, firstStep),
    limits: profile.limits,
    speed,
    startsPaused: paused,
    prefix: isPrefix(tape.summary.prefix) ? tape.summary.prefix : (profile.prefix ?? 'u32be'),
    onClientFrame: (step, payload) => sent.push(...actionsIn(Math.max(step, firstStep), payload, profile)),
  });
  const finish = async (): Promise<Served> => {
    await playback.done.finally(() => client.end());
    await within(CLOSE_WAIT_MS, closed);
    const steps = (playback.step ?? firstStep - 1) + 1 - firstStep;
    const recorded: SentInput[] = [];
    for await (const { step, inputs } of (await Script.ofTape(tape)).cutTo(firstStep + steps).plans()) {
      if (step > firstStep || firstStep === 0)
        recorded.push(...inputs.flatMap(({ payload }) => actionsIn(step, payload, profile)));
    }
    const differences = compareInputs(recorded, sent, STEP_SLACK * Math.max(1, speed), firstStep + steps);
    return { firstStep, steps, differences };
  };
  return { playback, served: finish() };
}

async function* framesOf(tape: Tape, firstStep: number): AsyncGenerator<TimedFrame> {
  for await (const { kind, step, timeUs } of tape.events(firstStep)) {
    if (kind !== 'snapshot' || step < firstStep) continue;
    // A stepped run's times are not real, so use the usual period.
    yield {
      step,
      timeMs: tape.header.timing === 'step' ? step * STEPPED_PERIOD_MS : timeUs / 1000,
      payload: await tape.snapshot(step),
    };
  }
}

function actionsIn(step: number, payload: Buffer, profile: Profile): SentInput[] {
  const { inputs, error } = readBatch(payload, profile);
  if (error?.rejectsBatch) return [{ step, action: `a rejected batch (${error.kind})` }];
  return inputs.map((input) => ({ step, action: describeInput(input, profile) }));
}

/** Actions are compared in order. The client's own tick stamps are not. */
function compareInputs(recorded: SentInput[], sent: SentInput[], slack: number, endStep: number): InputDifference[] {
  const actionsOf = (inputs: SentInput[]): string[] => inputs.map(({ action }) => action);
  const unmatched = [...alignBySequence(actionsOf(recorded), actionsOf(sent))];
  const [leftOut, rightOut] = [new Set(unmatched.map(([left]) => left)), new Set(unmatched.map(([, right]) => right))];
  const partners = sent.filter((_, index) => !rightOut.has(index));
  const matched = recorded
    .filter((_, index) => !leftOut.has(index))
    .map((input, index) => ({ recorded: input, sent: partners[index] ?? null }));
  const stepOf = (difference: InputDifference): number => difference.recorded?.step ?? difference.sent?.step ?? 0;
  const differences = [
    ...unmatched.map(([left = -1, right = -1]) => ({ recorded: recorded[left] ?? null, sent: sent[right] ?? null })),
    ...matched.filter((pair) => Math.abs(pair.recorded.step - (pair.sent?.step ?? 0)) > slack),
  ];
  // The connection may have ended before the answer to the very last snapshot.
  return differences
    .filter((difference) => (difference.recorded && difference.sent) || stepOf(difference) < endStep)
    .sort((left, right) => stepOf(left) - stepOf(right));
}
