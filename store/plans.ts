// A tape's records, as what to send on each step.
import { type Arrival, decodeClock, type StepClock, type StepLength } from './clock.ts';
import { noteOf } from './note.ts';
import type { Tape } from './tape.ts';

export interface ScriptInput {
  /** Its position among all inputs, from 0. */
  index: number;
  payload: Buffer;
  /** When in its step it became readable, if the tape has a clock. */
  moment?: number;
  /** The stream ended inside it. Its payload is then all that came, with the prefix. */
  isCutShort?: boolean;
}

export interface StepPlan {
  step: number;
  /** What belongs to this step, and so is sent when the snapshot before it begins. */
  inputs: ScriptInput[];
  /** How long the recorded server took for this step. */
  gapMs: number;
  /** How far the recorded clock moved, besides its sleeps. */
  samples?: number[];
  length?: StepLength;
  /** In place of the inputs' moments, if bytes became readable in mid-frame or before their step. */
  stream?: {
    arrivals: Arrival[];
    /** The inputs after this step's own that those reach into. */
    ahead: ScriptInput[];
  };
}

/** Reads inputs before their steps come, with a pass of its own that most tapes never start. */
class InputsAhead {
  readonly #inputs: AsyncGenerator<ScriptInput>;
  #held: ScriptInput[] = [];

  constructor(tape: Tape) {
    this.#inputs = allInputsOf(tape);
  }

  async between(first: number, end: number): Promise<ScriptInput[]> {
    this.#held = this.#held.filter(({ index }) => index >= first);
    while (first < end && (this.#held.at(-1)?.index ?? -1) < end - 1) {
      const { value } = await this.#inputs.next();
      if (!value) break;
      if (value.index >= first) this.#held.push(value);
    }
    return this.#held.filter(({ index }) => index < end);
  }
}

async function* allInputsOf(tape: Tape): AsyncGenerator<ScriptInput> {
  let index = 0;
  let unread = { first: 0, payloads: [] as string[] };
  for await (const record of tape.events()) {
    const [{ kind, data }, note] = [record, noteOf(record)];
    const isCutShort = kind === 'client-partial';
    if (note?.type === 'unread-inputs') unread = note;
    if (kind === 'input' || kind === 'uncounted-input' || isCutShort)
      yield { index: index++, payload: data, isCutShort };
  }
  // A tape that is still being recorded has these nowhere else.
  for (const text of unread.payloads.slice(Math.max(0, index - unread.first)))
    yield { index: index++, payload: Buffer.from(text, 'base64') };
}

/** One for each step, and one more with what came after the last snapshot. Only from step 0 are positions and streams known. */
export async function* plansOf(tape: Tape, fromStep: number): AsyncGenerator<StepPlan> {
  const waiting: (ScriptInput & { step: number })[] = [];
  const later = new InputsAhead(tape);
  let [index, placed, lastTimeUs] = [0, 0, 0];
  let clock: StepClock | undefined;
  let length: StepLength | undefined;
  const planOf = async (step: number, inputs: ScriptInput[], gapMs: number): Promise<StepPlan> => {
    for (const [position, input] of inputs.entries()) input.moment = clock?.moments[position];
    const plan = { step, inputs, gapMs, samples: clock?.samples, length };
    const [first, arrivals] = [placed, clock?.arrivals];
    placed += inputs.length;
    if (!arrivals || fromStep !== 0) return plan;
    const [whole = 0, bytes = 0] = arrivals.at(-1) ?? [];
    return { ...plan, stream: { arrivals, ahead: await later.between(placed, first + whole + Math.sign(bytes)) } };
  };
  for await (const record of tape.events(fromStep)) {
    const [{ kind, step, timeUs, data }, note] = [record, noteOf(record)];
    if (note?.type === 'outran-thread') length = note.length;
    if (kind === 'input') waiting.push({ index: index++, step, payload: data });
    if (kind === 'clock') clock = decodeClock(data);
    if (kind !== 'snapshot') continue;
    const firstLater = waiting.findIndex((input) => input.step > step);
    const inputs = waiting.splice(0, firstLater < 0 ? waiting.length : firstLater);
    yield planOf(step, inputs, (timeUs - lastTimeUs) / 1000);
    [clock, length] = [undefined, undefined];
    lastTimeUs = timeUs;
  }
  yield planOf(tape.steps, waiting, 0);
}

/** The same plan, with each input's payload changed. */
export function withPayloads(plan: StepPlan, change: (payload: Buffer, index: number) => Buffer): StepPlan {
  const changed = (inputs: ScriptInput[]): ScriptInput[] =>
    inputs.map((input) => (input.isCutShort ? input : { ...input, payload: change(input.payload, input.index) }));
  const { inputs, stream } = plan;
  return { ...plan, inputs: changed(inputs), stream: stream && { ...stream, ahead: changed(stream.ahead) } };
}
