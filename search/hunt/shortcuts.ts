// A hunt's way to a fault is thousands of steps long. Taking single inputs out of a walk only leads elsewhere, so whole stretches are replaced first.

import { field, numberOf } from '../../wire/access.ts';
import { inputOf } from '../../wire/jsonl.ts';
import type { Profile } from '../../wire/profile.ts';
import type { Value } from '../../wire/value.ts';
import { minimize, type Pass, type Reduction } from '../minimize.ts';
import { ROUND_PERIODS } from '../shrink/passes.ts';
import { lineOf, WAIT } from './action-set.ts';
import type { Trail } from './episode.ts';
import type { Knowledge } from './explorer.ts';
import { type Leg, wayBetween } from './route.ts';
import type { Spot } from './spot.ts';

const ROUNDS_MAX = 4;
const MILESTONES = { least: 8, most: 128 };
const LONGEST_PERIOD = Math.max(...ROUND_PERIODS);

/** `showsFault` is asked about each shorter trail. */
export async function takeShortcuts(
  start: Trail,
  knowledge: Knowledge,
  profile: Profile,
  showsFault: (trail: Trail) => Promise<boolean>,
): Promise<void> {
  const tickOf = (input: Value): number => numberOf(field(input, profile.fieldNames.tick));
  const firstTick = start.lines.reduce(
    (most, [input], line) => Math.max(most, (input && tickOf(input) - line) || 0),
    0,
  );
  // A server may hold an input back until the tick that it names.
  const withEarlierTicks = (lines: Value[][]): Value[][] =>
    lines.map((inputs, line) =>
      inputs.map((input) =>
        tickOf(input) > firstTick + line
          ? inputOf(firstTick + line, field(input, profile.fieldNames.action) ?? null, profile)
          : input,
      ),
    );
  const replaced = (best: Trail, from: number, to: number, legs: Leg[]): Trail => {
    const lines = legs.map(({ action }, index) => lineOf(action, firstTick + from + index, profile));
    const ticks = legs.map(({ from: { posture } }) => Math.sign(knowledge.map.gaitOf(posture)));
    return {
      lines: withEarlierTicks(best.lines.toSpliced(from, to - from, ...lines)),
      spots: best.spots.toSpliced(from, to - from, ...legs.map((leg) => leg.from)),
      ticks: best.ticks.toSpliced(from, to - from, ...ticks),
    };
  };
  /** The same way, with a wait before its first move, so that a timer with that period is in the same phase after it. */
  const inPhase = (best: Trail, from: number, to: number, legs: Leg[], period = LONGEST_PERIOD): Leg[] | undefined => {
    const first = legs.find((leg) => knowledge.map.movesSomewhere(leg.action));
    const saved = best.ticks.slice(from, to).reduce((sum, ticks) => sum + ticks, 0) - legs.length;
    const wait = { from: first?.from ?? (best.spots[from] as Spot), action: WAIT };
    const waits = Array.from({ length: Math.max(0, saved) % period }, () => wait);
    const canWait = waits.length > 0 && knowledge.map.gaitOf(wait.from.posture) > 0;
    return canWait ? legs.toSpliced(first ? legs.indexOf(first) : 0, 0, ...waits) : undefined;
  };
  /** Lines `from` up to `to` become the shortest way between their ends; or else each half does, the later first. */
  const shorten = async (reduction: Reduction<Trail>, from: number, to: number): Promise<void> => {
    const { best, round, adopt } = reduction;
    if (to - from < 2) return;
    const legs = wayBetween(best.spots[from] as Spot, best.spots[to] as Spot, knowledge);
    if (legs && legs.length >= best.lines.slice(from, to).flat().length) return;
    for (const way of legs ? [legs, inPhase(best, from, to, legs)] : [])
      if (way && (await adopt(replaced(best, from, to, way)))) return;
    // Each round cuts at other places, so that no detour lasts for lying on a cut.
    const share = round % 2 === 0 ? 0.5 : 0.62;
    const middle = from + Math.min(to - from - 1, Math.max(1, Math.round((to - from) * share)));
    await shorten(reduction, middle, to);
    await shorten(reduction, from, middle);
  };
  /** Only some lines stay, and the shortest ways between them. With a period, each of those keeps its phase. */
  const through = (kept: number[], period: number): Trail => {
    const ends = [-1, ...kept.toSorted((left, right) => left - right), start.lines.length - 1];
    return ends.reduceRight((trail, to, index) => {
      const from = (ends[index - 1] ?? to) + 1;
      const legs =
        to - from >= 2 ? wayBetween(start.spots[from] as Spot, start.spots[to] as Spot, knowledge) : undefined;
      if (!legs || legs.length >= to - from) return trail;
      return replaced(trail, from, to, inPhase(start, from, to, legs, period) ?? legs);
    }, start);
  };
  /** Such tries have few inputs, however long the trail is. A fault that needs a wait, or someone who walks about, needs the time too. */
  const keepMilestones: Pass<Trail> = async ({ round, adopt }) => {
    const lines = round === 0 ? (start.milestones ?? []).map((step) => step - 1).filter((line) => line >= 0) : [];
    for (let count = MILESTONES.least; count < 2 * lines.length && count <= MILESTONES.most; count *= 2)
      for (const period of [1, Number.POSITIVE_INFINITY]) {
        let kept = lines.slice(0, count);
        if (!(await adopt(through(kept, period)))) continue;
        for (let size = count / 2; size >= 1; size /= 2)
          for (let end = kept.length; end > 0; end -= size) {
            const fewer = kept.toSpliced(Math.max(0, end - size), Math.min(size, end));
            if (await adopt(through(fewer, period))) kept = fewer;
          }
        return;
      }
  };
  // The last line brings the fault about.
  const pass: Pass<Trail> = async (reduction) =>
    reduction.round < ROUNDS_MAX && shorten(reduction, 0, reduction.best.lines.length - 1);
  await minimize(start, [keepMilestones, pass], {
    test: async ([trail]) => [trail && (await showsFault(trail)) ? trail : undefined],
  });
}
