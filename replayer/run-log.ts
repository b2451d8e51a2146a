import { SrTapeError } from '../base/error.ts';
import type { Reporter } from '../base/reporter.ts';
import type { ShimChannel, StepReport } from '../builds/shim/channel.ts';
import type { StepChannel } from '../builds/step-channel.ts';
import type { RunCoverage } from '../coverage/hits.ts';
import type { Criteria } from '../differ/snapshot.ts';
import type { UncertainSend } from '../proxy/audit.ts';
import { TapeLog } from '../recorder/tape-log.ts';
import { BLOCK_STEPS } from '../store/block-draft.ts';
import { isWholeValue } from '../store/broken-stream.ts';
import { FileSink } from '../store/file-sink.ts';
import { newHeader } from '../store/header.ts';
import type { Exit } from '../store/note.ts';
import type { ScriptInput, StepPlan } from '../store/plans.ts';
import { NO_DATA } from '../store/record.ts';
import { TapeWriter } from '../store/writer.ts';
import { versionOf } from '../wire/migrations/snapshots.ts';
import { frame, prefixSize } from '../wire/prefix.ts';
import { WorldLog } from '../world/log.ts';
import { noWorld } from '../world/missing.ts';
import type { Conditions } from './conditions.ts';
import type { DriveObserver, Driver, Ending } from './driver.ts';
import type { Hold } from './hold.ts';
import type { MigratingFeed } from './migrating-feed.ts';
import { Overlaps } from './overlaps.ts';
import type { RunSpec } from './spec.ts';
import type { TracedServer } from './traced-launch.ts';
import { Watch } from './watch.ts';

/** A server that took this long for its first snapshot was waiting for the client to speak. */
const HANDSHAKE_GAP_MS = 500;

export interface RunSetup extends RunSpec {
  spec: RunSpec;
  feed: MigratingFeed;
  server: TracedServer;
  launchedAt: number;
  channel: StepChannel | undefined;
  stepsAhead: number;
  conditions: Conditions;
  criteria: Criteria;
  stallMs: number | undefined;
  isThrowaway: boolean | undefined;
  /** Of its tape, and of the stacks that the shim notes. */
  path: string;
  stacksPath: string;
  reporter: Reporter;
  onUnstepped(reason: string | undefined): void;
}

/** Writes what a driver sees to the run's tape, and stops the driver when the run has shown enough. */
export class RunLog extends TapeLog implements DriveObserver {
  readonly late: number[] = [];
  driver: Driver | undefined;
  /** Of a run that is to be held. */
  lastFrame: Buffer = NO_DATA;
  bytesReceived = 0;
  /** The server would not go on without the rest of an input. */
  waitedInMidFrame = false;
  /** A thread has run out of turn. */
  hasLooseThread = false;
  readonly overlaps = new Overlaps();
  readonly #setup: RunSetup;
  readonly #watch: Watch | undefined;
  readonly #world: WorldLog | undefined;
  /** The sends that the audit has yet to judge: by step, the index of each input in this tape. */
  readonly #recentSends = new Map<number, number[]>();
  /** Inputs of later steps, of which the server has been given some bytes. */
  #sentAhead: ScriptInput[] = [];
  #promptedSteps = 0;
  #reports = 0;
  /** As the shim and the framer see it. They can differ on the byte order. */
  readonly #firstFrameSizes = [0, 0];
  #isHandshake = false;
  /** Until a frame has shown otherwise. */
  #sendsWholeValues: boolean | undefined;

