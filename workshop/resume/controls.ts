// The keys and the routes by which a player asks for a rewind.
import { codeOf, messageOf } from '../../base/error.ts';
import type { Warn } from '../../base/reporter.ts';
import { type Answer, type Routes, refusal } from '../../recorder/marks/endpoint.ts';
import type { Recorder } from '../../recorder/recorder.ts';
import type { Resumer } from './resumer.ts';
import { REWINDS, type Rewind } from './rewind.ts';

export interface RewindControls {
  routes: Routes;
  /** False if the line is no key of a rewind. */
  press(line: string): boolean;
}

/** They are for the newest client. */
export function rewindControls(resumer: Resumer, recorder: Recorder, warn: Warn): RewindControls {
  const make = (rewind: Rewind): Promise<Answer> => {
    const connection = recorder.connections.at(-1);
    return resumer.rewind(connection, rewind).then(
      (rewound): Answer => [200, rewound],
      (error: unknown) => {
        const code = codeOf(error) ?? 'internal';
        const goesOn = connection?.recording && !connection.signal.aborted && code !== 'replaced';
        warn(`${messageOf(error)}${goesOn ? '\nPlay goes on as it was.' : ''}`);
        return refusal(409, code, messageOf(error));
      },
    );
  };
  const routeOf =
    (rewind: Rewind): Routes[string] =>
    async ({ seconds }) => {
      if (rewind.to !== 'earlier' || seconds === undefined) return make(rewind);
      if (typeof seconds === 'number' && seconds >= 0) return make({ ...rewind, ms: seconds * 1000 });
      return refusal(400, 'bad-seconds', 'Send JSON such as {"seconds": 30}.');
    };
  return {
    routes: Object.fromEntries(REWINDS.map(({ route, rewind }) => [route, routeOf(rewind)])),
    press(line) {
      const chosen = REWINDS.find(({ key }) => key === line.toLowerCase());
      if (chosen) void make(chosen.rewind);
      return chosen !== undefined;
    },
  };
}
