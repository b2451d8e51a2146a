import { NEIGHBOURS } from '../proxy/cadence.ts';
import { IDLE } from '../wire/batches.ts';
import { isPrefix, type Prefix } from '../wire/prefix.ts';
import { breakOf } from './broken-stream.ts';
import { CLOCK_UNIT_US, type ClockStart } from './clock.ts';
import { endingOf } from './ending.ts';
import { panicsOf } from './log.ts';
import type { Move } from './metadata.ts';
import { noteOf } from './note.ts';
import type { LoggedPanic } from './panics.ts';
import { plansOf, type ScriptInput, type StepPlan } from './plans.ts';
import { type StartState, startStateOf } from './start-state.ts';
import type { Tape } from './tape.ts';

/** An uncertain input: the step on which it was recorded, and the last to which it may belong. */
export interface Uncertainty {
  step: number;
  latestStep: number;
}

export interface ScriptSource {
  label: string;
  steps: number;
  prefix: Prefix | undefined;
  /** The server closed first, or hung. The input that did it comes after its last snapshot, so one more step is asked for. */
  expectsExtraSnapshot: boolean;
  /** And as many more as the recording lost. */
  lostSnapshots?: number;
  /** The recorded server's stream broke where the steps end, and perhaps because its socket was full. */
  broke?: { whenFull: boolean };
  /** The recorded server quit there by itself, with no error. */
  quits?: boolean;
  clockStart?: ClockStart;
  /** The saves that each run starts from, and the order of its folders. */
  start?: StartState;
  /** Those that the recorded server had too. */
  knownPanics?(): Promise<LoggedPanic[]>;
  /** The protocol version that its inputs were made for. JSONL has none. */
  version?: number;
  /** sr-tape encoded its inputs, and no real client. */
  isEncodedHere: boolean;
  /** By input index. */
  uncertain: ReadonlyMap<number, Uncertainty>;
  /** One for each step from 0, and one more with the inputs that came after the last snapshot. */
  plans(): AsyncIterable<StepPlan> | Iterable<StepPlan>;
  /** The same from about this step on, where that is quicker. Their inputs' positions are wrong. */
  plansFrom?(step: number): AsyncIterable<StepPlan>;
}

/** What to send to a server, step by step. It is read as a stream, however long it is. */
export class Script {
  readonly source: ScriptSource;
  readonly steps: number;
  /** The step of each input that is not sent where its source has it. */
  readonly moves: ReadonlyMap<number, number>;

  constructor(source: ScriptSource, steps: number = source.steps, moves: ReadonlyMap<number, number> = new Map()) {
    this.source = source;
    this.steps = steps;
    this.moves = moves;
  }

  /** Finding the uncertain inputs and the saves takes a pass over the tape, which only a replay needs. */
  static async ofTape(tape: Tape, isForReplay = true): Promise<Script> {
    const { prefix, closedBy, cutShort } = tape.summary;
    const source: ScriptSource = {
      label: tape.label,
      steps: tape.steps,
      prefix: isPrefix(prefix) ? prefix : undefined,
      expectsExtraSnapshot: cutShort === null && (closedBy === 'server' || (await silenceBeforeClose(tape)) > HANG_MS),
      lostSnapshots: tape.summary.lostSnapshots,
      quits: (await endingOf(tape))?.kind === 'quit',
      clockStart: await clockStartOf(tape),
      start: isForReplay ? await startStateOf(tape) : undefined,
      knownPanics: () => panicsOf(tape),
      version: tape.summary.protocolVersion ?? undefined,
      isEncodedHere: hasEncodedInputs(tape),
      uncertain: isForReplay ? await uncertainInputsOf(tape) : new Map(),
      plans: () => plansOf(tape, 0),
      plansFrom: (step) => plansOf(tape, step),
    };
    const broken = isForReplay ? await breakOf(tape) : undefined;
    // The frame after a broken one is the first to show it.
    const end = broken && {
      steps: broken.step,
      broke: broken,
      expectsExtraSnapshot: true,
      lostSnapshots: 1,
      quits: false,
    };
    return new Script({ ...source, ...end }).moved(tape.annotations.moves);
  }

  /** Batch k is sent after snapshot k, as on line k of a JSONL file. */
  static ofBatches(
    label: string,
    batches: Iterable<Buffer> & { length: number },
    { version, start }: Pick<ScriptSource, 'version' | 'start'> = {},
  ): Script {
    function* plans(): Generator<StepPlan> {
      yield { step: 0, inputs: [], gapMs: 0 };
      let index = 0;
      for (const payload of batches) yield { inputs: [{ index, payload }], step: ++index, gapMs: 0 };
    }
    return new Script({
      label,
      steps: batches.length + 1,
      prefix: undefined,
      expectsExtraSnapshot: false,
      version,
      start,
      isEncodedHere: true,
      uncertain: new Map(),
      plans,
    });
  }

