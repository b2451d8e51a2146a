import { ENTROPY_VARIABLE } from '../../wire/step-channel.ts';
import type { Build } from '../build.ts';
import { prepareLibrary } from '../compile.ts';
import { seedOf } from '../entropy.ts';
import { type LaunchSetup, launch, type Server } from '../launch.ts';
import { ShimChannel, type ShimSettings } from './channel.ts';

const NOT_REACHED = 'the shim did not reach it, as with a static binary, a container or a server on Node';

/** Starts a build with the shim loaded, where that can be done. Stopping the server closes the shim's channel. */
export async function launchWithShim(build: Build, settings: ShimSettings, setup: LaunchSetup): Promise<Server> {
  // The Gauntlet speaks the step channel and takes its entropy by itself.
  if (build.kind === 'running' || build.speaksStepChannel) {
    const server = await launch(build, {
      ...setup,
      env: { ...setup.env, [ENTROPY_VARIABLE]: seedOf(settings.entropy) },
    });
    return build.kind === 'running' ? server : { ...server, entropy: settings.entropy };
  }
  // On first use, the two are compiled side by side.
  const [library] = await Promise.all([prepareLibrary(settings.library ?? 'shim'), prepareLibrary('supervisor')]);
  if ('missing' in library) return { ...(await launch(build, setup)), shimMissing: library.missing };
  const shim = await ShimChannel.open(settings);
  const libraries = [library.path];
  const server = await launch(build, { ...setup, libraries, env: { ...setup.env, ...shim.environment } }).catch(
    async (error: unknown) => {
      await shim.close();
      throw error;
    },
  );
  if (server.startNotes) server.startNotes.variables = shim.variables;
  const stop: Server['stop'] = (graceMs) => server.stop(graceMs).finally(() => shim.close());
  if (shim.attach(server.address.port)) return { ...server, stop, shim, entropy: settings.entropy };
  return { ...server, stop, shimMissing: shim.quitReason ?? NOT_REACHED };
}
