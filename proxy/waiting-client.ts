import type { Socket } from 'node:net';
import { Framer, type Framing } from '../wire/framer.ts';
import type { Profile } from '../wire/profile.ts';

const NOTHING: Buffer = Buffer.alloc(0);

/** A client whose next server has shown it nothing yet. Each frame that it begins meanwhile is dropped, to its end. */
export class WaitingClient {
  readonly socket: Socket;
  readonly #framer: Framer;
  #isAdmitted = false;
  #onAdmitted: () => void = () => undefined;
  readonly #drop = (chunk: Buffer): void => void this.#framer.push(chunk);

  /** `unfinished` is the start of a frame that an earlier server has had. */
  constructor(socket: Socket, { prefix, limits }: Framing | Profile, unfinished: Buffer = NOTHING) {
    this.socket = socket;
    this.#framer = new Framer({ prefix, limits });
    this.#drop(unfinished);
    socket.on('data', this.#drop).resume();
  }

  /** From here on the caller reads the socket, and gives each chunk to `filter`. */
  stopReading(): void {
    this.socket.off('data', this.#drop);
  }

  /** The frames that it begins from here on count. */
  admit(): void {
    this.#isAdmitted = true;
    this.#onAdmitted();
  }

  /** For one caller. */
  get admitted(): Promise<void> {
    return new Promise((resolve) => {
      this.#onAdmitted = resolve;
      if (this.#isAdmitted) resolve();
    });
  }

  get isDropping(): boolean {
    return !this.#isAdmitted || this.#framer.isInFrame;
  }

  waitAgain(): WaitingClient {
    this.#isAdmitted = false;
    this.socket.on('data', this.#drop).resume();
    return this;
  }

  /** What of a chunk is for the server. */
  filter(chunk: Buffer): Buffer {
    if (!this.isDropping) return chunk;
    const events = this.#framer.push(chunk);
    const end = events.find(({ type }) => type !== 'begin');
    return this.#isAdmitted && end ? this.#framer.takeAfter(end, events) : NOTHING;
  }
}
