// What is tried at each stage, from the cheapest to the dearest.

import { hashOf } from '../../../base/random.ts';
import { type Attempt, areaOf, type NoveltyRule } from '../novelty-rules.ts';
import { kindOf } from './deeds.ts';

export interface TrialRule extends Omit<NoveltyRule, 'weight'> {
  /** The way to it may change the player's posture. */
  needsPosture?: boolean;
  /** It is tried wherever the player stands. */
  isAtHand?: boolean;
  /** The same, and the action is sent so many times in a row. */
  times?: number;
  /** The action is the one that brought the stage about. */
  isAgain?: boolean;
  /** Only interactions that touch the same types or functions as the stage. */
  onlyRelated?: boolean;
}

const isPaused = ({ map, from }: Attempt): number => Number(map.gaitOf(from.posture) === 0);
const moves = ({ from, to }: Attempt): boolean => to.tile !== from.tile;
const waiting = (times: number): TrialRule => ({
  times,
  keyOf: (attempt) => (attempt.action.value === undefined && !isPaused(attempt) ? hashOf(1, times) : undefined),
});
/** A move matters for where it leads, and the rules on tiles see to that. */
const ofOthers = (keyOf: (attempt: Attempt) => number | undefined) => (attempt: Attempt) => {
  const key = attempt.map.movesSomewhere(attempt.action) ? undefined : keyOf(attempt);
  return key && hashOf(key, attempt.action.id);
};

const ofMoves = (keyOf: (attempt: Attempt) => number) => (attempt: Attempt) =>
  moves(attempt) ? keyOf(attempt) : undefined;

const EACH_INTERACTION: TrialRule = {
  ofInteractions: true,
  keyOf: (attempt) => (isPaused(attempt) ? undefined : hashOf(4, attempt.action.id)),
};
const IN_EACH_POSTURE: TrialRule = {
  ofInteractions: true,
  needsPosture: true,
  keyOf: (attempt) => (isPaused(attempt) ? undefined : hashOf(8, attempt.action.id, attempt.from.posture)),
};

export const TRIAL_RULES: TrialRule[] = [
  { ...EACH_INTERACTION, onlyRelated: true },
  { isAtHand: true, triesTeleports: true, keyOf: (attempt) => hashOf(2, attempt.action.id, isPaused(attempt)) },
  { isAgain: true, times: 12, keyOf: () => 3 },
  EACH_INTERACTION,
  waiting(64),
  { keyOf: ofMoves(({ to }) => hashOf(5, kindOf(to))) },
  { ...IN_EACH_POSTURE, onlyRelated: true },
  { keyOf: ofMoves(({ to, map }) => hashOf(6, areaOf(to, 8, map))) },
  { needsPosture: true, keyOf: ofMoves(({ from, to }) => hashOf(18, kindOf(to), from.posture)) },
  { needsPosture: true, triesTeleports: true, keyOf: ({ from, action }) => hashOf(7, action.id, from.posture) },
  IN_EACH_POSTURE,
  { triesTeleports: true, keyOf: ofOthers(({ from }) => hashOf(9, kindOf(from))) },
  {
    keyOf: (attempt) =>
      !moves(attempt) && attempt.map.facedBy(attempt.from, attempt.action) ? hashOf(16, attempt.action.id) : undefined,
  },
  { times: 6, keyOf: ({ action }) => hashOf(10, action.id) },
  waiting(320),
  { keyOf: ofMoves(({ to, map }) => hashOf(12, areaOf(to, 3, map))) },
  { triesTeleports: true, keyOf: ofOthers(({ from, map }) => hashOf(14, areaOf(from, 8, map))) },
  { isAgain: true, times: 100, keyOf: () => 11 },
  { keyOf: ofMoves(({ to }) => hashOf(13, to.tile.id)) },
  { needsPosture: true, keyOf: ofMoves(({ from, to, map }) => hashOf(17, areaOf(to, 4, map), from.posture)) },
  { keyOf: ofOthers(({ from, interactions }) => interactions.at(from.tile)[0]?.id) },
  { keyOf: ofOthers(({ from }) => hashOf(15, from.tile.id)) },
];
