import { createServer } from 'node:http';
import type { Socket } from 'node:net';
import { formatAddress, LOOPBACK, parseAddress } from '../base/address.ts';
import { criteriaOf, type Project } from '../config/project.ts';
import type { RuleSpec } from '../differ/rules.ts';
import { listenOn } from '../proxy/sockets.ts';
import { ViewerRoutes } from './routes.ts';

export interface ViewOptions extends RuleSpec {
  listen?: string;
}

export interface Viewer extends AsyncDisposable {
  port: number;
  url: string;
}

/** Serves the viewer. Given one run alone, it shows that beside the tape that it replayed. */
export async function startViewer(project: Project, references: string[], options: ViewOptions): Promise<Viewer> {
  const { store } = project;
  const routes = new ViewerRoutes(store, criteriaOf(project, options));
  const ids: string[] = [];
  for (const reference of references) {
    await using tape = await store.open(reference);
    const { id, role, source } = tape.header;
    if (references.length === 1 && role === 'run' && source !== null && (await store.has(source))) ids.push(source);
    if (tape.label !== id) routes.files.set(`file-${ids.length + 1}`, tape.label);
    ids.push(tape.label === id ? id : `file-${ids.length + 1}`);
  }
  const address = parseAddress(options.listen ?? '0', '--listen');
  const server = createServer((request, response) => void routes.handle(request, response));
  const sockets = new Set<Socket>();
  const listener = await listenOn(address, (socket) => {
    sockets.add(socket.on('close', () => sockets.delete(socket)));
    server.emit('connection', socket.resume());
  });
  const { port } = listener;
  if (ids.length > 0) void routes.warmUp(ids);
  for (const host of [address.host, LOOPBACK, 'localhost', '::1']) routes.hosts.add(formatAddress({ host, port }));
  const query = ids.map((id, side) => `${'ab'[side]}=${id}`).join('&');
  const close = async (): Promise<void> => {
    listener.close();
    for (const socket of sockets) socket.destroy();
    await routes[Symbol.asyncDispose]();
  };
  return {
    port,
    url: `http://${formatAddress({ ...address, port })}/${query && `#${query}`}`,
    [Symbol.asyncDispose]: close,
  };
}
