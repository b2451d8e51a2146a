// Turns this process's TCP connections onto a local socket or pipe, whose other end it holds.
import { createServer, Socket } from 'node:net';
import { join } from 'node:path';
import type { Address } from '../../base/address.ts';
import { ScratchFolder } from '../../base/scratch.ts';

/** Plays the server. If it rejects, the client gets that error. */
export type Answer = (serverEnd: Socket) => Promise<void>;

interface Target {
  host?: string;
  port?: number | string;
  path?: string;
}

let pipes = 0;

/** `answerFor` gives nothing for a connection that is not to be redirected, and throws to refuse one. */
export function intercept(answerFor: (address: Address) => Answer | undefined): Disposable {
  const [{ connect }, scratch] = [Socket.prototype, new ScratchFolder()];
  const folder = process.platform === 'win32' ? `\\\\?\\pipe\\${scratch.path}` : scratch.path;
  let isActive = true;
  const redirect = function (this: Socket, ...given: unknown[]): Socket {
    // `net.connect` passes its arguments on as one list.
    const args = given.flat();
    const { host = 'localhost', port, path } = targetOf(args);
    const fail = (error: unknown): Socket => this.destroy(error instanceof Error ? error : new Error(String(error)));
    let answer: Answer | undefined;
    try {
      answer = path || !isActive ? undefined : answerFor({ host, port: Number(port) });
    } catch (error) {
      // As a failed lookup, so that the socket goes through the states of a real failure, and can connect again.
      const lookup = (_host: string, _options: object, done: (error: unknown) => void): void =>
        process.nextTick(done, error);
      return Reflect.apply(connect, this, [{ host: 'unhandled.invalid', port, lookup }]);
    }
    if (!answer) return Reflect.apply(connect, this, given);
    const pipe = { path: join(folder, String(pipes++)), exclusive: true };
    const listener = createServer((serverEnd) => {
      listener.close();
      answer(serverEnd.on('error', () => undefined)).catch(fail);
    });
    listener.on('error', fail).listen(pipe).unref();
    return Reflect.apply(connect, this, [pipe, args.find((arg) => typeof arg === 'function')]);
  };
  Socket.prototype.connect = redirect;
  return {
    [Symbol.dispose]: () => {
      isActive = false;
      // A later patch goes on calling this one.
      if (Socket.prototype.connect === redirect) Socket.prototype.connect = connect;
      scratch[Symbol.dispose]();
    },
  };
}

function targetOf([first, second]: unknown[]): Target {
  if (typeof first === 'object' && first !== null) return first;
  if (Number.isNaN(Number(first))) return { path: String(first) };
  return { port: Number(first), host: typeof second === 'string' ? second : undefined };
}
