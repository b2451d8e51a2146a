// The keys and the routes by which a player asks for a move.
import { codeOf, messageOf } from '../../base/error.ts';
import type { Warn } from '../../base/reporter.ts';
import { type Answer, type Routes, refusal } from '../../recorder/marks/endpoint.ts';
import type { Recorder } from '../../recorder/recorder.ts';
import { MOVES, type Move } from './move.ts';
import type { Resumer } from './resumer.ts';

export interface MoveControls {
  routes: Routes;
  /** False if the line is no key of a move. */
  press(line: string): boolean;
}

/** They move the newest client. */
export function moveControls(resumer: Resumer, recorder: Recorder, warn: Warn): MoveControls {
  const make = (move: Move): Promise<Answer> => {
    const connection = recorder.connections.at(-1);
    return resumer.move(connection, move).then(
      (moved): Answer => [200, moved],
      (error: unknown) => {
        const code = codeOf(error) ?? 'internal';
        const goesOn = connection?.recording && !connection.signal.aborted && code !== 'replaced';
        warn(`${messageOf(error)}${goesOn ? '\nPlay goes on as it was.' : ''}`);
        return refusal(409, code, messageOf(error));
      },
    );
  };
  const routeOf =
    (move: Move): Routes[string] =>
    async ({ seconds }) => {
      if (move.to !== 'earlier' || seconds === undefined) return make(move);
      if (typeof seconds === 'number' && seconds >= 0) return make({ ...move, ms: seconds * 1000 });
      return refusal(400, 'bad-seconds', 'Send JSON such as {"seconds": 30}.');
    };
  return {
    routes: Object.fromEntries(MOVES.map(({ route, move }) => [route, routeOf(move)])),
    press(line) {
      const chosen = MOVES.find(({ key }) => key === line.toLowerCase());
      if (chosen) void make(chosen.move);
      return chosen !== undefined;
    },
  };
}
