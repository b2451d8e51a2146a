import type { Socket } from 'node:net';
import { LOOPBACK } from '../base/address.ts';
import { type Listener, listenOn } from '../base/sockets.ts';
import { formatStepMessage, STEP_CHANNEL_VARIABLE, type StepMessage, StepMessageReader } from '../wire/step-channel.ts';

/** The replayer's end of the step channel, for one launch of a server. */
export class StepChannel implements Disposable {
  /** Only the process that accepted a connection on this port is stepped. */
  gamePort: number | undefined;
  /** While the server is held: how many bytes it had sent by then. */
  heldAfter: number | undefined;
  /** Why the server's end gave up. */
  quitReason: string | undefined;
  onChange: () => void = () => undefined;
  readonly #sockets = new Set<Socket>();
  #listener: Listener | undefined;
  #peer: Socket | undefined;
  #isOff = false;

  static async open(): Promise<StepChannel> {
    const channel = new StepChannel();
    channel.#listener = await listenOn({ host: LOOPBACK, port: 0 }, (socket) => channel.#serve(socket));
    return channel;
  }

  get environment(): Record<string, string> {
    return { [STEP_CHANNEL_VARIABLE]: `${LOOPBACK}:${this.#listener?.port}` };
  }

  get isConnected(): boolean {
    return this.#peer !== undefined;
  }

  /** Lets the server run one update, once `bytes` bytes in all have reached it. */
  grant(bytes: number): void {
    this.heldAfter = undefined;
    this.#peer?.write(formatStepMessage({ type: 'go', bytes }));
  }

  /** Lets the server run free from here on. */
  turnOff(): void {
    if (this.heldAfter !== undefined) this.#peer?.write(formatStepMessage({ type: 'off' }));
    this.heldAfter = undefined;
    this.#isOff = true;
  }

  /** The server stays held when this is disposed of, until `turnOff` or its own end. */
  keepHolding(): void {
    const peer = this.#peer;
    if (peer) this.#sockets.delete(peer.on('end', () => peer.destroy()));
  }

  [Symbol.dispose](): void {
    this.#listener?.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  #serve(socket: Socket): void {
    const reader = new StepMessageReader();
    this.#sockets.add(socket);
    socket.setEncoding('latin1').on('data', (text: string) => {
      for (const message of reader.push(text)) this.#handle(socket, message);
    });
    socket.resume();
  }

  #handle(socket: Socket, message: StepMessage): void {
    if (message.type === 'hello' && message.port === this.gamePort && !this.#peer && !this.#isOff) {
      this.#peer = socket;
      socket.write(formatStepMessage({ type: 'ok' }));
    } else if (socket !== this.#peer || this.#isOff) {
      socket.write(formatStepMessage({ type: 'off' }));
    } else {
      if (message.type === 'hold') this.heldAfter = message.bytes;
      else this.quitReason = message.type === 'quit' ? message.reason : `it sent "${message.type}" out of turn`;
      this.onChange();
    }
  }
}
