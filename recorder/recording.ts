import { messageOf, SrTapeError } from '../base/error.ts';
import type { Warn } from '../base/reporter.ts';
import { within } from '../base/wait.ts';
import { printable } from '../base/wording.ts';
import type { Server } from '../builds/launch.ts';
import type { Invariant } from '../invariants/invariant.ts';
import type { RelayEvent, RelayObserver } from '../proxy/relay.ts';
import type { TapeHeader } from '../store/metadata.ts';
import type { Exit } from '../store/note.ts';
import { plainName } from '../store/start-state.ts';
import type { Store } from '../store/store.ts';
import { Findings } from '../wire/findings.ts';
import type { Framing } from '../wire/framer.ts';
import type { Direction, Profile } from '../wire/profile.ts';
import { LiveInvariants } from './live-invariants.ts';
import { TapeLog } from './tape-log.ts';
import type { Past } from './upstream.ts';

/** Play waits this long for a store that has fallen behind. After that the tape ends, and play goes on. */
const CATCH_UP_MS = 1000;
/** A process that has just woken runs on cold caches, so frames cost far less to check in a row than as they come. */
const CHECKED_TOGETHER = { frames: 32, bytes: 256 * 1024 };

/** Of the inputs that a server has yet to read, as much as one note holds. */
const UNREAD_BYTES_MAX = 256 * 1024;

/** Turns what a relay sees into a tape. Nothing that goes wrong here reaches the relay. */
export class Recording extends TapeLog implements RelayObserver {
  readonly header: TapeHeader;
  readonly past: Pick<Past, 'divergedAt' | 'start'> | undefined;
  /** Set by whoever makes the relay. */
  framing: Framing | undefined;
  /** Set by whoever keeps inputs back until the server has read them. */
  unreadInputs: () => Buffer[] = () => [];
  server: Server | undefined;
  readonly #findings: Findings;
  readonly #invariants: LiveInvariants;
  readonly #unchecked: [direction: Direction, step: number, payload: Buffer][] = [];
  #uncheckedBytes = 0;
  readonly warn: Warn;
  #catchingUp: Promise<void> | undefined;

