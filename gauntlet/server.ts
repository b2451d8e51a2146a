import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import type { Address } from '../base/address.ts';
import { messageOf } from '../base/error.ts';
import { Framer } from '../wire/framer.ts';
import { DEFAULT_LIMITS } from '../wire/limits.ts';
import { frame } from '../wire/prefix.ts';
import { encode } from '../wire/write.ts';
import { type Action, readActions } from './actions.ts';
import { Pacer } from './pacer.ts';
import type { Rules } from './rules.ts';
import { Simulation } from './simulation.ts';
import type { Terrain } from './terrain.ts';

export interface ServerOptions {
  address: Address;
  seed: bigint;
  isTestMode: boolean;
  rules: Rules;
  terrain: Terrain;
  listsBlocked: boolean;
}

/** Serves one client, as the game's server does: read what has arrived, update, send, sleep. */
export async function serve({ address, seed, isTestMode, rules, terrain, listsBlocked }: ServerOptions): Promise<void> {
  const simulation = new Simulation(seed, isTestMode, rules, terrain);
  const listener = createServer({ noDelay: true });
  await once(listener.listen(address.port, address.host), 'listening');
  const bound = listener.address();
  process.stdout.write(`LISTENING:${typeof bound === 'object' ? bound?.port : address.port}\n`);
  const [client] = (await once(listener, 'connection')) as [Socket];
  listener.close();
  const arrived = collectActions(client);
  const closed = new Promise((resolve) => client.on('error', () => undefined).once('close', resolve));
  const pacer = await Pacer.start(client);
  try {
    for (;;) {
      await pacer.untilNextUpdate();
      if (!rules.readsWithoutBlocking) await closed;
      if (!client.writable) return;
      simulation.update(arrived.splice(0));
      const isSent = client.write(frame(encode(simulation.snapshot(listsBlocked))));
      if (!isSent && client.writableLength > 0)
        await Promise.race([once(client, 'drain').catch(() => undefined), closed]);
    }
  } finally {
    pacer.stop();
    client.destroy();
  }
}

function collectActions(client: Socket): Action[] {
  const arrived: Action[] = [];
  const framer = new Framer({ prefix: 'u32be', limits: DEFAULT_LIMITS });
  client.on('data', (chunk: Buffer) => {
    for (const event of framer.push(chunk)) {
      if (event.type === 'unframed') {
        process.stderr.write(`Closing the connection: ${event.reason}.\n`);
        client.destroy();
      }
      try {
        if (event.type === 'frame') for (const action of readActions(event.payload)) arrived.push(action);
      } catch (error) {
        process.stderr.write(`Dropped a batch: ${messageOf(error)}\n`);
      }
    }
  });
  return arrived;
}
