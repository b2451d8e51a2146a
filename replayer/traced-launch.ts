// Starts a build with its traced copy in its place, to read its world or to see which of its lines run.

import { homedir } from 'node:os';
import { codeOf, messageOf, type SrTapeError } from '../base/error.ts';
import type { Reporter } from '../base/reporter.ts';
import { within } from '../base/wait.ts';
import type { Binary } from '../builds/binary.ts';
import type { Build, ProcessBuild } from '../builds/build.ts';
import { type LaunchSetup, launch, type Server } from '../builds/launch.ts';
import type { ShimSettings } from '../builds/shim/channel.ts';
import { launchWithShim } from '../builds/shim/launch.ts';
import { tracedBuild } from '../builds/traced/build.ts';
import { CANNOT_TRACE, type GameSource, sourceOf } from '../builds/traced/source.ts';
import type { Project } from '../config/project.ts';
import { HitLog } from '../coverage/hits.ts';
import { noCoverage } from '../coverage/missing.ts';
import { type CoveredSource, holdsOwnSource, readSource } from '../coverage/source.ts';
import { requireKnownBevy, type WorldReader, worldReaderOf } from '../world/build/reader.ts';
import type { WorldSource } from '../world/log.ts';
import { noWorld } from '../world/missing.ts';
import type { WriterTrace } from '../world/writers/trace.ts';
import type { RunOptions } from './options.ts';

/** `traced` is the file that really runs. Whoever gets `hits` disposes of it. */
export type TracedServer = Server & { traced?: string; world?: WorldSource; hits?: HitLog };

/** What a traced build is to show. */
export type Sight = Pick<RunOptions, 'world' | 'seesLines'>;

/** How long the update that sent the last snapshot may go on. Under breakpoints it is far slower. */
const LAST_UPDATE_MS = { usual: 2000, traced: 120_000 };
/** A player learns from each step on which a rare point is reached. Others need only the first. */
const NOTES_FOR_PLAYER = 250;

interface Copy {
  program: string;
  isOptimised: boolean;
  source: GameSource;
  reader: WorldReader | undefined;
  covered: CoveredSource | undefined;
}

/** A suite has a runner for each tape, and they share these. */
const binaries = new WeakMap<Build, Promise<Binary>>();
const copies = new Map<string, Promise<Copy>>();

export class TracedLauncher {
  readonly #given: Build;
  readonly #build: ProcessBuild;
  readonly #sight: Sight;
  readonly #folders: string[];
  readonly #reporter: Reporter;

