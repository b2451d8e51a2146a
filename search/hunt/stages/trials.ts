// What is tried at each stage, from the cheapest to the dearest.

import { hashOf, hashOfText } from '../../../base/random.ts';
import { type Attempt, areaOf, type NoveltyRule } from '../novelty-rules.ts';

export interface TrialRule extends Omit<NoveltyRule, 'weight'> {
  /** The way to it may change the player's posture. */
  needsPosture?: boolean;
  /** The action is sent so many times in a row. */
  times?: number;
  /** The action is the one that brought the stage about. */
  isAgain?: boolean;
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

export const TRIAL_RULES: TrialRule[] = [
  { triesTeleports: true, keyOf: (attempt) => hashOf(2, attempt.action.id, isPaused(attempt)) },
  { isAgain: true, times: 12, keyOf: () => 3 },
  { ofInteractions: true, keyOf: (attempt) => (isPaused(attempt) ? undefined : hashOf(4, attempt.action.id)) },
  waiting(64),
  {
    keyOf: (attempt) =>
      moves(attempt) ? hashOf(5, hashOfText(attempt.to.tile.kind ?? ''), attempt.to.tile.position[2]) : undefined,
  },
  { keyOf: (attempt) => (moves(attempt) ? hashOf(6, areaOf(attempt.to, 8, attempt.map)) : undefined) },
  { needsPosture: true, triesTeleports: true, keyOf: ({ from, action }) => hashOf(7, action.id, from.posture) },
  {
    needsPosture: true,
    ofInteractions: true,
    keyOf: (attempt) => (isPaused(attempt) ? undefined : hashOf(8, attempt.action.id, attempt.from.posture)),
  },
  { triesTeleports: true, keyOf: ofOthers(({ from }) => hashOf(9, hashOfText(from.tile.kind ?? ''))) },
  {
    keyOf: (attempt) =>
      !moves(attempt) && attempt.map.facedBy(attempt.from, attempt.action) ? hashOf(16, attempt.action.id) : undefined,
  },
  { times: 6, keyOf: ({ action }) => hashOf(10, action.id) },
  waiting(320),
  { keyOf: (attempt) => (moves(attempt) ? hashOf(12, areaOf(attempt.to, 3, attempt.map)) : undefined) },
  { triesTeleports: true, keyOf: ofOthers(({ from, map }) => hashOf(14, areaOf(from, 8, map))) },
  { isAgain: true, times: 100, keyOf: () => 11 },
  { keyOf: (attempt) => (moves(attempt) ? hashOf(13, attempt.to.tile.id) : undefined) },
  {
    needsPosture: true,
    keyOf: (attempt) =>
      moves(attempt) ? hashOf(17, areaOf(attempt.to, 4, attempt.map), attempt.from.posture) : undefined,
  },
  { keyOf: ofOthers(({ from, interactions }) => interactions.at(from.tile)[0]?.id) },
  { keyOf: ofOthers(({ from }) => hashOf(15, from.tile.id)) },
];
