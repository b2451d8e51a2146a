import type { Delivery } from '../builds/shim/channel.ts';
import type { StepPlan } from '../store/plans.ts';
import { frame, type Prefix, prefixSize } from '../wire/prefix.ts';

/** By then the recorded step was long over. */
const lateMomentOf = ({ gapMs }: StepPlan): number => Math.round((2 * Math.max(0, gapMs) + 1000) * 1000);

/** The client's bytes in a run: what each step writes, and how far the shim lets the server read at which moment. */
export class ClientStream {
  written = 0;
  /** The stream ends inside a frame that the server can see. */
  isCutShort = false;
  /** For each step that ends inside a frame, until its report has come: how far the server can read by then. */
  readonly cuts = new Map<number, number>();
  /** Where the next step's first input starts. */
  #start = 0;
  /** The frames from there on that are written already. */
  readonly #ahead: { payload: Buffer; size: number }[] = [];

  get ahead(): Buffer[] {
    return this.#ahead.map(({ payload }) => payload);
  }

  /** Without the shim nothing holds a byte back, so only the step's own inputs go out, whole. */
  take(plan: StepPlan, prefix: Prefix | undefined, isHeld: boolean): { bytes: Buffer; deliveries: Delivery[] } {
    const stream = isHeld ? plan.stream : undefined;
    const inputs = [...plan.inputs, ...(stream?.ahead ?? [])];
    const frames: Buffer[] = [];
    for (const { payload, isCutShort } of inputs.slice(this.#ahead.length)) {
      const bytes = isCutShort ? payload : frame(payload, prefix);
      frames.push(bytes);
      this.#ahead.push({ payload, size: bytes.length });
    }
    const starts = [this.#start];
    for (const { size } of this.#ahead.slice(0, inputs.length)) starts.push((starts.at(-1) as number) + size);
    const startOf = (input: number): number => starts[Math.min(input, inputs.length)] as number;
    const deliveries: Delivery[] = [];
    for (const [whole, bytes, moment] of stream?.arrivals ?? []) {
      // A migration may have made the frame shorter. It is still cut in the same part: its prefix, or its body.
      const size = startOf(whole + 1) - startOf(whole);
      const most = inputs[whole]?.isCutShort ? size : Math.max(size - 1, Math.min(size, prefixSize(prefix ?? 'u32be')));
      deliveries.push({ bytes: startOf(whole) + Math.min(bytes, most), moment });
    }
    const [whole = 0, bytes = 0, lastMoment = 0] = stream?.arrivals.at(-1) ?? [];
    // A build that waits for the rest of a frame, where the recorded one went on, gets it in the end.
    if (bytes > 0) this.cuts.set(plan.step, deliveries.at(-1)?.bytes ?? 0);
    if (bytes > 0)
      deliveries.push({ bytes: startOf(whole + 1), moment: lastMoment + lateMomentOf(plan), isRest: true });
    this.isCutShort ||= bytes > 0 && !!inputs[whole]?.isCutShort;
    for (const [index, { moment = 0 }] of stream ? [] : inputs.entries()) {
      // Of inputs that become readable together, only the last need be named.
      if (deliveries.at(-1)?.moment === moment) deliveries.pop();
      deliveries.push({ bytes: startOf(index + 1), moment });
    }
    this.#start = startOf(plan.inputs.length);
    this.#ahead.splice(0, plan.inputs.length);
    const joined = Buffer.concat(frames);
    this.written += joined.length;
    return { bytes: joined, deliveries };
  }
}
