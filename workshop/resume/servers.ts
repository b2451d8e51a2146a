import { messageOf } from '../../base/error.ts';
import { type Reporter, SILENT, type Warn, withoutRepeats } from '../../base/reporter.ts';
import type { BuildLease, PlayedBuild } from '../../builds/played.ts';
import type { Project } from '../../config/project.ts';
import type { NewClient } from '../../recorder/upstream.ts';
import { reachOrJudge } from './failure.ts';
import type { Moment } from './moment.ts';
import type { PlayOptions } from './options.ts';
import { type Reached, type ReachSetup, reach } from './reach.ts';
import { formatDifference } from './report.ts';
import { Standby, type Watch } from './standby.ts';

/** Gives servers at moments, and keeps one more waiting at the moment that is likeliest to be asked for. */
export class ResumedServers implements AsyncDisposable {
  readonly #project: Project;
  readonly #played: PlayedBuild;
  readonly #options: PlayOptions;
  readonly #warnOnce: Warn;
  #standby: Standby | undefined;
  #retired: Promise<unknown> = Promise.resolve();
  /** False once a run has been in real time. */
  #canWait = true;

  constructor(project: Project, played: PlayedBuild, options: PlayOptions) {
    [this.#project, this.#played, this.#options] = [project, played, options];
    this.#warnOnce = withoutRepeats(project.reporter.warn);
  }

  /** Has a server wait at a moment, and resolves once it does. Nothing if it cannot wait, since it runs in real time. */
  async prepare(moment: Moment): Promise<Reached | undefined> {
    await using lease = await this.#played.lease();
    const reached = await this.#reachToWait(reachOrJudge, moment, lease, {
      ...this.#project.reporter,
      warn: this.#warnOnce,
    });
    if (!reached) return undefined;
    this.#tellDifference(reached);
    this.#replaceStandby(new Standby(moment, async () => reached));
    return reached;
  }

  /** The same in the background, unless one is there already. */
  keepWaitingAt(moment: Moment, onReady: () => void): void {
    if (!this.#canWait || this.#standby?.moment === moment) return;
    const start = async (watch: Watch): Promise<Reached | undefined> => {
      await using lease = await this.#played.lease();
      const reached = await this.#reachToWait(reach, moment, lease, { ...SILENT, ...watch });
      if (reached) onReady();
      return reached;
    };
    const tell = (error: unknown, { signal }: Watch): undefined => {
      if (!signal?.aborted) this.#warnOnce(`No second server waits at step ${moment.step}. ${messageOf(error)}`);
    };
    this.#replaceStandby(new Standby(moment, (watch) => start(watch).catch((error: unknown) => tell(error, watch))));
  }

  dropStandby(): void {
    this.#replaceStandby(undefined);
  }

  /** A `client` that has no server yet waits for it, and in real time watches it get there. */
  async take(moment: Moment, lease: BuildLease, watch: Watch, client?: NewClient): Promise<Reached> {
    let reached = await this.#takeStandby(moment, lease, watch, client);
    if (!reached) {
      client?.wait();
      watch.signal?.throwIfAborted();
      const onUnheldFrame = (frame: Buffer): void => {
        this.#canWait = false;
        client?.show(frame);
      };
      reached = await reachOrJudge(this.#setup(moment, lease, { ...watch, warn: this.#warnOnce }, onUnheldFrame));
    }
    this.#tellDifference(reached);
    return reached;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#canWait = false;
    this.dropStandby();
    await this.#retired;
  }

  async #takeStandby(
    moment: Moment,
    { build }: BuildLease,
    watch: Watch,
    client?: NewClient,
  ): Promise<Reached | undefined> {
    const standby = this.#standby;
    if (standby?.moment !== moment) return undefined;
    if (!standby.isReady) client?.wait();
    const reached = await standby.arrival(watch);
    const problem = reached && (await standby.problemWith(reached, build));
    // Another client has taken it meanwhile, or a new mark its place.
    if (this.#standby !== standby) return undefined;
    if (reached && !problem) {
      this.#standby = undefined;
      return reached;
    }
    if (problem) this.#project.reporter.warn(`The server that waited there ${problem}, so another is on its way.`);
    this.dropStandby();
    return undefined;
  }

  #setup(
    moment: Moment,
    lease: BuildLease,
    reporter: Reporter,
    onUnheldFrame: ReachSetup['onUnheldFrame'],
  ): ReachSetup {
    return { project: this.#project, options: this.#options, reporter, lease, moment, onUnheldFrame };
  }

  async #reachToWait(
    how: typeof reach,
    moment: Moment,
    lease: BuildLease,
    reporter: Reporter,
  ): Promise<Reached | undefined> {
    const unheld = new AbortController();
    const signal = AbortSignal.any([reporter.signal ?? [], unheld.signal].flat());
    try {
      const reached = await how(this.#setup(moment, lease, { ...reporter, signal }, () => unheld.abort()));
      if (!unheld.signal.aborted) return reached;
      await reached.release();
    } catch (error) {
      if (error !== unheld.signal.reason) throw error;
    }
    this.#canWait = false;
    return undefined;
  }

  #replaceStandby(standby: Standby | undefined): void {
    this.#retired = Promise.allSettled([this.#retired, this.#standby?.[Symbol.asyncDispose]()]);
    this.#standby = standby;
  }

  /** A mended build leaves the tape at the same place each time, and that is said once. */
  #tellDifference({ resumption, server }: Reached): void {
    const text = formatDifference(resumption).join('\n');
    if (text !== '') this.#warnOnce(text, `${server.binary?.sha256 ?? server.origin.binaryHash} ${text}`);
  }
}
