// Play through `sr-tape record`. Only that knows the session from its start, so the tape and the marks are its own.
import { messageOf } from '../../base/error.ts';
import type { Warn } from '../../base/reporter.ts';
import type { Marked } from '../../recorder/marks/bug-folder.ts';
import { describeMark } from '../../recorder/marks/button.ts';
import type { CallRecorder } from '../../recorder/marks/send.ts';
import type { Resumption } from '../resume/reach.ts';
import { describePlace } from '../resume/report.ts';
import { REWINDS } from '../resume/rewind.ts';
import type { PlayerControls } from './options.ts';
import type { ClientSession } from './session.ts';

/** Disposing of it waits for its marks, and not for its rewinds. */
export function controlsOfRecorder(
  call: CallRecorder,
  session: ClientSession,
  tell: Warn,
  show: (text: string) => void,
): PlayerControls & AsyncDisposable {
  const marks: Promise<void>[] = [];
  const leaving = new AbortController();
  return {
    press(note, step) {
      const stepsAgo = (session.last?.step ?? 0) - (step ?? session.last?.step ?? 0);
      marks.push(
        call<{ marks: Marked[] }>('/mark', { note, stepsAgo }).then(
          (answer) => tell(answer.marks.map(describeMark).join('\n')),
          (error: unknown) => tell(`No bug folder was written. ${messageOf(error)}`),
        ),
      );
    },
    rewind(key) {
      const { route } = REWINDS.find((known) => known.key === key) ?? {};
      if (route === undefined) return;
      show('Play goes on until the next server is ready.');
      call<Resumption>(route, {}, leaving.signal).then(
        (rewound) => show(`Back at ${describePlace(rewound)}.`),
        (error: unknown) => show(messageOf(error).split('\n')[0] ?? ''),
      );
    },
    async [Symbol.asyncDispose]() {
      leaving.abort();
      await Promise.all(marks);
    },
  };
}
