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
      open: async () => ({ ...same, script: endingAt(script, step), [Symbol.asyncDispose]: async () => undefined }),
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
  const inherited = recording.past?.start;
  const { id, entropy } = recording.header;
  const open: Moment['open'] = async () => {
    await recording.flush();
    const source = await openSource(project, id);
    const own = source.script.source.start;
    const script = inherited && own ? source.script.startingFrom(together(inherited, own)) : source.script;
    return { ...source, script: endingAt(script, step), entropy: entropy ?? newEntropy(true) };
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

function together(earlier: StartState, later: StartState): StartState {
  const files = new Map([...earlier.files, ...later.files]);
  // A save that was only looked at so far has no bytes on the later tape.
  for (const [name, file] of earlier.files) if (file.bytes && !files.get(name)?.bytes) files.set(name, file);
  return { ...later, files, listings: new Map([...earlier.listings, ...later.listings]) };
}

/** A frame that the tape has only the start of is left out, since the live client's bytes would be taken for its rest. */
function endingAt(script: Script, step: number): Script {
  async function* plans(): AsyncGenerator<StepPlan> {
    for await (const plan of script.source.plans()) {
      const { inputs, stream } = plan;
      if (!stream?.ahead.at(-1)?.isCutShort) yield plan;
      else {
        const ahead = stream.ahead.slice(0, -1);
        const cutShort = inputs.length + ahead.length;
        const arrivals = stream.arrivals.map(
          ([whole, bytes, moment]): Arrival => [whole, whole < cutShort ? bytes : 0, moment],
        );
        yield { ...plan, stream: { arrivals, ahead } };
      }
    }
  }
  return new Script({ ...script.source, plans }, script.steps, script.moves).cutTo(step + 1);
}
