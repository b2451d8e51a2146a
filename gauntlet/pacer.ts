import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { matchAddress } from '../base/address.ts';
import { formatStepMessage, STEP_CHANNEL_VARIABLE, type StepMessage, StepMessageReader } from '../wire/step-channel.ts';

const SLEEP_MS = 50;

/** Decides when the next update runs: after a sleep, or when a replayer on the step channel says so. */
export class Pacer {
  readonly #game: Socket;
  #channel: Socket | undefined;
  #answer: (message: StepMessage | undefined) => void = () => undefined;
  #isFirstUpdate = true;

  private constructor(game: Socket) {
    this.#game = game;
  }

  static async start(game: Socket): Promise<Pacer> {
    const pacer = new Pacer(game);
    const address = matchAddress(process.env[STEP_CHANNEL_VARIABLE] ?? '');
    if (!address) return pacer;
    const reader = new StepMessageReader();
    const channel = connect({ ...address, noDelay: true }).setEncoding('latin1');
    channel.on('data', (text: string) => pacer.#answer(reader.push(text)[0]));
    channel.on('error', () => undefined).on('close', () => pacer.#answer(undefined));
    pacer.#channel = channel;
    if ((await pacer.#ask({ type: 'hello', port: game.localPort ?? 0 }))?.type !== 'ok') pacer.stop();
    return pacer;
  }

  async untilNextUpdate(): Promise<void> {
    const answer = await this.#ask({ type: 'hold', bytes: this.#game.bytesWritten });
    if (answer?.type === 'go') {
      while (this.#game.bytesRead < answer.bytes && this.#game.readable) await once(this.#game, 'data');
    } else {
      // A replayer that lets go has closed the game socket, and the loop should see that at once.
      const wasStepped = this.#channel !== undefined;
      this.stop();
      if (!this.#isFirstUpdate && !wasStepped) await sleep(SLEEP_MS);
      // Timers run before sockets are read.
      await nextTurn();
    }
    this.#isFirstUpdate = false;
  }

  stop(): void {
    this.#channel?.destroy();
    this.#channel = undefined;
  }

  #ask(message: StepMessage): Promise<StepMessage | undefined> {
    return new Promise((resolve) => {
      this.#answer = resolve;
      if (this.#channel?.writable) this.#channel.write(formatStepMessage(message));
      else resolve(undefined);
    });
  }
}
