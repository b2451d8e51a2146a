import { AsyncLocalStorage } from 'node:async_hooks';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { type Address, formatAddress, LOOPBACK } from '../../base/address.ts';
import { SrTapeError } from '../../base/error.ts';
import { SILENT } from '../../base/reporter.ts';
import { connectTo } from '../../base/sockets.ts';
import { runningBuild } from '../../builds/build.ts';
import { launch } from '../../builds/launch.ts';
import { openProject, type Project, type ProjectOptions } from '../../config/project.ts';
import { Recorder } from '../../recorder/recorder.ts';
import { checkedName } from '../../store/names.ts';
import type { Handler, PassthroughOptions } from './handlers.ts';
import { intercept } from './interceptor.ts';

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

const canonicalHost = (host: string): string => (host === 'localhost' || host === '::1' ? LOOPBACK : host);

export function setupServer(...initial: Handler[]): MockServer {
  let [base, handlers] = [initial, initial];
  let interceptor: Disposable | undefined;
  const recorders: Promise<Recorder>[] = [];
  const mocked = new Set<Socket>();
  const listen = (options: ListenOptions = {}): void => {
    if (interceptor) throw new SrTapeError('already-listening', 'listen() was called twice. Call close() in between.');
    let project: Promise<Project> | undefined;
    const open = (): Promise<Project> =>
      (project ??= openProject(options, { ...SILENT, warn: (message) => process.emitWarning(message) }));
    interceptor = intercept((address) => {
      const own = ownConnection.getStore();
      if (own?.isUsed === false) {
        own.isUsed = true;
        return undefined;
      }
      const handler = handlers.find(
        (known) =>
          known.address.port === address.port && canonicalHost(known.address.host) === canonicalHost(address.host),
      );
      if (!handler && options.onUnhandledConnection !== 'bypass')
        throw new SrTapeError(
          'unhandled-connection',
          `No handler is for ${formatAddress(address)}. Add one with use(), or let it pass with passthrough().`,
        );
      if (!handler) return undefined;
      if ('answer' in handler)
        return async (socket) => {
          mocked.add(socket.on('close', () => mocked.delete(socket)));
          await handler.answer(socket, await open());
        };
      const { record } = handler;
      return (
        record &&
        (async (socket) => {
          const recorder = open().then((opened) => startRecorder(opened, address, record));
          recorders.push(recorder);
          const upstream = await connectUnintercepted({ host: LOOPBACK, port: (await recorder).port });
          pipeline(socket, upstream, socket, () => undefined);
        })
      );
    });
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
      interceptor?.[Symbol.dispose]();
      interceptor = undefined;
      for (const socket of mocked) socket.destroy();
      await Promise.allSettled(recorders.splice(0).map(async (recorder) => (await recorder).stop()));
    },
  };
}

function connectUnintercepted(address: Address): Promise<Socket> {
  return ownConnection.run({ isUsed: false }, () => connectTo(address));
}

function startRecorder(
  { store, profile, reporter }: Project,
  address: Address,
  { name, gate = 'window' }: NonNullable<PassthroughOptions['record']>,
): Promise<Recorder> {
  return Recorder.start({
    listen: { host: LOOPBACK, port: 0 },
    store,
    profile,
    gate,
    name: checkedName(name) ?? null,
    once: true,
    invariants: [],
    warn: reporter.warn,
    startUpstream: async () => ({
      server: { ...(await launch(runningBuild(address))), connect: () => connectUnintercepted(address) },
    }),
    onEnd: async (outcome) => (outcome instanceof Error ? reporter.warn(outcome.message) : undefined),
  });
}
