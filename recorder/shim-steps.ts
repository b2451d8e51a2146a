import { countWhile } from '../base/sorted.ts';
import { printable } from '../base/wording.ts';
import type { Delivery, ShimChannel, StepReport } from '../builds/shim/channel.ts';
import type { RelayEvent, RelayObserver } from '../proxy/relay.ts';
import type { Arrival, StepClock } from '../store/clock.ts';
import { prefixSize } from '../wire/prefix.ts';
import type { Recording } from './recording.ts';
import type { Past } from './upstream.ts';

/** The shim reports a step before it sends the snapshot, so a report that takes this long is not coming. */
const REPORT_WAIT_MS = 1000;
/** An input that the shim held back when it quit can be read this many steps after it was sent. */
const UNCERTAIN_STEPS = 2;

interface UnreadInput {
  payload: Buffer;
  /** Where it ends in the client's stream. */
  end: number;
  /** The step under way when it was sent. */
  step: number;
}

/**
 * Stands between a relay and a recording. It puts each input on the step in which the shim saw it read, and adds the
 * clock. Only the tape waits for the shim's reports; play does not. If they stop, the relay's own steps take over.
 */
export class ShimSteps implements RelayObserver {
  /** Called if the shim gives up in mid-play, so that the gate can take over. */
  onLost: () => void = () => undefined;
  readonly #recording: Recording;
  readonly #shim: ShimChannel;
  readonly #events: RelayEvent[] = [];
  readonly #reports: StepReport[] = [];
  readonly #unread: UnreadInput[] = [];
  readonly #offsets = { client: 0, server: 0 };
  /** The relay's view of inputs before this one is not wanted. */
  #inputsPlaced = 0;
  /** Client bytes that the shim has made readable. */
  #readable = 0;
  /** Where the inputs of the finished steps end. */
  #placedBytes = 0;
  #isFollowing = true;
  #hasServerClosed = false;
  #timer: NodeJS.Timeout | undefined;
  #onDrained: () => void = () => undefined;

