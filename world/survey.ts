// Every kind of change between two worlds, over the whole of their runs.

import type { PathPattern } from '../differ/path.ts';
import type { Criteria } from '../differ/snapshot.ts';
import { Tallies, type Tally } from '../differ/survey/tallies.ts';
import { tickAt } from '../store/steps.ts';
import type { Tape } from '../store/tape.ts';
import { WorldComparison } from './compare.ts';
import { hasWorld } from './state.ts';

export async function surveyWorlds(
  expected: Tape,
  actual: Tape,
  criteria: Criteria,
  accepted: PathPattern[],
): Promise<Tally[]> {
  if (!hasWorld(expected) || !hasWorld(actual)) return [];
  const [comparison, tallies] = [await WorldComparison.open(expected, actual, criteria), new Tallies(accepted)];
  while (!comparison.isOver) {
    const differences = await comparison.advance();
    const tick = differences.length > 0 ? await tickAt(actual, comparison.step, criteria.profile) : null;
    // A key that comes or goes in a map is no change of the protocol.
    for (const difference of differences) tallies.add({ ...difference, isStructural: false }, comparison.step, tick);
  }
  return tallies.all;
}
