import type { Duplex } from 'node:stream';
import { Framer } from '../wire/framer.ts';
import type { Limits } from '../wire/limits.ts';
import { frame, type Prefix } from '../wire/prefix.ts';

export interface TimedFrame {
  step: number;
  timeMs: number;
  payload: Buffer;
}

export interface PlaybackSetup {
  frames: AsyncIterable<TimedFrame>;
  prefix: Prefix;
  limits: Limits;
  /** 1 is the recorded pace. Infinite sends as fast as the client reads. */
  speed: number;
  startsPaused: boolean;
  /** `step` is the next one to be sent, to which such a frame would belong. */
  onClientFrame(step: number, payload: Buffer): void;
}

/** Sends frames to a client at their own pace, whatever the client sends. */
export class Playback {
  /** The last step sent. */
  step: number | undefined;
  isPaused: boolean;
  /** Resolves when the frames have run out, or the client has gone. */
  readonly done: Promise<void>;
  readonly #client: Duplex;
  #singleSteps = 0;
  #isOver = false;
  #wake: () => void = () => undefined;

  constructor(client: Duplex, setup: PlaybackSetup) {
    const framer = new Framer({ prefix: setup.prefix, limits: setup.limits });
    this.#client = client;
    this.isPaused = setup.startsPaused;
    client.on('data', (chunk: Buffer) => {
      for (const event of framer.push(chunk))
        if (event.type === 'frame') setup.onClientFrame((this.step ?? -1) + 1, event.payload);
    });
    for (const event of ['end', 'close']) client.on(event, () => this.stop());
    client.on('drain', () => this.#wake());
    this.done = this.#play(setup);
  }

  togglePause(): void {
    this.isPaused = !this.isPaused;
    this.#wake();
  }

  /** Pauses, and sends one frame. */
  stepOnce(): void {
    this.isPaused = true;
    this.#singleSteps++;
    this.#wake();
  }

  stop(): void {
    this.#isOver = true;
    this.#wake();
  }

  async #play({ frames, prefix, speed }: PlaybackSetup): Promise<void> {
    let last: { timeMs: number; dueAt: number } | undefined;
    for await (const { step, timeMs, payload } of frames) {
      // From when the last was due, so that timers' lateness does not add up.
      let dueAt = last ? last.dueAt + (timeMs - last.timeMs) / speed : performance.now();
      while (!this.#isOver && this.#singleSteps === 0) {
        const isHeld = this.isPaused || this.#client.writableNeedDrain;
        if (!isHeld && dueAt <= performance.now()) break;
        await this.#sleep(isHeld ? undefined : dueAt - performance.now());
        if (isHeld) dueAt = performance.now();
      }
      if (this.#isOver) return;
      if (this.#singleSteps > 0) [this.#singleSteps, dueAt] = [this.#singleSteps - 1, performance.now()];
      this.step = step;
      this.#client.write(frame(payload, prefix));
      last = { timeMs, dueAt };
    }
  }

  #sleep(ms: number | undefined): Promise<void> {
    return new Promise((resolve) => {
      const timer = ms === undefined ? undefined : setTimeout(resolve, ms);
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