  constructor(store: Store, header: TapeHeader, profile: Profile, invariants: Invariant[], warn: Warn, past?: Past) {
    super(store.create(header, (cause) => this.#warnOfEnd(cause), past?.beginning));
    this.firstClockUs = past?.firstClockUs ?? 0;
    this.skipTo(this.summary.durationMs * 1000);
    for (const { step, text } of past?.marks ?? []) this.note({ type: 'mark', text }, step);
    this.header = header;
    this.past = past && { divergedAt: past.divergedAt, start: past.start };
    this.#findings = new Findings(profile);
    this.#invariants = new LiveInvariants(invariants, profile, warn);
    this.warn = warn;
  }

  get findings(): Findings {
    this.#checkFrames();
    return this.#findings;
  }

  /** Why the tape ends before its connection did. */
  get failure(): string | undefined {
    return this.writer.failure ?? this.summary.cutShort ?? undefined;
  }

  /** Takes the server's log, and what went into it besides its inputs. */
  follow(server: Server): void {
    this.server = server;
    server.followLog((text, step) => this.log(text, step));
    server.startNotes?.follow((note, bytes) => {
      if (note.type === 'file' && note.withheld !== null)
        this.warn(`The tape lacks the save ${printable(plainName(note.name))}, since ${note.withheld}.`);
      if (note.type === 'file' && note.isBlank)
        this.warn(
          `The server has read the save ${printable(plainName(note.name))}, and got zeros: the recorded server only listed it, so the tape lacks it.`,
        );
      return this.writeStart(note, bytes);
    });
  }

  async stopServer(graceMs: number): Promise<Exit | undefined> {
    try {
      return await this.server?.stop(graceMs);
    } catch (error) {
      this.cut(`its files could not be noted: ${messageOf(error)}`);
      return undefined;
    }
  }

  observe(event: RelayEvent): void {
    try {
      this.#record(event);
    } catch (error) {
      this.cut(`recording failed: ${messageOf(error)}`);
    }
  }

  pause(): Promise<void> | undefined {
    if (!this.writer.isBehind) return undefined;
    this.#catchingUp ??= this.#catchUp();
    return this.#catchingUp;
  }

  /** Resolves once a reader would find the mark. */
  async mark(text: string, step: number): Promise<void> {
    this.note({ type: 'mark', text }, step);
    await this.flush();
  }

  /** Resolves once a reader would find all that is known so far. */
  async flush(): Promise<void> {
    await this.server?.startNotes?.flush();
    this.#noteUnreadInputs();
    await this.writer.flush();
  }

  /** Throws unless it has a step, and still follows play. */
  requireSteps(): void {
    if (this.failure)
      throw new SrTapeError('not-recording', `Tape ${this.header.id} has ended early: ${this.failure}.`);
    if (this.summary.steps === 0) throw new SrTapeError('not-recording', 'The server has sent no snapshot yet.');
  }

  #noteUnreadInputs(): void {
    let bytes = 0;
    const fits = ({ length }: Buffer): boolean => {
      bytes += length + 4;
      return bytes <= UNREAD_BYTES_MAX;
    };
    const payloads = this.unreadInputs()
      .filter(fits)
      .map((payload) => payload.toString('base64'));
    if (payloads.length > 0) this.note({ type: 'unread-inputs', first: this.summary.inputs, payloads });
  }

  #record(event: RelayEvent): void {
    switch (event.type) {
      case 'frame':
        this.#frame(event.direction, event.step, event.bytes);
        break;
      case 'raw':
        this.append(`${event.direction}-raw`, event.step, event.bytes);
        this.findings.addRaw(event.direction, event.step, event.bytes);
        break;
      case 'partial':
        this.append(`${event.direction}-partial`, event.step, event.bytes);
        this.findings.addPartial(event.direction, event.step, event.bytes);
        break;
      case 'unframed': {
        const { direction, reason } = event;
        this.#findings.addUnframed(direction, reason);
        this.note({ type: 'unframed', direction, reason }, event.step);
        this.warn(
          `The ${direction}'s stream is not framed as expected: ${reason}. It is forwarded and kept as raw bytes.`,
        );
        break;
      }
      case 'uncertain': {
        const { send, step, latestStep, reason } = event.uncertain;
        if (send < this.summary.inputs) this.note({ type: 'doubt', input: send, latestStep, reason }, step);
        break;
      }
      default:
        this.note(event);
    }
  }

  #frame(direction: Direction, step: number, payload: Buffer): void {
    const { prefix, closedBy, protocolVersion } = this.summary;
    if (prefix === null && this.framing?.prefix) this.note({ type: 'framing', prefix: this.framing.prefix });
    // What the server does once the client has gone cannot be replayed, and neither can inputs to a closed server.
    const kind = direction === 'server' ? 'snapshot' : 'input';
    this.append(closedBy === null ? kind : `uncounted-${kind}`, step, payload);
    if (closedBy === null) this.#invariants.frame(direction, step, payload);
    this.#unchecked.push([direction, step, payload]);
    this.#uncheckedBytes += payload.length;
    const isDue = this.#unchecked.length >= CHECKED_TOGETHER.frames || this.#uncheckedBytes >= CHECKED_TOGETHER.bytes;
    if (!isDue && protocolVersion !== null) return;
    const { version } = this.findings;
    if (protocolVersion === null && typeof version === 'number') this.note({ type: 'protocol', version });
  }

  #checkFrames(): void {
    this.#uncheckedBytes = 0;
    try {
      for (const frame of this.#unchecked.splice(0)) this.#findings.addFrame(...frame);
    } catch (error) {
      this.cut(`recording failed: ${messageOf(error)}`);
    }
  }

  async #catchUp(): Promise<void> {
    await within(CATCH_UP_MS, this.writer.caughtUp());
    if (this.writer.isBehind) this.cut('the store could not keep up');
    this.#catchingUp = undefined;
  }

  override cut(reason: string): void {
    if (this.failure !== undefined) return;
    super.cut(reason);
    this.#warnOfEnd(reason);
  }

  #warnOfEnd(cause: string): void {
    const end = this.writer.failure ? `before step ${this.writer.storedSteps}` : `near step ${this.summary.steps}`;
    this.warn(`Tape ${this.header.id} ends ${end}: ${cause}. Play goes on, unrecorded.`);
  }
}
