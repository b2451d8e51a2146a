import { join } from 'node:path';
import { SrTapeError } from '../base/error.ts';
import type { Reporter } from '../base/reporter.ts';
import { ScratchFolder } from '../base/scratch.ts';
import { formatDuration } from '../base/units.ts';
import { printable } from '../base/wording.ts';
import type { Binary } from '../builds/binary.ts';
import type { Build } from '../builds/build.ts';
import { freeEntropy, newEntropy } from '../builds/entropy.ts';
import { type SaveSettings, saveSettingsOf } from '../builds/files/saves.ts';
import { launch } from '../builds/launch.ts';
import { startedAsRecorded } from '../builds/origin.ts';
import { launchWithShim } from '../builds/shim/launch.ts';
import { StepChannel } from '../builds/step-channel.ts';
import { criteriaOf, type Project } from '../config/project.ts';
import type { Criteria } from '../differ/snapshot.ts';
import { newTapeId } from '../store/header.ts';
import type { Script } from '../store/script.ts';
import type { StartState } from '../store/start-state.ts';
import type { Tape } from '../store/tape.ts';
import { type Conditions, conditionsOf } from './conditions.ts';
import { PrefetchingFeed } from './feed.ts';
import { MigratingFeed } from './migrating-feed.ts';
import { plansWith } from './network.ts';
import type { RunOptions } from './options.ts';
import { performRun, type Trial } from './run.ts';
import type { RunSpec } from './spec.ts';
import { TracedLauncher, type TracedServer } from './traced-launch.ts';

const SEE_CHANNEL = 'A server can also step itself, through the step channel in docs/stepping.md.';
/** Enough that the server never waits for a grant, and little work for it after a divergence. */
const STEPS_AHEAD = 64;
/** Runs that start side by side all make the first guess. */
const WRONG_GUESSES_MAX = 64;

export const NO_NETWORK = 'no-network';

export interface RunnerOptions extends RunOptions {
  /** For a search whose runs are all thrown away, so that their size does not matter. */
  storesNoRuns?: boolean;
  /** The saves for a script that has none of its own. */
  start?: StartState;
  shim?: boolean;
}

type SeededSpec = RunSpec & { entropy: string };

/** Makes every run of one build, stepped where it can be. Disposing of it disposes of the trials that are left. */
export class Runner implements AsyncDisposable {
  readonly build: Build;
  readonly takesRecordedArgs: boolean;
  readonly options: RunnerOptions;
  readonly criteria: Criteria;
  readonly reporter: Reporter;
  /** How many runs have been made. */
  count = 0;
  /** How many of them took the connection and sent no snapshot. For a server that never listens, `run` throws. */
  failuresAtStart = 0;
  /** What the last run really ran. */
  binary: Binary | undefined;
  /** Whether the server sends nothing until it is sent something, once a verdict has found that out. */
  serverWaits: boolean | undefined;
  readonly #scratch = new ScratchFolder();
  readonly #trials = new Set<Trial>();
  readonly #saves: SaveSettings;
  readonly #traced: TracedLauncher | undefined;
  #isUnused = true;
  #usedShim = false;
  #waitsInMidFrame = false;
  #steps: boolean;
  /** Why the shim is not tried again. The step channel may still do. */
  #shimProblem: string | undefined;
  #stepsAhead = STEPS_AHEAD;
  /** The protocol version of the last run. Before the first, the newest that the config knows. */
  #version: number | undefined;
  #wrongGuesses = 0;

  /** Unless the user has chosen its arguments, the build is started as the server of `tape` was. */
  constructor(build: Build, project: Project, options: RunnerOptions, tape: Tape | undefined) {
    this.build = startedAsRecorded(build, tape?.header.server, project.config);
    this.takesRecordedArgs = this.build !== build;
    this.options = options;
    this.criteria = criteriaOf(project, options);
    this.reporter = project.reporter;
    this.#saves = saveSettingsOf(project);
    if (options.world || options.seesLines) this.#traced = new TracedLauncher(build, this.build, project, options);
    this.#steps = options.pace !== 'realtime';
    if (options.shim === false) this.#shimProblem = 'it is to run without the shim';
    this.#version = project.profile.migrations.at(-1)?.to;
  }

  get canRestart(): boolean {
    return this.build.kind === 'process';
  }

  run(spec: RunSpec): Promise<Trial> {
    // The first run has the tape's order of folders, and the others vary it.
    const drawn = spec.isFree && this.#usedShim ? freeEntropy() : newEntropy(this.#isUnused);
    const { entropy = this.options.entropy ?? drawn, network = this.options.network } = spec;
    this.#isUnused = false;
    return this.#runUntilSound({ ...spec, entropy, network });
  }