  constructor(recording: Recording, shim: ShimChannel, past?: Past) {
    this.#recording = recording;
    this.#shim = shim;
    if (past) this.#goOnFrom(past);
    recording.unreadInputs = () => (this.#isFollowing ? this.#unread.map(({ payload }) => payload) : []);
    shim.followSteps((report) => {
      if (this.#isFollowing) this.#reports.push(report);
      this.#drain();
    });
    shim.onEnd = () => this.#drain();
  }

  observe(event: RelayEvent): void {
    this.#events.push(event);
    this.#drain();
  }

  pause(): Promise<void> | undefined {
    return this.#recording.pause();
  }

  /** Resolves once the recording has every event. */
  drained(): Promise<void> {
    return new Promise((resolve) => {
      this.#onDrained = resolve;
      this.#drain();
    });
  }

  /** Call it once the shim has said all. A server that died never reported its last step, and what it read there. */
  noteLastStep(): void {
    if (!this.#hasServerClosed) return;
    const [{ deliveries, steps }, unread] = [this.#shim, this.#unread];
    const count = steps - this.#recording.summary.steps;
    if (count > 0) this.#recording.note({ type: 'lost-snapshots', count });
    else if (deliveries.length + unread.length > 0)
      this.#recording.clock({ ...this.#clockOf(unread, unread.length, deliveries), samples: [] });
  }

  #goOnFrom({ offsets, inputsAhead, prefix = 'u32be' }: Past): void {
    const { steps, inputs } = this.#recording.summary;
    let end = offsets.client;
    for (const payload of inputsAhead.toReversed()) {
      this.#unread.unshift({ payload, end, step: steps });
      end -= prefixSize(prefix) + payload.length;
    }
    Object.assign(this.#offsets, offsets);
    [this.#inputsPlaced, this.#placedBytes, this.#readable] = [inputs, end, end];
  }

  #drain(): void {
    for (let event = this.#events[0]; event; event = this.#events[0]) {
      const isSnapshot = event.type === 'frame' && event.direction === 'server';
      if (isSnapshot && this.#isFollowing && this.#reports.length === 0) {
        if (!this.#shim.isClosed) {
          this.#awaitReport();
          return;
        }
        this.#lose(this.#shim.quitReason ?? "the shim's channel closed");
      }
      clearTimeout(this.#timer);
      this.#timer = undefined;
      this.#events.shift();
      if (this.#isFollowing) this.#follow(event);
      else if (event.type !== 'uncertain' || event.uncertain.send >= this.#inputsPlaced) this.#recording.observe(event);
    }
    this.#onDrained();
  }

  #awaitReport(): void {
    // Timers run before sockets are read, so a report that is already waiting gets one more turn.
    const giveUp = (timer: NodeJS.Timeout | undefined): void => {
      if (timer !== this.#timer) return;
      this.#lose('the shim did not see a snapshot go out');
      this.#drain();
    };
    this.#timer ??= setTimeout(() => setImmediate(giveUp, this.#timer), REPORT_WAIT_MS);
  }

  #follow(event: RelayEvent): void {
    if (event.type === 'uncertain' || event.type === 'server-waits') return;
    if (event.type === 'frame') {
      const start = this.#offsets[event.direction];
      const end = start + prefixSize(this.#recording.framing?.prefix ?? 'u32be') + event.bytes.length;
      this.#offsets[event.direction] = end;
      if (event.direction === 'client') {
        this.#unread.push({ payload: event.bytes, end, step: event.step });
        return;
      }
      const report = this.#reports.shift() as StepReport;
      if (report.sent === start) this.#finishStep(event.step, report);
      else this.#lose('the shim cuts its stream into other frames');
    } else if (event.type === 'close') {
      // One of these may be what crashed or hung the server.
      for (const input of this.#unread) this.#place(input, this.#recording.summary.steps);
      this.#hasServerClosed = event.by === 'server';
      this.#isFollowing = false;
    } else if (event.type === 'unframed') {
      this.#lose(undefined);
    }
    this.#recording.observe(event);
  }

  #finishStep(step: number, report: StepReport): void {
    const { read, deliveries, samples } = report;
    const count = this.#unread.findLastIndex(({ end }) => end <= read) + 1;
    const clock = this.#clockOf(this.#unread, count, deliveries);
    for (const input of this.#unread.splice(0, count)) {
      this.#place(input, step);
      this.#placedBytes = input.end;
    }
    if (step === 0 && this.#shim.start) this.#recording.note({ type: 'clock', ...this.#shim.start });
    this.#recording.clock({ ...clock, samples });
    this.#recording.noteReport(step, report);
  }

  /** When the bytes of a step came, whose own inputs are the first `count` of those that are unread. */
  #clockOf(unread: UnreadInput[], count: number, deliveries: Delivery[]): Omit<StepClock, 'samples'> {
    const inputs = unread.slice(0, count);
    // An input that was readable in an earlier step was so from this one's start.
    const moments = inputs.map(
      ({ end }) => (end > this.#readable ? deliveries.find(({ bytes }) => bytes >= end)?.moment : 0) ?? 0,
    );
    this.#readable = deliveries.at(-1)?.bytes ?? this.#readable;
    const arrivals = deliveries.map(({ bytes, moment }): Arrival => {
      const whole = countWhile(unread, ({ end }) => end <= bytes);
      return [whole, bytes - (unread[whole - 1]?.end ?? this.#placedBytes), moment];
    });
    // With no whole input, it is one of a resumed server's earlier steps, which ended before its moment.
    const areWhole = arrivals.every(([whole, bytes]) => bytes === 0 && whole > 0 && whole <= count);
    return areWhole && (inputs.at(-1)?.end ?? 0) <= this.#readable ? { moments } : { moments, arrivals };
  }

  #place({ payload }: UnreadInput, step: number): void {
    this.#inputsPlaced++;
    this.#recording.observe({ type: 'frame', direction: 'client', step, bytes: payload });
  }

  /** Without a `reason`, the stream is not framed, and the user has been told that. */
  #lose(reason: string | undefined): void {
    const { steps } = this.#recording.summary;
    this.#isFollowing = false;
    this.#shim.release();
    for (const input of this.#unread.splice(0)) {
      const [send, step] = [this.#inputsPlaced, Math.max(steps, input.step)];
      this.#place(input, step);
      const uncertain = { send, step, latestStep: step + UNCERTAIN_STEPS, reason: 'as the shim quit' };
      this.#recording.observe({ type: 'uncertain', uncertain });
    }
    if (reason === undefined) return;
    this.#recording.warn(`From step ${steps} on, the tape has no clock: ${printable(reason)}. Recording goes on.`);
    this.onLost();
  }
}
