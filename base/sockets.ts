import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { BlockList, connect, createServer, isIPv6, type LookupFunction, type Server, type Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import { type Address, formatAddress } from './address.ts';
import { codeOf, messageOf, SrTapeError } from './error.ts';

const CONNECT_TIMEOUT_MS = 10_000;
const LOOPBACKS = ['127.0.0.1', '::1'];

const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'nothing is listening there',
  ENOTFOUND: 'there is no such host',
  EAI_AGAIN: 'its name cannot be looked up',
  EADDRINUSE: 'the port is in use',
  EADDRNOTAVAIL: 'this machine does not have that address',
  EACCES: 'permission is denied',
  ABORT_ERR: 'it does not answer',
};

function socketProblem(error: unknown): string {
  return CAUSES[codeOf(error) ?? ''] ?? messageOf(error);
}

/** A server on `localhost` may use either IP version, whatever this machine's hosts file says. */
const bothLoopbacks: LookupFunction = (_name, _options, found) =>
  process.nextTick(found, null, [
    { address: '127.0.0.1', family: 4 },
    { address: '::1', family: 6 },
  ]);

export async function connectTo(address: Address): Promise<Socket> {
  const names = address.host === 'localhost' ? { lookup: bothLoopbacks } : {};
  const socket = connect({ ...address, ...names, noDelay: true, allowHalfOpen: true, autoSelectFamily: true });
  // Errors also reach whoever waits for the close that follows them.
  socket.on('error', () => undefined);
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
    return socket;
  } catch (error) {
    socket.destroy();
    const message = `Cannot connect to ${formatAddress(address)}: ${socketProblem(error)}. Is the server running?`;
    throw new SrTapeError('cannot-connect', message);
  }
}

/** Whether a connection to `target` would come to a listener on `listen`, however the two are spelt. */
export async function leadsTo(target: Address, listen: Address): Promise<boolean> {
  if (target.port !== listen.port) return false;
  const addressesOf = async ({ host }: Address): Promise<string[]> =>
    host === 'localhost'
      ? LOOPBACKS
      : (await lookup(host, { all: true }).catch(() => [])).map(({ address }) => address);
  const isAny = (address: string): boolean => address === '0.0.0.0' || address === '::';
  const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIPv6(address) ? 'ipv6' : 'ipv4');
  const [targets, bound] = await Promise.all([addressesOf(target), addressesOf(listen)]);
  const own = Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address));
  const reached = new BlockList();
  if (bound.some(isAny)) reached.addSubnet('127.0.0.0', 8);
  for (const address of bound.some(isAny) ? own : bound) reached.addAddress(address, familyOf(address));
  return targets
    .flatMap((address) => (isAny(address) ? LOOPBACKS : [address]))
    .some((address) => reached.check(address, familyOf(address)));
}

export interface Listener {
  port: number;
  /** Stops accepting. Open connections are their handler's to end. */
  close(): void;
}

/** Connections are handed over paused, so that nothing is read before there is somewhere to send it. */
export async function listenOn(
  address: Address,
  onConnection: (socket: Socket) => void,
  flag = '--listen',
): Promise<Listener> {
  const bind = async (host: string, port: number): Promise<Server> => {
    const server = createServer({ noDelay: true, allowHalfOpen: true, pauseOnConnect: true }, (socket) =>
      onConnection(socket.on('error', () => undefined)),
    );
    await once(server.listen(port, host), 'listening');
    return server;
  };
  const isLocalhost = address.host === 'localhost';
  const first = await bind(isLocalhost ? '127.0.0.1' : address.host, address.port).catch((error: unknown) => {
    const message = `Cannot listen on ${formatAddress(address)}: ${socketProblem(error)}. Choose another with ${flag}.`;
    throw new SrTapeError('cannot-listen', message);
  });
  const bound = first.address();
  const port = typeof bound === 'object' && bound ? bound.port : address.port;
  // A client may resolve the name to either version, and a machine may lack the second.
  const second = isLocalhost ? await bind('::1', port).catch(() => undefined) : undefined;
  return {
    port,
    close: () => {
      first.close();
      second?.close();
    },
  };
}