  /** `build` is `given`, perhaps with other arguments. */
  constructor(given: Build, build: Build, { base, reporter }: Project, { pace, world, seesLines }: RunOptions) {
    [this.#given, this.#sight, this.#reporter] = [given, { world: !!world, seesLines: !!seesLines }, reporter];
    if (process.platform !== 'linux') throw this.refusal('that needs Linux.');
    if (pace === 'realtime') throw this.refusal('that takes stepping, and --pace realtime turns it off.');
    if (build.kind === 'running') throw this.refusal('it is already running. Name its binary.');
    if (build.speaksStepChannel) throw this.refusal(world ? 'it does not use Bevy.' : 'it is not written in Rust.');
    this.#build = build;
    this.#folders = build.revision
      ? [build.command.cwd, build.revision.checkout]
      : [build.command.cwd, base, process.cwd()];
  }

  refusal(why: string): SrTapeError {
    return (this.#sight.world ? noWorld : noCoverage)(this.#given.origin.build, why);
  }

  async launch(
    settings: ShimSettings,
    setup: LaunchSetup,
    { trace, player }: { trace?: WriterTrace; player?: object },
  ): Promise<TracedServer> {
    const [build, binary] = [this.#build, await this.#binary(setup)];
    const usual = await this.#copy(binary, false);
    const { program, source, reader, covered } = trace && usual.isOptimised ? await this.#copy(binary, true) : usual;
    const hits = covered && new HitLog(covered, player ? NOTES_FOR_PLAYER : 1);
    try {
      const env = {
        ...setup.env,
        SR_TAPE_TRACED_FOR: binary.path,
        SR_TAPE_TRACED: program,
        SR_TAPE_POINTS: hits?.path,
        SR_TAPE_WORLD_PLAN: reader?.planFile,
        SR_TAPE_WORLD_WATCH: reader && (await trace?.writePlan(program, reader.roots, source.root)),
      };
      const standIn = { path: program, for: binary };
      const server = await launchWithShim(
        build,
        { ...settings, library: 'tracer', readsWorld: !!reader },
        { ...setup, env, standIn },
      );
      const { shim, address } = server;
      if (!shim || server.binary?.sha256 !== binary.sha256) {
        await server.stop(0);
        throw this.refusal(`${server.shimMissing ?? `${binary.path} was rebuilt while it was in use`}.`);
      }
      if (!reader) return { ...server, traced: program, hits };
      const folders = { '<workspace>': source.root, '<cwd>': build.command.cwd, '~': homedir() };
      const stop: Server['stop'] = async (graceMs) => {
        if (graceMs > 0) await within(LAST_UPDATE_MS[trace ? 'traced' : 'usual'], shim.ended);
        return server.stop(graceMs);
      };
      const head = { types: reader.types, roots: reader.roots, port: address.port };
      return { ...server, traced: program, stop, hits, world: { head, shim, folders, trace } };
    } catch (error) {
      hits?.[Symbol.dispose]();
      throw error;
    }
  }

  /** Only a start shows which file a command comes to. */
  #binary(setup: LaunchSetup): Promise<Binary> {
    return once(binaries, this.#given, async () => {
      const server = await launch(this.#build, { ...setup, signal: this.#reporter.signal });
      await server.stop(0);
      if (!server.binary) throw this.refusal('its binary was not seen, as in a container.');
      return server.binary;
    });
  }

  async #copy(binary: Binary, isUnoptimised: boolean): Promise<Copy> {
    const key = JSON.stringify([binary.path, binary.sha256, this.#sight, isUnoptimised]);
    return once(copies, key, () => this.#makeCopy(binary, isUnoptimised)).catch((error: unknown) => {
      throw codeOf(error) === CANNOT_TRACE ? this.refusal(messageOf(error)) : error;
    });
  }

  async #makeCopy(binary: Binary, isUnoptimised: boolean): Promise<Copy> {
    const [{ world, seesLines }, source] = [this.#sight, await sourceOf(binary, this.#folders)];
    const name = this.#given.origin.build;
    if (world) requireKnownBevy(source);
    const read = seesLines ? await readSource(source) : undefined;
    const { program, isOptimised, copied, isAlike } = await tracedBuild(
      { binary, source, isUnoptimised, copies: read?.copies },
      this.#reporter,
    ).catch((error: unknown) => {
      // Without the points it may still build.
      throw read && codeOf(error) === CANNOT_TRACE ? noCoverage(name, messageOf(error)) : error;
    });
    if (read && copied.size === 0) throw noCoverage(name, "rustc did not take sr-tape's copy of the source.");
    // The rest is of build scripts and procedural macros.
    const files = read?.files.filter(({ path }) => copied.has(path)) ?? [];
    const covered = read && { ...read, copies: undefined, files, isBuiltAlike: isAlike && !files.some(holdsOwnSource) };
    const reader = world ? await worldReaderOf(program, source, this.#reporter.signal) : undefined;
    return { program, isOptimised, source, reader, covered };
  }
}

type Promises<Key, Value> = Pick<Map<Key, Promise<Value>>, 'get' | 'delete'> & {
  set(key: Key, value: Promise<Value>): unknown;
};

/** A failure is not remembered. */
function once<Key, Value>(known: Promises<Key, Value>, key: Key, make: () => Promise<Value>): Promise<Value> {
  const made = known.get(key) ?? make();
  known.set(key, made);
  made.catch(() => known.delete(key));
  return made;
}
