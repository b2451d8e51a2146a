import type { Socket } from 'node:net';
import { within } from '../base/wait.ts';
import type { Driver } from './driver.ts';
import type { RunLog, RunSetup } from './run-log.ts';

/** The shim reports a step before it sends the snapshot, so a report that takes this long is not coming. */
const REPORT_WAIT_MS = 1000;

/** Seals a run's tape with no ending, and gives its server to the spec's hold. False for any run that is not to go on. */
export async function holdRun(setup: RunSetup, socket: Socket, driver: Driver, log: RunLog): Promise<boolean> {
  const { server, channel, holds, script, feed } = setup;
  const { shim } = server;
  if (!holds || driver.steps < script.steps || feed.guessedWrong) return false;
  if (shim) await within(REPORT_WAIT_MS, shim.reported(driver.steps));
  if (shim && log.problemWithShim(shim, driver.steps)) return false;
  channel?.keepHolding();
  holds.onHeld({
    server,
    socket,
    prefix: driver.framing.prefix,
    lastSnapshot: log.lastFrame,
    offsets: { client: driver.stream.written, server: log.bytesReceived },
    inputsAhead: driver.stream.ahead,
    firstClockUs: log.firstClockUs,
    goLive: () => (shim ? shim.goLive() : channel?.turnOff()),
  });
  await server.startNotes?.unfollow();
  server.followLog(undefined);
  await log.close(undefined);
  return true;
}
