import { plural } from '../base/units.ts';
import { printable } from '../base/wording.ts';
import { describeExit } from '../store/note.ts';
import type { StoredResult } from '../store/result.ts';
import type { Tape } from '../store/tape.ts';
import type { Notice, Overview } from './model.ts';
import type { Pair } from './pair.ts';

function nameOf({ header, label }: Tape): string {
  return printable(label === header.id ? (header.name ?? label) : label);
}

function titleOf(tape: Tape): string {
  const [name, build] = [nameOf(tape), printable(tape.header.server.build)];
  return name === build ? name : `${name} (${build})`;
}

/** The steps that a result points at, the most telling first. */
export function stepsOf({
  failedAt,
  firstDivergence,
  breaches,
  hiddenDivergence,
  worldDivergence,
}: StoredResult): number[] {
  return [failedAt, firstDivergence?.step, worldDivergence?.step, breaches[0]?.step, hiddenDivergence?.step].flatMap(
    (step) => step ?? [],
  );
}

export function overviewOf(pair: Pair, notices: Notice[] = [], isLive: boolean[] = []): Overview {
  const { tapes, result, steps } = pair;
  const [left, right] = tapes;
  const ofTapes = tapes.flatMap((tape, side) => {
    const { complete, cutShort, closedBy, serverExit, unframed } = tape.summary;
    const [name, length] = [nameOf(tape), plural(tape.steps, 'step')];
    const end = serverExit ? describeExit(serverExit) : 'closed the connection';
    return [
      isLive[side] && `${name} is still being recorded. This page has its first ${length}. Reload it for more.`,
      !isLive[side] &&
        !complete &&
        `${name} is incomplete: ${cutShort ?? 'its recorder was killed'}. It has ${length}.`,
      unframed !== null && `${name} is not framed as expected, in ${unframed}.`,
      !result && closedBy === 'server' && `${name} ends after ${length}, when its server ${end}.`,
    ];
  });
  const areUnequal = !result && left && right && left.steps !== right.steps;
  const unequal =
    areUnequal &&
    `Only ${plural(Math.min(left.steps, right.steps), 'step')} can be compared, since one side ends there.`;
  const longest = Math.max(...tapes.map((tape) => tape.steps));
  const isCut = result && right && result.failedAt === null && result.steps < longest;
  const cut = isCut && `The verdict is about the first ${plural(result.steps, 'step')} of ${longest}.`;
  return {
    sides: tapes.map(titleOf),
    steps,
    story: result ?? null,
    notices: [...notices, ...[...ofTapes, unequal, cut].flatMap((text) => (text ? [{ text }] : []))],
    focusStep: result ? Math.min(stepsOf(result)[0] ?? 0, Math.max(0, steps - 1)) : null,
    keptSteps: null,
  };
}
