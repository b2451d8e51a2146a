import { ENTROPY_VARIABLE } from '../../wire/step-channel.ts';
import type { Build } from '../build.ts';
import { prepareLibrary } from '../compile.ts';
import { seedOf } from '../entropy.ts';
import { launch, type Server } from '../launch.ts';
import { ShimChannel, type ShimSettings } from './channel.ts';

const NOT_REACHED = 'the shim did not reach it, as with a static binary, a container or a server on Node';

/** Starts a build with the shim loaded, where that can be done. Stopping the server closes the shim's channel. */
export async function launchWithShim(
  build: Build,
  settings: ShimSettings,
  env: Record<string, string>,
  signal: AbortSignal | undefined,
): Promise<Server> {
  // The Gauntlet speaks the step channel and takes its entropy by itself.
  if (build.kind === 'running' || build.speaksStepChannel) {
    const server = await launch(build, { ...env, [ENTROPY_VARIABLE]: seedOf(settings.entropy) }, signal);
    return build.kind === 'running' ? server : { ...server, entropy: settings.entropy };
  }
  const library = await prepareLibrary('shim');
  if ('missing' in library) return { ...(await launch(build, env, signal)), shimMissing: library.missing };
  const preloaded = build.command.env.LD_PRELOAD ?? process.env.LD_PRELOAD;
  const shim = await ShimChannel.open(settings);
  const libraries = [preloaded, settings.inFront, library.path].filter(Boolean);
  const loading = { ...env, ...shim.environment, LD_PRELOAD: libraries.join(':') };
  const server = await launch(build, loading, signal).catch(async (error: unknown) => {
    await shim.close();
    throw error;
  });
  const stop: Server['stop'] = (graceMs) => server.stop(graceMs).finally(() => shim.close());
  if (shim.attach(server.address.port)) return { ...server, stop, shim, entropy: settings.entropy };
  return { ...server, stop, shimMissing: shim.quitReason ?? NOT_REACHED };
}
