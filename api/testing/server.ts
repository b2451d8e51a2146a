import { AsyncLocalStorage } from 'node:async_hooks';
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { type Address, formatAddress, LOOPBACK } from '../../base/address.ts';
import { SrTapeError } from '../../base/error.ts';
import { openProject, type Project, type ProjectOptions } from '../../config/project.ts';
import { connectTo } from '../../proxy/sockets.ts';
import { Recorder } from '../../recorder/recorder.ts';
import { runningBuild } from '../../runtime/build.ts';
import { launch } from '../../runtime/launch.ts';
import { checkedName } from '../../store/names.ts';
import type { Handler, PassthroughOptions } from './handlers.ts';
import { newInterceptor, type SocketInterceptor } from './interceptor.ts';

export interface ListenOptions extends ProjectOptions {
  /** What becomes of a connection that no handler is for. By default it fails. */
  onUnhandledConnection?: 'error' | 'bypass';
}

/** Intercepts this process's `net.connect`, in the manner of msw. */
export interface MockServer {
  listen(options?: ListenOptions): void;
  /** Adds handlers, which come before the earlier ones. */
  use(...handlers: Handler[]): void;
  /** Goes back to the first handlers, or to those given. */
  resetHandlers(...handlers: Handler[]): void;
  /** Stops intercepting at once, and resolves when every tape is sealed. */
  close(): Promise<void>;
}

/** Marks the next connection as a recorder's own. Its sockets' events inherit the mark, so it is used up once. */
const ownConnection = new AsyncLocalStorage<{ isUsed: boolean }>();

const sameHost = (host: string): string => (host === 'localhost' || host === '::1' ? LOOPBACK : host);

export function setupServer(...initial: Handler[]): MockServer {
  let [base, handlers] = [initial, initial];
  let interceptor: SocketInterceptor | undefined;
  const recorders: Promise<Recorder>[] = [];
  const mocked = new Set<Socket>();
  const listen = (options: ListenOptions = {}): void => {
    if (interceptor) throw new SrTapeError('already-listening', 'listen() was called twice. Call close() in between.');
    let project: Promise<Project> | undefined;
    const open = (): Promise<Project> =>
      (project ??= openProject(options, {
        warn: (message) => process.emitWarning(message),
        progress: () => undefined,
      }));
    interceptor = newInterceptor();
    interceptor.on('connection', async ({ socket, controller, connectionOptions }) => {
      const own = ownConnection.getStore();
      const address = { host: connectionOptions.host ?? 'localhost', port: Number(connectionOptions.port) };
      const handler = handlers.find(
        (known) => known.address.port === address.port && sameHost(known.address.host) === sameHost(address.host),
      );
      if (own?.isUsed === false || connectionOptions.path || (!handler && options.onUnhandledConnection === 'bypass')) {
        if (own) own.isUsed = true;
        controller.passthrough();
      } else if (!handler) {
        throw new SrTapeError(
          'unhandled-connection',
          `No handler is for ${formatAddress(address)}. Add one with use(), or let it pass with passthrough().`,
        );
      } else if ('answer' in handler) {
        const serverEnd = buffered(socket);
        const opened = await open();
        mocked.add(socket.on('close', () => mocked.delete(socket)));
        controller.claim();
        await handler.answer(serverEnd, opened);
      } else {
        const recorder = handler.record && startRecorder(await open(), address, handler.record);
        if (recorder) recorders.push(recorder);
        if (recorder) controller.retarget({ ...connectionOptions, host: LOOPBACK, port: (await recorder).port });
        controller.passthrough();
      }
    });
    interceptor.apply();
  };
  return {
    listen,
    use: (...added) => {
      handlers = [...added, ...handlers];
    },
    resetHandlers: (...replacements) => {
      base = replacements.length > 0 ? replacements : base;
      handlers = base;
    },
    close: async () => {
      interceptor?.dispose();
      interceptor = undefined;
      for (const socket of mocked) socket.destroy();
      await Promise.allSettled(recorders.splice(0).map(async (recorder) => (await recorder).stop()));
    },
  };
}

/** The interceptor's socket drops what the client writes while nobody listens. This end keeps it. */
function buffered(socket: Socket): Duplex {
  const end = new Duplex({
    read: () => undefined,
    write: (chunk: Buffer, _, done) => void socket.write(chunk, () => done()),
    final: (done) => void socket.end(() => done()),
  });
  socket.on('data', (chunk: Buffer) => end.push(Buffer.from(chunk))).on('close', () => end.push(null));
  return end;
}

function startRecorder(
  { store, profile, reporter }: Project,
  address: Address,
  { name, gate = 'window' }: NonNullable<PassthroughOptions['record']>,
): Promise<Recorder> {
  const connect = (): Promise<Socket> => ownConnection.run({ isUsed: false }, () => connectTo(address));
  return Recorder.start({
    listen: { host: LOOPBACK, port: 0 },
    store,
    profile,
    gate,
    name: checkedName(name) ?? null,
    once: true,
    invariants: [],
    warn: reporter.warn,
    startUpstream: async () => ({ ...(await launch(runningBuild(address))), connect }),
    onEnd: async (outcome) => (outcome instanceof Error ? reporter.warn(outcome.message) : undefined),
  });
}
