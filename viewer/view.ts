import { createServer } from 'node:http';
import type { Socket } from 'node:net';
import { formatAddress, LOOPBACK, parseAddress } from '../base/address.ts';
import { listenOn } from '../base/sockets.ts';
import type { Project } from '../config/project.ts';
import type { RuleSpec } from '../differ/rules.ts';
import { TapeCatalog } from './catalog.ts';
import { ViewerRoutes } from './routes.ts';

export interface ViewOptions extends RuleSpec {
  listen?: string;
}

export interface Viewer extends AsyncDisposable {
  port: number;
  url: string;
}

export async function startViewer(project: Project, references: string[], options: ViewOptions): Promise<Viewer> {
  const catalog = new TapeCatalog(project, options);
  const [routes, choice] = [new ViewerRoutes(catalog), await catalog.choose(references)];
  const address = parseAddress(options.listen ?? '0', '--listen');
  const server = createServer((request, response) => void routes.handle(request, response));
  const sockets = new Set<Socket>();
  const listener = await listenOn(address, (socket) => {
    sockets.add(socket.on('close', () => sockets.delete(socket)));
    server.emit('connection', socket.resume());
  });
  const { port } = listener;
  if (choice) void routes.warmUp(choice);
  for (const host of [address.host, LOOPBACK, 'localhost', '::1']) routes.hosts.add(formatAddress({ host, port }));
  const query = new URLSearchParams(choice).toString();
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
