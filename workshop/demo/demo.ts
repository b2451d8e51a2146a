import { LOOPBACK } from '../../base/address.ts';
import { SrTapeError } from '../../base/error.ts';
import { connectTo } from '../../base/sockets.ts';
import type { Project } from '../../config/project.ts';
import { tour } from '../../gauntlet/tour.ts';
import { freshServers } from '../../recorder/fresh-servers.ts';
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

export interface DemoListener {
  recorded(tape: RecordedTape): void;
  replayed(result: ReplayResult): void;
}

/** Records a scripted player through the real proxy, and replays the tape against a sound build and a faulty one. */
export async function runDemo(given: Project, listener: DemoListener): Promise<DemoResult> {
  // A game's own profile and rules do not describe the Gauntlet.
  const project = { ...given, config: {}, profile: buildProfile() };
  const tape = await recordTour(project);
  listener.recorded(tape);
  const sound = await replayTape(project, tape.id, { against: DEMO.sound });
  listener.replayed(sound);
  const faulty = await replayTape(project, tape.id, { against: DEMO.faulty });
  listener.replayed(faulty);
  return { tape, sound, faulty };
}

async function recordTour(project: Project): Promise<RecordedTape> {
  const { profile, reporter } = project;
  const batches = Array.from(tour(STEPS), (batch) => encodeBatch(batch, profile));
  // Like a real client, it sends nothing while no key is down.
  async function* keyPresses(): AsyncGenerator<StepPlan> {
    for await (const plan of Script.ofBatches('tour', batches).plans())
      yield { ...plan, inputs: plan.inputs.filter(({ payload }) => hasInputs(payload)) };
  }
  const feed = await PrefetchingFeed.open(keyPresses());
  const outcomes: (RecordedTape | Error)[] = [];
  const options = { server: DEMO.sound, listen: '0', name: DEMO.name, once: true };
  const onTape = (outcome: RecordedTape | Error): void => void outcomes.push(outcome);
  const { recorder, finished } = await startRecording(project, { ...options, onTape }, (played) =>
    freshServers(project, played, {}),
  );
  try {
    const socket = await connectTo({ host: LOOPBACK, port: recorder.port });
    const snapshot = (step: number): void => {
      reporter.signal?.throwIfAborted();
      reporter.progress(`Playing: step ${step + 1} of ${STEPS}`);
    };
    await new Driver(socket, { feed, steps: STEPS, profile, stallMs: STALL_MS, observer: { snapshot } }).done;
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
