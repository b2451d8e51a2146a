import { join } from 'node:path';
import { SrTapeError } from '../base/error.ts';
import type { Reporter } from '../base/reporter.ts';
import { ScratchFolder } from '../base/scratch.ts';
import { formatDuration } from '../base/units.ts';
import { printable } from '../base/wording.ts';
import { criteriaOf, type Project } from '../config/project.ts';
import type { Criteria } from '../differ/snapshot.ts';
import type { Binary } from '../runtime/binary.ts';
import type { Build } from '../runtime/build.ts';
import { newEntropy } from '../runtime/entropy.ts';
import { launch, type Server } from '../runtime/launch.ts';
import { startedAsRecorded } from '../runtime/origin.ts';
import { launchWithShim } from '../runtime/shim/launch.ts';
import { StepChannel } from '../runtime/step-channel.ts';
import { newTapeId } from '../store/header.ts';
import type { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import { knownPrefix } from '../wire/prefix.ts';
import { PrefetchingFeed } from './feed.ts';
import { MigratingFeed } from './migrating-feed.ts';
import type { RunOptions } from './options.ts';
import { performRun, type Run } from './run.ts';
import type { RunPlan } from './run-log.ts';

const SEE_CHANNEL = 'A server can also step itself, through the step channel in docs/stepping.md.';
/** Enough that the server never waits for a grant, and little work for it after a divergence. */
const STEPS_AHEAD = 64;
/** Runs that start side by side all make the first guess. */
const WRONG_GUESSES_MAX = 64;

export interface RunnerOptions extends RunOptions {
  /** For a search whose runs are all thrown away, so that their size does not matter. */
  storesNoRuns?: boolean;
}

/** Runs scripts against one build, stepped where it can be. Disposing of it discards every run. */
export class Runner implements AsyncDisposable {
  readonly build: Build;
  readonly takesRecordedArgs: boolean;
  readonly options: RunnerOptions;
  readonly criteria: Criteria;
  readonly reporter: Reporter;
  /** How many runs have been made. */
  count = 0;
  /** How many of them ended before their first snapshot. */
  failuresAtStart = 0;
  /** What the last run really ran. */
  binary: Binary | undefined;
  /** Whether the server sends nothing until it is sent something, once a verdict has found that out. */
  serverWaits: boolean | undefined;
  readonly #scratch = new ScratchFolder();
  readonly #runs = new Set<Run>();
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
    this.#steps = options.pace !== 'realtime';
    this.#version = project.profile.migrations.at(-1)?.to;
  }

  get canRestart(): boolean {
    return this.build.kind === 'process';
  }

  async run(script: Script, plan: RunPlan): Promise<Run> {
    if (!this.canRestart && this.#steps) this.stopStepping('it is already running', script);
    const { profile } = this.criteria;
    const feed = new MigratingFeed(
      plan.player ?? (await PrefetchingFeed.open(script.plans())),
      script.source.version,
      this.#version,
      profile,
    );
    const run = await this.#runOnce(script, plan, feed, this.#steps && !plan.inRealTime);
    this.#version = feed.version;
    if (feed.guessedWrong) {
      if (++this.#wrongGuesses > WRONG_GUESSES_MAX || !this.canRestart) throw unknownVersion(this.build);
    } else if (run.ending.kind === 'stepping-lost') {
      if (run.usedShim) this.#shimProblem = run.ending.reason;
      else this.stopStepping(run.ending.reason, script);
    } else if (run.lostSnapshots > 0 && this.#stepsAhead > 0) {
      // A server that dies with inputs unread resets the connection, which can cost its last snapshots.
      this.#stepsAhead = 0;
    } else {
      return run;
    }
    if (plan.player) return run;
    this.count--;
    await this.discard(run);
    return this.run(script, plan);
  }

  /** Every later run is in real time. An error under `--pace step`. */
  stopStepping(reason: string, script: Script): void {
    const { options, reporter, criteria } = this;
    const problem = `Cannot step ${this.build.origin.build}: ${printable(reason)}.`;
    if (options.pace === 'step')
      throw new SrTapeError('cannot-step', `${problem} Use --pace realtime or auto. ${SEE_CHANNEL}`);
    const duration = formatDuration(script.steps * criteria.profile.sleepMs);
    if (this.#steps)
      reporter.warn(`${problem} Replaying in real time, about ${duration} a run. ${SEE_CHANNEL}`, 'cannot-step');
    this.#steps = false;
  }

  async discard(run: Run): Promise<void> {
    if (this.#runs.delete(run)) await run.discard();
  }

  async discardAll(): Promise<void> {
    for (const run of this.#runs) await this.discard(run);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.discardAll();
    this.#scratch[Symbol.dispose]();
  }

  #launch({ source }: Script, plan: RunPlan, env: Record<string, string>, isStepped: boolean): Promise<Server> {
    const { build, options, criteria, reporter } = this;
    const needsNoShim = build.kind === 'process' && build.speaksStepChannel;
    if (!needsNoShim && (!isStepped || this.#shimProblem !== undefined)) return launch(build, env, reporter.signal);
    const entropy = plan.entropy ?? options.entropy ?? newEntropy();
    const prefix = knownPrefix(criteria.profile.prefix, source.prefix);
    const { inFront, debugging } = plan;
    const settings = { mode: 'step', entropy, prefix, start: source.clockStart, inFront, debugging } as const;
    return launchWithShim(build, settings, env, reporter.signal);
  }

  async #runOnce(script: Script, plan: RunPlan, feed: MigratingFeed, isStepped: boolean): Promise<Run> {
    const { build, criteria, reporter } = this;
    using channel = isStepped ? await StepChannel.open() : undefined;
    reporter.progress(`${plan.purpose}: starting ${build.origin.build}`);
    const server = await this.#launch(script, plan, { ...plan.env, ...channel?.environment }, isStepped);
    // Where the shim is in the server, the game's own end of the step channel is turned away.
    if (channel && !server.shim) channel.gamePort = server.address.port;
    const onUnstepped = (reason: string | undefined): void =>
      this.stopStepping(reason ?? this.#shimProblem ?? server.shimMissing ?? 'it does not answer', script);
    const path = join(this.#scratch.path, `${newTapeId()}.srtape`);
    this.count++;
    const run = await performRun({
      stallMs: this.options.stallTimeout,
      isThrowaway: this.options.storesNoRuns,
      ...plan,
      script,
      feed,
      server,
      channel: server.shim ? undefined : channel,
      stepsAhead: this.#stepsAhead,
      criteria,
      path,
      reporter,
      onUnstepped,
    });
    this.#runs.add(run);
    this.binary = run.binary;
    this.failuresAtStart += Number(run.failure?.step === 0);
    return run;
  }
}

function unknownVersion({ origin }: Build): SrTapeError {
  const problem = `The first inputs must be sent before ${origin.build} shows its protocol version, and they were migrated to another.`;
  return new SrTapeError('unknown-version', `${problem} Let sr-tape start the server, and give it one version.`);
}
