import { LOOPBACK } from '../../base/address.ts';
import { SrTapeError } from '../../base/error.ts';
import { connectTo } from '../../base/sockets.ts';
import type { Project } from '../../config/project.ts';
import { tour } from '../../gauntlet/tour.ts';
import { type RecordedTape, startRecording } from '../../recorder/record.ts';
import { Driver } from '../../replayer/driver.ts';
import { PrefetchingFeed } from '../../replayer/feed.ts';
import type { StepPlan } from '../../store/plans.ts';
import { hasInputs, Script } from '../../store/script.ts';
import { replayTape } from '../../verdict/replay.ts';
import type { ReplayResult } from '../../verdict/result.ts';
import { encodeBatch } from '../../wire/jsonl.ts';
import { buildProfile } from '../../wire/profile.ts';

const STEPS = 140;
const STALL_MS = 10_000;

export const DEMO = { name: 'demo', sound: 'gauntlet', faulty: 'gauntlet:patrol-rest' };

export interface DemoResult {
  tape: RecordedTape;
  sound: ReplayResult;
  faulty: ReplayResult;
}

export interface DemoAudience {
  recorded(tape: RecordedTape): void;
  replayed(result: ReplayResult): void;
}

/** Records a scripted player through the real proxy, and replays the tape against a sound build and a faulty one. */
export async function runDemo(given: Project, audience: DemoAudience): Promise<DemoResult> {
  // A game's own profile and rules do not describe the Gauntlet.
  const project = { ...given, config: {}, profile: buildProfile() };
  const tape = await recordTour(project, STEPS, DEMO.name);
  audience.recorded(tape);
  const sound = await replayTape(project, tape.id, { against: DEMO.sound });
  audience.replayed(sound);
  const faulty = await replayTape(project, tape.id, { against: DEMO.faulty });
  audience.replayed(faulty);
  return { tape, sound, faulty };
}

async function recordTour(project: Project, steps: number, name: string): Promise<RecordedTape> {
  const { profile, reporter } = project;
  const script = Script.ofBatches(
    'tour',
    Array.from(tour(steps), (batch) => encodeBatch(batch, profile)),
  );
  // Like a real client, it sends nothing while no key is down.
  async function* keyPresses(): AsyncGenerator<StepPlan> {
    for await (const plan of script.plans())
      yield { ...plan, inputs: plan.inputs.filter(({ payload }) => hasInputs(payload)) };
  }
  const feed = await PrefetchingFeed.open(keyPresses());
  const outcomes: (RecordedTape | Error)[] = [];
  const options = { server: DEMO.sound, listen: '0', name, once: true };
  const { recorder, finished } = await startRecording(project, {
    ...options,
    onTape: (outcome) => outcomes.push(outcome),
  });
  try {
    const socket = await connectTo({ host: LOOPBACK, port: recorder.port });
    const snapshot = (step: number): void => {
      reporter.signal?.throwIfAborted();
      reporter.progress(`Playing: step ${step + 1} of ${steps}`);
    };
    await new Driver(socket, { feed, steps, profile, stallMs: STALL_MS, observer: { snapshot } }).done;
  } catch (error) {
    await recorder.stop();
    throw error;
  } finally {
    await finished;
  }
  const [outcome = new SrTapeError('no-tape', 'The demo recorded nothing.')] = outcomes;
  if (outcome instanceof Error) throw outcome;
  return outcome;
}