  constructor(setup: RunSetup) {
    const { script, server, channel, reference, criteria, path } = setup;
    const timing = channel || server.shim ? 'step' : 'realtime';
    const header = newHeader({
      name: null,
      role: 'run',
      timing,
      source: script.source.label,
      server: server.origin,
      entropy: server.entropy,
    });
    const { isThrowaway, stepsAfterDivergence = BLOCK_STEPS } = setup;
    // A run that goes on for so long anyway loses little if it learns of a divergence at the block's end.
    const takesBlocks = timing === 'step' && !isThrowaway && !setup.onUpdate && stepsAfterDivergence > BLOCK_STEPS / 2;
    const watch = reference && new Watch(reference, criteria, takesBlocks, (error) => this.driver?.fail(error));
    const options = {
      onFailure: () => this.driver?.stop(),
      isRealTime: timing === 'realtime',
      isThrowaway,
      twinOf: watch?.twinOf,
    };
    super(new TapeWriter(FileSink.create(path, header, true), options));
    this.#setup = setup;
    this.#watch = watch;
    server.followLog((text, step) => {
      this.log(text, step);
      setup.onLog?.(text, step);
    });
    if (!isThrowaway) server.startNotes?.follow(this.writeStart);
    setup.player?.follow?.(server);
    this.#world = server.world && new WorldLog(server.world, this);
    if (!server.shim) return;
    this.note({ type: 'clock', ...setup.conditions.shim.start });
    server.shim.onOverlap = (overlap) => this.overlaps.add(overlap);
    server.shim.followSteps((report) => this.#takeReport(report));
  }

  get divergedAt(): number | undefined {
    return this.#watch?.divergedAt;
  }

  get ranUnprompted(): boolean {
    return this.summary.steps - 1 > this.#promptedSteps;
  }

  isBroken(payload: Buffer): boolean {
    if (!this.#setup.conditions.cutsWrites || this.#sendsWholeValues === false) return false;
    this.#sendsWholeValues ??= isWholeValue(payload);
    return this.#sendsWholeValues && !isWholeValue(payload);
  }

  snapshot(step: number, payload: Buffer): void {
    const { script, reporter, purpose, stepsAfterDivergence = Number.POSITIVE_INFINITY } = this.#setup;
    if (step === 0) this.#noteFirstSnapshot(payload);
    if (this.#setup.holds) this.#prepareHold(this.#setup.holds, step, payload);
    this.append(
      step < script.steps ? 'snapshot' : 'uncounted-snapshot',
      step,
      this.#setup.onUpdate ? NO_DATA : payload,
    );
    if (step < script.steps) this.#watch?.add(step, payload);
    if (this.#setup.player?.see(step, payload) === false) this.driver?.stop();
    reporter.progress(`${purpose}: step ${step + 1} of ${script.steps}`);
    if (this.divergedAt !== undefined && step >= this.divergedAt + stepsAfterDivergence) this.driver?.stop();
  }

  sent(plan: StepPlan, step: number): void {
    const first = this.summary.inputs;
    for (const { payload } of plan.inputs) this.append('input', step, payload);
    if (this.#setup.server.shim) {
      const moments = plan.inputs.map(({ moment = 0 }) => moment);
      this.clock({ samples: plan.samples ?? [], moments, arrivals: plan.stream?.arrivals });
      if (plan.length) this.note({ type: 'outran-thread', length: plan.length }, step);
      this.#sentAhead = plan.stream?.ahead ?? this.#sentAhead.slice(plan.inputs.length);
    }
    if (plan.inputs.length === 0) return;
    this.#recentSends.set(
      plan.step,
      plan.inputs.map((_, offset) => first + offset),
    );
    for (const old of this.#recentSends.keys()) {
      if (this.#recentSends.size <= 64) break;
      this.#recentSends.delete(old);
    }
    if (plan.step > 0) this.#promptedSteps++;
    else this.#isHandshake = plan.gapMs > HANDSHAKE_GAP_MS;
  }

  uncertain({ send, step, latestStep, reason }: UncertainSend): void {
    if (send === 0 && this.#isHandshake) return;
    this.late.push(send);
    for (const input of this.#recentSends.get(send) ?? [])
      this.note({ type: 'doubt', input, latestStep, reason }, step);
  }

  updated(step: number, ms: number): void {
    this.#setup.onUpdate?.(step, ms);
  }

  unstepped(reason: string | undefined): void {
    this.#setup.onUnstepped(reason);
  }

  pause(): Promise<void> | undefined {
    if (this.writer.isBehind) return this.writer.caughtUp();
    return this.#watch?.isBehind(this.driver?.pace === 'step') ? this.#watch.caughtUp() : undefined;
  }

  async finish(ending: Ending | undefined, exit: Exit | undefined): Promise<void> {
    if (ending?.kind === 'unframed') this.note({ type: 'unframed', direction: 'server', reason: ending.reason });
    const pastEnd = (this.driver?.steps ?? 0) - this.#setup.script.steps;
    if (ending?.kind === 'closed' && pastEnd > 0) this.note({ type: 'lost-snapshots', count: pastEnd });
    this.note({ type: 'close', by: ending?.kind === 'closed' ? 'server' : 'client' });
    for (const { payload, isCutShort } of this.#sentAhead)
      this.append(isCutShort ? 'client-partial' : 'uncounted-input', this.summary.steps, payload);
    this.#world?.close(this.summary.steps);
    await this.close(exit);
    const lacksWorld = this.summary.world?.steps === 0 && this.summary.steps > 1 && ending?.kind === 'finished';
    if (lacksWorld)
      throw noWorld(this.#setup.server.origin.build, 'it ran no Bevy schedule to its end while it had a client.');
  }

  override async close(exit: Exit | undefined): Promise<void> {
    const { script, feed } = this.#setup;
    if (script.source.isEncodedHere || feed.hasMigrated) this.note({ type: 'encoded-inputs' });
    await super.close(exit);
    await this.#watch?.close();
    const { failure } = this.writer;
    if (failure)
      throw new SrTapeError('no-scratch', `Cannot keep a run: ${failure}. Set TMPDIR to a folder with room.`);
  }

  /** Once the run is over. */
  coverage({ kind }: Ending): RunCoverage | undefined {
    const { steps, panics = [], serverExit } = this.summary;
    // A line of the log can be stored a step away from its own.
    const hasPanic = (step: number): boolean => panics.some((panic) => Math.abs(panic.step - step) <= 1);
    const endsWell = kind === 'finished' && serverExit?.code === 0;
    return this.#setup.server.hits?.finish((step) => (!endsWell && step >= steps) || hasPanic(step));
  }

  /** Once the run is over: why its steps may not be the ones that the shim was granted. */
  problemWithShim({ quitReason, steps: reported }: ShimChannel, received: number): string | undefined {
    if (quitReason !== undefined) return quitReason;
    if (reported < received) return 'it accepts or sends in a way that the shim cannot see';
    const [shims, ours] = this.#firstFrameSizes;
    return received < 2 || shims === ours ? undefined : 'the shim cuts its stream into other frames';
  }

  #prepareHold(hold: Hold, step: number, payload: Buffer): void {
    this.skipTo(step * hold.stepUs);
    this.lastFrame = frame(payload, this.driver?.framing.prefix);
    this.bytesReceived += this.lastFrame.length;
    if (this.driver?.pace === 'realtime') hold.onUnheldFrame(this.lastFrame);
  }

  #takeReport(report: StepReport): void {
    const step = this.#reports++;
    if (step === 1) this.#firstFrameSizes[0] = report.sent;
    this.#setup.onUpdate?.(step, report.workUs / 1000);
    this.#setup.onReport?.(step, report);
    const cuts = this.driver?.stream.cuts;
    this.waitedInMidFrame ||= report.read > (cuts?.get(step) ?? report.read);
    cuts?.delete(step);
    this.hasLooseThread ||= report.isInexact;
    if (step < this.#setup.script.steps) this.noteReport(step, report);
  }

  #noteFirstSnapshot(payload: Buffer): void {
    const prefix = this.driver?.framing.prefix;
    const version = versionOf(payload, this.#setup.criteria.profile);
    this.#firstFrameSizes[1] = prefixSize(prefix ?? 'u32be') + payload.length;
    if (prefix) this.note({ type: 'framing', prefix });
    if (version !== undefined) this.note({ type: 'protocol', version });
    this.#setup.feed.learnVersion(version);
    if (this.#setup.feed.guessedWrong) this.driver?.stop();
  }
}