  /** A run is made again only where sr-tape itself may have spoiled it. */
  async #runUntilSound(spec: SeededSpec): Promise<Trial> {
    const { script } = spec;
    if (!this.canRestart && this.#steps) this.stopStepping('it is already running', script);
    const { profile } = this.criteria;
    const splitsAcross = spec.network === 'split' && !this.#waitsInMidFrame;
    const feed = new MigratingFeed(
      spec.player ?? (await PrefetchingFeed.open(plansWith(spec.network, script, profile, this.#waitsInMidFrame))),
      script.source.version,
      this.#version,
      profile,
    );
    const run = await this.#runOnce(spec, feed, this.#steps && !spec.inRealTime);
    this.#version = feed.version;
    const isCutOff = run.lostSnapshots > 0 && this.#stepsAhead > 0;
    if (feed.guessedWrong) {
      if (++this.#wrongGuesses > WRONG_GUESSES_MAX || !this.canRestart) throw unknownVersion(this.build);
    } else if (run.ending.kind === 'stepping-lost') {
      if (run.usedShim && !this.#traced) this.#shimProblem = run.ending.reason;
      else this.stopStepping(run.ending.reason, script);
    } else if (splitsAcross && run.waitedInMidFrame && !run.fault) {
      this.#waitsInMidFrame = true;
    } else if (isCutOff) {
      // A server that dies with inputs unread resets the connection, which can cost its last snapshots.
      this.#stepsAhead = 0;
    } else {
      return run;
    }
    if (spec.player) return run;
    const again = await this.#runUntilSound(spec);
    // The crash was real, and need not come again.
    const isOnlyCrash = isCutOff && !feed.guessedWrong && !again.fault && run.fault;
    this.count--;
    await (isOnlyCrash ? again : run)[Symbol.asyncDispose]();
    return isOnlyCrash ? run : again;
  }

  /** Every later run is in real time. An error under `--pace step`, and for a traced build. */
  stopStepping(reason: string, script: Script): void {
    const { options, reporter, criteria } = this;
    if (this.#traced) throw this.#traced.refusal(`it cannot be stepped: ${printable(reason)}.`);
    const problem = `Cannot step ${this.build.origin.build}: ${printable(reason)}.`;
    if (options.pace === 'step')
      throw new SrTapeError('cannot-step', `${problem} Use --pace realtime or auto. ${SEE_CHANNEL}`);
    const duration = formatDuration(script.steps * criteria.profile.sleepMs);
    if (this.#steps)
      reporter.warn(`${problem} Replaying in real time, about ${duration} a run. ${SEE_CHANNEL}`, 'cannot-step');
    this.#steps = false;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const trial of this.#trials) await trial[Symbol.asyncDispose]();
    this.#scratch[Symbol.dispose]();
  }

  #launch(spec: SeededSpec, conditions: Conditions, env: NodeJS.ProcessEnv, isStepped: boolean): Promise<TracedServer> {
    const [{ build, reporter }, { files, shim }] = [this, conditions];
    const signal = spec.startsBy ? AbortSignal.any([reporter.signal ?? [], spec.startsBy].flat()) : reporter.signal;
    const setup = { ...files, env, signal, saves: this.#saves, program: this.binary?.path };
    const needsNoShim = build.kind === 'process' && build.speaksStepChannel;
    if (!needsNoShim && (!isStepped || this.#shimProblem !== undefined)) return launch(build, setup);
    const traced = spec.isUntraced ? undefined : this.#traced;
    return traced?.launch(shim, setup, spec) ?? launchWithShim(build, shim, setup);
  }

  async #runOnce(spec: SeededSpec, feed: MigratingFeed, isStepped: boolean): Promise<Trial> {
    const { build, criteria, reporter } = this;
    using channel = isStepped ? await StepChannel.open() : undefined;
    reporter.progress(`${spec.purpose}: starting ${build.origin.build}`);
    const path = join(this.#scratch.path, `${newTapeId()}.srtape`);
    const stacksPath = `${path}.stacks`;
    const env = { ...spec.env, ...channel?.environment, SR_TAPE_CRASHES: stacksPath };
    const conditions = conditionsOf(spec, criteria.profile, this.options.start);
    const [launchedAt, server] = [performance.now(), await this.#launch(spec, conditions, env, isStepped)];
    using _hits = server.hits;
    this.#usedShim = !!server.shim;
    if (!server.shim && spec.network && spec.network !== 'whole') {
      await server.stop(0);
      const reason = this.#shimProblem ?? server.shimMissing ?? 'it is not stepped under the shim';
      throw new SrTapeError(NO_NETWORK, `--network cannot work on ${build.origin.build}: ${printable(reason)}.`);
    }
    if (server.supervisorMissing && this.count === 0)
      reporter.warn(`Only the working folder and the home folder are private: ${printable(server.supervisorMissing)}.`);
    // Where the shim is in the server, the game's own end of the step channel is turned away.
    if (channel && !server.shim) channel.gamePort = server.address.port;
    const onUnstepped = (reason: string | undefined): void =>
      this.stopStepping(reason ?? this.#shimProblem ?? server.shimMissing ?? 'it does not answer', spec.script);
    this.count++;
    const run = await performRun({
      isThrowaway: this.options.storesNoRuns,
      ...spec,
      stallMs: spec.stallMs ?? this.options.stallTimeout,
      spec,
      feed,
      server,
      launchedAt,
      channel: server.shim ? undefined : channel,
      stepsAhead: this.#stepsAhead,
      conditions,
      criteria,
      path,
      stacksPath,
      reporter,
      onUnstepped,
    });
    const dispose = async (): Promise<void> => (this.#trials.delete(run) ? run[Symbol.asyncDispose]() : undefined);
    this.#trials.add(run);
    this.binary = run.binary;
    this.failuresAtStart += Number(run.fault?.step === 0 && run.fault.failure?.kind !== 'panicked');
    return { ...run, [Symbol.asyncDispose]: dispose };
  }
}

function unknownVersion({ origin }: Build): SrTapeError {
  const problem = `The first inputs must be sent before ${origin.build} shows its protocol version, and they were migrated to another.`;
  return new SrTapeError('unknown-version', `${problem} Let sr-tape start the server, and give it one version.`);
}
