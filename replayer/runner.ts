import { join } from 'node:path';
import { SrTapeError } from '../base/error.ts';
import type { Reporter } from '../base/reporter.ts';
import { ScratchFolder } from '../base/scratch.ts';
import { formatDuration } from '../base/units.ts';
import { printable } from '../base/wording.ts';
import { criteriaOf, type Project } from '../config/project.ts';
import type { Criteria } from '../differ/snapshot.ts';
import type { Build } from '../runtime/build.ts';
import { launch } from '../runtime/launch.ts';
import { StepChannel } from '../runtime/stepping/channel.ts';
import { prepareShim } from '../runtime/stepping/shim.ts';
import { Script } from '../store/script.ts';
import { PrefetchingFeed } from './feed.ts';
import type { RunOptions } from './options.ts';
import { performRun, type Run, type RunPlan } from './run.ts';

const PROBE = { steps: 4, stallMs: 1000 };
const SHIM_NOT_LOADED = 'the shim did not reach its socket, as with a static binary or a container';

/** Runs scripts against one build, stepped where it can be. Disposing of it discards every run. */
export class Runner implements AsyncDisposable {
  readonly build: Build;
  readonly options: RunOptions;
  readonly criteria: Criteria;
  readonly reporter: Reporter;
  /** How many runs have been made. */
  count = 0;
  readonly #scratch = new ScratchFolder();
  readonly #runs = new Set<Run>();
  #steps: boolean;
  #waits: boolean | undefined;

  constructor(build: Build, project: Project, options: RunOptions) {
    this.build = build;
    this.options = options;
    this.criteria = criteriaOf(project, options);
    this.reporter = project.reporter;
    this.#steps = options.pace !== 'realtime';
  }

  get canRestart(): boolean {
    return this.build.kind === 'process';
  }

  async run(script: Script, plan: RunPlan): Promise<Run> {
    if (!this.canRestart && this.#steps) this.stopStepping('it is already running', script);
    const run = await this.#runOnce(script, plan, this.#steps && !plan.inRealTime);
    if (run.ending.kind === 'stepping-lost') {
      await this.discard(run);
      this.stopStepping(run.ending.reason, script);
      return this.run(script, plan);
    }
    return run;
  }

  /** Every later run is in real time. An error under `--pace step`. */
  stopStepping(reason: string, script: Script): void {
    const { options, reporter, criteria } = this;
    const problem = `Cannot step ${this.build.origin.build}: ${printable(reason)}.`;
    if (options.pace === 'step') throw new SrTapeError('cannot-step', `${problem} Use --pace realtime or auto.`);
    const duration = formatDuration(script.steps * criteria.profile.sleepMs);
    if (this.#steps) reporter.warn(`${problem} Replaying in real time, about ${duration} a run.`, 'cannot-step');
    this.#steps = false;
  }

  /** Whether the server sends nothing until it is sent something. Then no input can be late. */
  async waitsForInput(script: Script): Promise<boolean> {
    if (this.#waits !== undefined || !this.canRestart) return this.#waits ?? false;
    const plans = () => script.cutTo(0).plans();
    const silent = new Script({ ...script.source, steps: PROBE.steps, expectsExtraSnapshot: false, plans });
    const run = await this.run(silent, {
      purpose: 'Asking whether the server waits for input',
      stallMs: PROBE.stallMs,
    });
    this.#waits = run.ending.kind === 'stalled' && run.tape.steps > 0;
    await this.discard(run);
    return this.#waits;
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

  async #runOnce(script: Script, plan: RunPlan, isStepped: boolean): Promise<Run> {
    const { build, criteria, reporter } = this;
    const shim = isStepped && build.kind === 'process' && !build.speaksStepChannel ? await prepareShim() : undefined;
    using channel = isStepped ? await StepChannel.open() : undefined;
    const env = channel?.environment ?? {};
    if (shim && 'path' in shim && build.kind === 'process') {
      env.LD_PRELOAD = [build.command.env.LD_PRELOAD ?? process.env.LD_PRELOAD, shim.path].filter(Boolean).join(':');
    }
    const feed = await PrefetchingFeed.open(script.plans());
    reporter.progress(`${plan.purpose}: starting ${build.origin.build}`);
    const server = await launch(build, env, reporter.signal);
    if (channel) channel.gamePort = server.address.port;
    const onUnstepped = (reason: string | undefined): void =>
      this.stopStepping(reason ?? (shim && 'missing' in shim ? shim.missing : SHIM_NOT_LOADED), script);
    const path = join(this.#scratch.path, `${this.count++}.srtape`);
    const run = await performRun({
      stallMs: this.options.stallTimeout,
      ...plan,
      script,
      feed,
      server,
      channel,
      criteria,
      path,
      reporter,
      onUnstepped,
    });
    this.#runs.add(run);
    return run;
  }
}