  get expectsExtraSnapshot(): boolean {
    return this.source.expectsExtraSnapshot && this.steps === this.source.steps;
  }

  /** How many snapshots a run asks for. */
  get stepsToRun(): number {
    return this.steps + (this.expectsExtraSnapshot ? 1 + (this.source.lostSnapshots ?? 0) : 0);
  }

  cutTo(steps: number): Script {
    const source = steps <= this.source.steps ? { ...this.source, expectsExtraSnapshot: false } : this.source;
    return new Script(source, Math.min(steps, this.steps), this.moves);
  }

  /** As many steps, with no input at all. */
  silenced(steps: number): Script {
    return new Script({ ...this.source, steps, expectsExtraSnapshot: false, plans: () => [] });
  }

  /** With a clock that runs at least three times as fast as the recorded server's, and inputs that come only once it waits. */
  withOtherTiming(): Script {
    const { plans: own } = this.source;
    async function* plans(): AsyncGenerator<StepPlan> {
      for await (const plan of own()) {
        const ms = 2 * plan.gapMs + 100 + (plan.step % 7);
        const inputs = plan.inputs.map((input) => ({ ...input, moment: 1 }));
        yield {
          ...plan,
          inputs,
          stream: undefined,
          length: undefined,
          samples: [Math.round((ms * 1000) / CLOCK_UNIT_US)],
        };
      }
    }
    return new Script({ ...this.source, plans }, this.steps, this.moves);
  }

  startingFrom(start: StartState): Script {
    return new Script({ ...this.source, start }, this.steps, this.moves);
  }

  moved(moves: Move[]): Script {
    const added = moves.map(({ input, step }): [number, number] => [input, step]);
    return new Script(this.source, this.steps, new Map([...this.moves, ...added]));
  }

  /** Inputs keep their order: one that is moved takes along any that it would pass. */
  async *plans(): AsyncGenerator<StepPlan> {
    const waiting: ScriptInput[] = [];
    let isMoved = false;
    for await (const plan of this.source.plans()) {
      if (plan.step > this.steps) return;
      for (const input of plan.inputs) waiting.push(input);
      const firstLater = waiting.findIndex(({ index }) => (this.moves.get(index) ?? 0) > plan.step);
      const inputs = waiting.splice(0, firstLater < 0 ? waiting.length : firstLater);
      // From the first move on, the stream is no longer the recorded one.
      isMoved ||= waiting.length > 0;
      yield { ...plan, inputs, stream: isMoved ? undefined : plan.stream };
    }
  }

  /** The last `count` plans up to `step` that have an input. */
  async lastSends(step: number, count: number): Promise<StepPlan[]> {
    const found: StepPlan[] = [];
    for await (const plan of this.plans()) {
      if (plan.step > step) break;
      if (plan.inputs.some(({ payload }) => hasInputs(payload)) && found.push(plan) > count) found.shift();
    }
    return found;
  }
}

/** A run of format 1 has no note of that, but names the file that it replayed. */
export function hasEncodedInputs({ summary, header }: Tape): boolean {
  return summary.encodedInputs ?? JSONL_NAME.test(header.source ?? '');
}

/** Notepad adds `.txt` to a name without showing it. */
export const JSONL_NAME = /\.(jsonl|ndjson|txt)$/i;

/** If the client closes after this long without a snapshot, the server is taken to have hung. */
const HANG_MS = 1000;

async function silenceBeforeClose(tape: Tape): Promise<number> {
  for await (const record of tape.events(tape.steps)) {
    if (noteOf(record)?.type === 'close') return record.timeUs / 1000 - tape.summary.durationMs;
  }
  return 0;
}

async function clockStartOf(tape: Tape): Promise<ClockStart | undefined> {
  for await (const record of tape.summary.clockSteps ? tape.events() : []) {
    const note = noteOf(record);
    if (note?.type === 'clock') return note;
    if (record.kind === 'snapshot') break;
  }
  return undefined;
}

export function hasInputs(payload: Buffer): boolean {
  return !payload.equals(IDLE);
}

async function uncertainInputsOf(tape: Tape): Promise<Map<number, Uncertainty>> {
  const uncertain = new Map<number, Uncertainty>();
  const { complete, uncertainInputs } = tape.summary;
  if (complete && uncertainInputs === 0) return uncertain;
  let index = 0;
  for await (const record of tape.events()) {
    const { kind, step } = record;
    const note = noteOf(record);
    if (note?.type === 'doubt') uncertain.set(note.input, { step, latestStep: note.latestStep });
    if (kind !== 'input') continue;
    // The last inputs of an incomplete tape were never audited.
    if (!complete && step >= tape.steps - NEIGHBOURS) uncertain.set(index, { step, latestStep: step + 1 });
    index++;
  }
  return uncertain;
}
