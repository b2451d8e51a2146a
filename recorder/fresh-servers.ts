import { type Warn, withoutRepeats } from '../base/reporter.ts';
import { printable } from '../base/wording.ts';
import { type Build, commitOfRevision } from '../builds/build.ts';
import { newEntropy } from '../builds/entropy.ts';
import { OriginalsFolder } from '../builds/files/originals.ts';
import { saveSettingsOf } from '../builds/files/saves.ts';
import { launch, type Server } from '../builds/launch.ts';
import type { PlayedBuild } from '../builds/played.ts';
import { launchWithShim } from '../builds/shim/launch.ts';
import type { Project } from '../config/project.ts';
import type { OriginalsFrom } from '../store/start-state.ts';
import type { Upstream, Upstreams } from './upstream.ts';

export interface FreshOptions {
  /** False starts the server as it is. The tape then has no clock. */
  shim?: boolean;
  /** What the server's randomness is served from. By default each connection draws its own. */
  entropy?: string;
}

/** Starts the build anew for each connection, with real writes. The first starts now, so that a broken one is reported before anyone plays. */
export async function freshServers(project: Project, played: PlayedBuild, options: FreshOptions): Promise<Upstreams> {
  const { warn } = project.reporter;
  const warnOnce = withoutRepeats(warn);
  if (commitOfRevision(played.build))
    warn(
      `${played.build.origin.build} runs in a temporary checkout. Your folders of saves are linked there, and any other file that it writes there will be gone.`,
    );
  const originals = played.build.kind === 'process' ? new OriginalsFolder() : undefined;
  const start = async (): Promise<Upstream> => {
    const lease = await played.lease();
    const release = async (): Promise<void> => lease[Symbol.asyncDispose]();
    try {
      return {
        server: await launchLive(project, lease.build, { ...options, originals: originals?.fromNow() }, warnOnce),
        release,
      };
    } catch (error) {
      await release();
      throw error;
    }
  };
  const first = await start().catch((error: unknown) => {
    originals?.[Symbol.dispose]();
    throw error;
  });
  const ready = [first];
  return {
    next: async () => ready.pop() ?? start(),
    async [Symbol.asyncDispose]() {
      using _originals = originals;
      const unused = ready.pop();
      await unused?.server.stop(0);
      await unused?.release?.();
    },
  };
}

async function launchLive(
  project: Project,
  build: Build,
  options: FreshOptions & { originals?: OriginalsFrom },
  warn: Warn,
): Promise<Server> {
  const { profile, reporter } = project;
  const live = {
    isLive: true,
    originals: options.originals,
    saves: saveSettingsOf(project),
    signal: reporter.signal,
    warn: reporter.warn,
  };
  if (options.shim === false) return launch(build, { ...live, isBare: true });
  const settings = { entropy: options.entropy ?? newEntropy(true), prefix: profile.prefix };
  const server = await launchWithShim(build, { mode: 'record', ...settings }, live);
  if (server.shimMissing) warn(`The tape will have no clock: ${printable(server.shimMissing)}.`);
  else if (server.supervisorMissing)
    warn(`The tape will have only the saves that the config names: ${printable(server.supervisorMissing)}.`);
  return server;
}
