import { messageOf } from '../../base/error.ts';
import { followLines } from '../../base/stdin.ts';
import { formatDuration, plural } from '../../base/units.ts';
import { table } from '../../base/wording.ts';
import type { Server } from '../../builds/launch.ts';
import type { Checklist } from '../../corpus/checklist/checklist.ts';
import { WrongButton } from '../../recorder/marks/button.ts';
import { recorderAt } from '../../recorder/marks/send.ts';
import { Recording } from '../../recorder/recording.ts';
import { newHeader } from '../../store/header.ts';
import { formatLine, inputOf, parseBatch } from '../../wire/jsonl.ts';
import { roomName } from '../../wire/snapshot-text.ts';
import { LiveView } from './live.ts';
import type { ClientContext, ClientOptions, PlayerControls } from './options.ts';
import { RoomTimer } from './room-timer.ts';
import type { ClientSession } from './session.ts';
import { controlsOfRecorder } from './through-recorder.ts';

export interface PlaySetup extends ClientContext {
  options: ClientOptions;
  session: ClientSession;
  server: Server;
  checklist: Checklist | undefined;
}

export const EXIT_GRACE_MS = 1000;

/** A session with a person at the keys. It is recorded, so that any moment of it can become a bug folder. */
export async function play(setup: PlaySetup): Promise<void> {
  const { project, terminal, options, session, server, checklist } = setup;
  const { store, profile } = project;
  const timer = await RoomTimer.load(options.stats);
  await store.prepare();
  const view = options.live ? new LiveView(session, { profile, timer, checklist }) : undefined;
  const tell = (message: string): void => (view ? view.tell(message) : terminal.warn(message));
  const recorder = await recorderAt(project, server.address);
  let lastTick = 0;
  session.onSnapshot(({ value }) => {
    const ticksPassed = Number(session.tick) - lastTick;
    lastTick += ticksPassed;
    if (recorder && ticksPassed !== 0 && ticksPassed !== 1) timer.breakOff();
    // With a checklist, a room's time counts only once its items are done.
    timer.observe(roomName(value, profile), performance.now(), (room) => !checklist?.open(room).length);
    view?.draw();
  });
  const header = newHeader({ name: null, role: 'recording', timing: 'hold', source: null, server: server.origin });
  const recording = recorder ? undefined : new Recording(store, header, profile, [], tell);
  session.recording = recording;
  recording?.follow(server);
  try {
    await using controls = recorder
      ? controlsOfRecorder(recorder, session, tell, (text) => view?.show(text))
      : new WrongButton(project, options, () => [recording ?? []].flat(), tell);
    if (controls instanceof WrongButton) await controls.listen();
    using _input = view ? view.open(controls) : followCommands(setup, controls);
    await session.run();
  } finally {
    // What the server writes as it ends shows which files are its saves.
    await recording?.close(await recording.stopServer(EXIT_GRACE_MS));
    for (const notice of view?.notices ?? []) terminal.warn(notice);
    const made = recording
      ? `Recorded ${header.id}: ${plural(recording.summary.steps, 'step')}`
      : 'The recorder has the tape.';
    if (recording?.summary.steps === 0) await store.remove([header.id]).catch(() => undefined);
    else terminal.warn([made, ...roomTimes(timer)].join('\n'));
    await timer.save();
  }
}

function roomTimes({ times }: RoomTimer): string[] {
  const rows = times.map(({ room, totalMs, bestMs, isNewBest }) => [
    room,
    formatDuration(totalMs),
    bestMs === undefined ? '' : `${isNewBest ? 'new best' : 'best'} ${formatDuration(bestMs)}`,
  ]);
  return table(rows, '  ');
}

function followCommands(
  { project: { profile }, terminal, options, session }: PlaySetup,
  button: PlayerControls,
): Disposable {
  let number = 0;
  const onLine = (typed: string): void => {
    const [line, where] = [typed.trim(), `stdin line ${++number}`];
    const note = /^wrong\b\s*(.*)/i.exec(line)?.[1];
    try {
      if (note !== undefined) session.afterQueue(() => button.press(note));
      else if (/^quit$/i.test(line)) session.stopWhenIdle();
      else {
        const json = /^\w+$/.test(line) ? formatLine([inputOf(session.tick, line, profile)]) : line;
        session.queue(parseBatch(json, where, profile, terminal.warn));
      }
    } catch (error) {
      terminal.warn(messageOf(error));
    }
  };
  return followLines(onLine, () => options.ticks === undefined && session.stopWhenIdle());
}
