import { addAbortListener } from 'node:events';
import { SrTapeError } from '../../base/error.ts';
import { requireRestartable } from '../../builds/build.ts';
import type { PlayedBuild } from '../../builds/played.ts';
import type { Project } from '../../config/project.ts';
import type { Connection } from '../../recorder/connection.ts';
import { freshServers } from '../../recorder/fresh-servers.ts';
import type { Recording } from '../../recorder/recording.ts';
import type { NewClient, Upstream, Upstreams } from '../../recorder/upstream.ts';
import { type Moment, momentOf, openResumed, stepBefore } from './moment.ts';
import type { PlayOptions } from './options.ts';
import type { Reached, Resumption } from './reach.ts';
import { rebuild } from './rebuild.ts';
import { describePlace, describeRewind, IN_REAL_TIME, isOnNewBinary, WAITS_AT_MARK } from './report.ts';
import type { Rewind } from './rewind.ts';
import { ResumedServers } from './servers.ts';
import type { Watch } from './standby.ts';

/** The servers of `record`: each connection's first, and those that a rewind takes it to. */
export class Resumer implements Upstreams {
  /** What a client is waiting for, if it is. */
  progress: string | undefined;
  readonly #project: Project;
  readonly #played: PlayedBuild;
  readonly #options: PlayOptions;
  readonly #servers: ResumedServers;
  /** Where a connection begins: at a moment, or on a server that has just started. */
  #first: (AsyncDisposable & { start: Moment }) | Upstreams | undefined;
  #mark: Moment | undefined;
  /** A plain recording runs no second server until its player has gone back once. */
  #keepsStandby = false;
  #clients = 0;
  #rewind: { cancel: AbortController; ended: Promise<unknown> } | undefined;

  private constructor(project: Project, played: PlayedBuild, options: PlayOptions) {
    [this.#project, this.#played, this.#options] = [project, played, options];
    this.#servers = new ResumedServers(project, played, options);
  }

  /** Resolves once a client could play. */
  static async open(project: Project, played: PlayedBuild, options: PlayOptions): Promise<Resumer> {
    const resumer = new Resumer(project, played, options);
    await resumer.#prepareFirst().catch(async (error: unknown) => {
      await resumer[Symbol.asyncDispose]();
      throw error;
    });
    return resumer;
  }

  async next(client: NewClient): Promise<Upstream> {
    const first = this.#first as Upstreams | { start: Moment };
    if ('next' in first) return first.next(client);
    this.#clients++;
    addAbortListener(client.signal, () => {
      if (--this.#clients === 0 && !this.#options.once && !this.#project.reporter.signal?.aborted)
        this.#servers.keepWaitingAt(first.start, () => undefined);
    });
    await using lease = await this.#played.lease();
    const reached = await this.#whileWaiting(client.signal, (watch) =>
      this.#servers.take(first.start, lease, watch, client),
    );
    if (!client.signal.aborted) this.#waitAtMark();
    return reached;
  }

  noteMark(recording: Recording, step: number): void {
    this.#mark = momentOf(this.#project, recording, step);
    this.#waitAtMark();
  }

  /** Play goes on as it is until the rewind is made, and for good if it fails. A later rewind takes its place. */
  rewind(connection: Connection | undefined, rewind: Rewind): Promise<Resumption & { tape: string }> {
    const [earlier, cancel] = [this.#rewind, new AbortController()];
    earlier?.cancel.abort(new SrTapeError('replaced', 'A later request took its place.'));
    const rewound = Promise.resolve(earlier?.ended).then(() => {
      if (!connection?.recording) throw new SrTapeError('not-recording', 'No client is playing.');
      const { recording } = connection;
      const signal = AbortSignal.any([connection.signal, cancel.signal]);
      return this.#whileWaiting(signal, (watch) => this.#make(rewind, connection, recording, watch));
    });
    this.#rewind = { cancel, ended: rewound.catch(() => undefined) };
    return rewound;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await using _first = this.#first;
    await using _servers = this.#servers;
    await this.#rewind?.ended;
  }

  async #prepareFirst(): Promise<void> {
    const [project, options] = [this.#project, this.#options];
    if (options.resume === undefined) {
      const stray = (['until', 'saves'] as const).find((flag) => options[flag] !== undefined);
      if (stray) throw new SrTapeError('bad-flag', `--${stray} needs a tape to --resume.`);
      this.#first = await freshServers(project, this.#played, options);
      return;
    }
    requireRestartable(this.#played.build, '--resume starts the --server itself');
    const resumed = await openResumed(project, options.resume, options);
    [this.#first, this.#mark, this.#keepsStandby] = [resumed, resumed.mark, true];
    const reached = await this.#servers.prepare(resumed.start);
    project.reporter.warn(
      reached ? `The server waits at ${describePlace(reached.resumption)}. Start the client.` : IN_REAL_TIME,
    );
  }

  async #whileWaiting<Result>(signal: AbortSignal, work: (watch: Required<Watch>) => Promise<Result>): Promise<Result> {
    const progress = (text: string): void => {
      this.progress = text;
    };
    try {
      return await work({ signal, progress });
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      this.progress = undefined;
    }
  }

  async #make(
    rewind: Rewind,
    connection: Connection,
    old: Recording,
    watch: Required<Watch>,
  ): Promise<Resumption & { tape: string }> {
    const [project, played] = [this.#project, this.#played];
    requireRestartable(played.build, 'Going back starts the server anew');
    if (old.summary.unframed)
      throw new SrTapeError('unframed', `Tape ${old.header.id} lost the frames of ${old.summary.unframed}.`);
    const { recording, upstream } = await connection.switchTo(async (): Promise<Reached> => {
      const moment = await this.#momentFor(rewind, old);
      const reporter = { ...watch, warn: project.reporter.warn };
      await using lease = await (rewind.to === 'rebuilt'
        ? rebuild({ ...project, reporter }, played, this.#options, old.server?.binary)
        : played.lease());
      const reached = await this.#servers.take(moment, lease, watch);
      await played.replace(lease);
      return reached;
    }, watch.signal);
    project.reporter.warn(describeRewind(rewind, upstream.resumption, old, recording));
    if (rewind.to === 'rebuilt' || isOnNewBinary(old, recording)) this.#servers.dropStandby();
    this.#keepsStandby = true;
    this.#waitAtMark();
    return { tape: recording.header.id, ...upstream.resumption };
  }

  async #momentFor(rewind: Rewind, recording: Recording): Promise<Moment> {
    if (rewind.to === 'mark') {
      if (this.#mark) return this.#mark;
      throw new SrTapeError('no-such-mark', 'There is no mark to go back to.');
    }
    recording.requireSteps();
    const step =
      rewind.to === 'earlier' ? await stepBefore(this.#project, recording, rewind.ms) : recording.summary.steps - 1;
    return momentOf(this.#project, recording, step);
  }

  #waitAtMark(): void {
    if (this.#keepsStandby && this.#mark)
      this.#servers.keepWaitingAt(this.#mark, () => this.#project.reporter.warn(WAITS_AT_MARK));
  }
}
