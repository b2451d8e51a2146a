// Starts a build with its traced copy in its place.

import { homedir } from 'node:os';
import type { Reporter } from '../base/reporter.ts';
import { within } from '../base/wait.ts';
import type { Binary } from '../builds/binary.ts';
import type { Build, ProcessBuild } from '../builds/build.ts';
import { type LaunchSetup, launch, type Server } from '../builds/launch.ts';
import type { ShimSettings } from '../builds/shim/channel.ts';
import { launchWithShim } from '../builds/shim/launch.ts';
import type { Project } from '../config/project.ts';
import { type GameSource, sourceOf } from './build/source.ts';
import { type TracedWorld, tracedWorld } from './build/traced.ts';
import type { WorldSource } from './log.ts';
import { noWorld } from './missing.ts';
import type { WriterTrace } from './writers/trace.ts';

export type WorldServer = Server & { world?: WorldSource };

/** How long the update that sent the last snapshot may go on. Under breakpoints it is far slower. */
const LAST_UPDATE_MS = { usual: 2000, traced: 120_000 };

interface Prepared {
  binary: Binary;
  source: GameSource;
  traced(isUnoptimised: boolean): Promise<TracedWorld>;
}

/** By binary, since a suite has a runner for each tape. */
const prepared = new Map<string, Promise<Prepared>>();

/** The runs of one build with `--world`. */
export class WorldLauncher {
  readonly #build: ProcessBuild;
  readonly #folders: string[];
  readonly #reporter: Reporter;
  #prepared: Promise<Prepared> | undefined;

  constructor(build: Build, { base, reporter }: Project, { pace }: { pace?: string }) {
    const name = build.origin.build;
    if (process.platform !== 'linux') throw noWorld(name, 'that needs Linux.');
    if (pace === 'realtime') throw noWorld(name, 'that takes stepping, and --pace realtime turns it off.');
    if (build.kind === 'running') throw noWorld(name, 'it is already running. Name its binary.');
    if (build.speaksStepChannel) throw noWorld(name, 'it does not use Bevy.');
    [this.#build, this.#reporter] = [build, reporter];
    this.#folders = build.revision
      ? [build.command.cwd, build.revision.checkout]
      : [build.command.cwd, base, process.cwd()];
  }

  async launch(settings: ShimSettings, setup: LaunchSetup, trace: WriterTrace | undefined): Promise<WorldServer> {
    this.#prepared ??= this.#findBinary({ ...setup, signal: this.#reporter.signal });
    const [build, { binary, source, traced }] = [this.#build, await this.#prepared];
    const usual = await traced(false);
    const { program, planFile, types, roots } = trace && usual.isOptimised ? await traced(true) : usual;
    const env = {
      ...setup.env,
      SR_TAPE_WORLD_OF: binary.path,
      SR_TAPE_WORLD_PROGRAM: program,
      SR_TAPE_WORLD_PLAN: planFile,
      SR_TAPE_WORLD_WATCH: await trace?.writePlan(program, roots, source.root),
    };
    const standIn = { path: program, for: binary };
    const server = await launchWithShim(build, { ...settings, library: 'world reader' }, { ...setup, env, standIn });
    const { shim } = server;
    const isTraced = server.binary?.sha256 === binary.sha256;
    if (!shim || !isTraced) {
      await server.stop(0);
      throw noWorld(build.origin.build, `${server.shimMissing ?? `${binary.path} was rebuilt while it was in use`}.`);
    }
    const folders = { '<workspace>': source.root, '<cwd>': build.command.cwd, '~': homedir() };
    const stop: Server['stop'] = async (graceMs) => {
      if (graceMs > 0) await within(LAST_UPDATE_MS[trace ? 'traced' : 'usual'], shim.ended);
      return server.stop(graceMs);
    };
    return { ...server, stop, world: { head: { types, roots, port: server.address.port }, shim, folders, trace } };
  }

  /** Only a start shows which file a command comes to. */
  async #findBinary(setup: LaunchSetup): Promise<Prepared> {
    const [name, server] = [this.#build.origin.build, await launch(this.#build, setup)];
    await server.stop(0);
    const { binary } = server;
    if (!binary) throw noWorld(name, 'its binary was not seen, as in a container.');
    const key = `${binary.path} ${binary.sha256}`;
    const made = prepared.get(key) ?? prepare(name, binary, this.#folders, this.#reporter);
    prepared.set(key, made);
    made.catch(() => prepared.delete(key));
    return made;
  }
}

async function prepare(name: string, binary: Binary, folders: string[], reporter: Reporter): Promise<Prepared> {
  const [source, made] = [await sourceOf(name, binary, folders), new Map<boolean, Promise<TracedWorld>>()];
  const traced = (isUnoptimised: boolean): Promise<TracedWorld> => {
    const one = made.get(isUnoptimised) ?? tracedWorld({ name, binary, source, isUnoptimised }, reporter);
    made.set(isUnoptimised, one);
    return one;
  };
  return { binary, source, traced };
}
