import { SrTapeError } from '../../base/error.ts';
import { newEntropy } from '../../builds/entropy.ts';
import type { Project } from '../../config/project.ts';
import type { Recording } from '../../recorder/recording.ts';
import { openSource, type ReplaySource } from '../../replayer/source.ts';
import type { Arrival } from '../../store/clock.ts';
import type { StepPlan } from '../../store/plans.ts';
import { Script } from '../../store/script.ts';
import type { StartState } from '../../store/start-state.ts';
import { stepsUntil } from '../../store/steps.ts';
import { REASONS } from '../../verdict/reasons.ts';
import type { PlayOptions } from './options.ts';

/** A step to play on from. */
export interface Moment {
  /** The last step that is replayed. */
  step: number;
  /** Its script ends there. With this entropy, even a fault of hash order comes as it did. */
  open(): Promise<ReplaySource & AsyncDisposable & { entropy: string }>;
}

/** The moment that `--resume` names, and the last mark up to it. Its tape stays open, since `latest` is soon another. */
export async function openResumed(
  project: Project,
  reference: string,
  { until, saves, entropy }: PlayOptions,
): Promise<AsyncDisposable & { start: Moment; mark: Moment }> {
  const source = await openSource(project, reference, saves);
  try {
    const { script, tape } = source;
    if (tape?.summary.unframed) throw new SrTapeError('unframed-tape', REASONS.unframedTape(tape).reason);
    if (tape?.steps === 0) throw new SrTapeError('no-such-step', REASONS.noSnapshots(tape).reason);
    const last = until === undefined ? script.steps - 1 : (await stepsUntil(until, tape)) - 1;
    if (last >= script.steps)
      throw new SrTapeError(
        'no-such-step',
        `There is no step ${last}: ${script.source.label} has steps 0 to ${script.steps - 1}.`,
      );
    const same = { tape, entropy: entropy ?? tape?.header.entropy ?? newEntropy(true) };
    const momentAt = (step: number): Moment => ({
      step,
      open: async () => ({
        ...same,
        script: scriptToPlayOn(script, step),
        [Symbol.asyncDispose]: async () => undefined,
      }),
    });
    const marked = (await tape?.marks())?.findLast(({ step }) => step <= last)?.step ?? last;
    const start = momentAt(last);
    return {
      start,
      mark: marked === last ? start : momentAt(marked),
      [Symbol.asyncDispose]: source[Symbol.asyncDispose],
    };
  } catch (error) {
    await source[Symbol.asyncDispose]();
    throw error;
  }
}

/** A step of this command's own play. */
export function momentOf(project: Project, recording: Recording, step: number): Moment {
  const { id, entropy } = recording.header;
  const open: Moment['open'] = async () => {
    await recording.flush();
    const source = await openSource(project, id);
    const script = scriptToPlayOn(
      source.script,
      step,
      recording.past?.start ?? { originals: recording.server?.originals },
    );
    return { ...source, script, entropy: entropy ?? newEntropy(true) };
  };
  return { step, open };
}

/** The last step that came at least this long before the newest, or else the first. */
export async function stepBefore({ store }: Project, recording: Recording, ms: number): Promise<number> {
  const latestUs = (recording.summary.durationMs - ms) * 1000;
  await recording.flush();
  await using tape = await store.open(recording.header.id);
  let found = 0;
  for await (const { kind, step, timeUs } of tape.events()) {
    if (kind !== 'snapshot') continue;
    if (timeUs > latestUs) break;
    found = step;
  }
  return found;
}

/** What a recording's own server was given or found, and may not have read. */
type Unread = Partial<Pick<StartState, 'files' | 'listings' | 'originals'>>;

/** Play may read any save, so the server also gets those that the tape's own did not. */
function startOfPlay(own: StartState, { files: given, listings = new Map(), originals }: Unread): StartState {
  const files = new Map(own.files);
  for (const file of [...own.overwritten.values(), ...(given?.values() ?? [])]) {
    const { name } = file;
    const known = files.get(name);
    if (!known || (file.bytes && !known.bytes))
      files.set(name, file.role === 'overwritten' ? { ...file, role: 'save' } : file);
  }
  return { ...own, files, listings: new Map([...listings, ...own.listings]), isPlayedOn: true, originals };
}

/** Of the client's stream it has only whole frames, since a live client's bytes would be taken for the rest. */
function scriptToPlayOn(script: Script, step: number, more: Unread = {}): Script {
  const { source } = script;
  async function* plans(): AsyncGenerator<StepPlan> {
    for await (const plan of source.plans()) {
      if (!plan.stream) yield plan;
      else {
        const ahead = plan.stream.ahead.filter(({ isCutShort }) => !isCutShort);
        const known = plan.inputs.length + ahead.length;
        const arrivals = plan.stream.arrivals.map(
          ([whole, bytes, moment]): Arrival => (whole < known ? [whole, bytes, moment] : [known, 0, moment]),
        );
        yield { ...plan, stream: { arrivals, ahead } };
      }
    }
  }
  const start = source.start && startOfPlay(source.start, more);
  return new Script({ ...source, plans, start }, script.steps, script.moves).cutTo(step + 1);
}
