// Which of the bad end's faults a search is after, and what each run says about it.
import type { Fault } from '../../replayer/fault.ts';
import { RUNS } from '../../verdict/sample.ts';
import { isSameFault, type Likeness } from '../fault.ts';
import type { Count } from './odds.ts';

/** What one run gave. With neither key, it passed. */
export interface CommitRun {
  fault?: Fault;
  /** Why it says nothing. */
  obstacle?: string;
}

export interface Target {
  fault: Fault;
  likeness: Likeness;
  /** Faults that are known more exactly. What fits one of them is not this one. */
  besides: Target[];
}

/** The faults that came more than once, commonest first, each as exactly as it repeats. */
export function targetsIn(trials: CommitRun[]): Target[] {
  let faults = trials.flatMap(({ fault }) => fault ?? []);
  const targets: (Target & { hits: number })[] = [];
  for (const likeness of ['value', 'step', 'subject'] as const) {
    for (const fault of [...faults]) {
      const alike = faults.includes(fault) ? faults.filter((other) => isSameFault(fault, other, likeness)) : [];
      // A step or a value must come more often, to belong to the fault and not to chance.
      if (alike.length < (likeness === 'subject' ? RUNS.repeat : RUNS.proof)) continue;
      targets.push({ fault, likeness, besides: [...targets], hits: alike.length });
      faults = faults.filter((other) => !alike.includes(other));
    }
  }
  return targets.sort((left, right) => right.hits - left.hits);
}

export function isHit(target: Target, { fault }: CommitRun): boolean {
  const fits = ({ fault: meant, likeness }: Target): boolean => !!fault && isSameFault(meant, fault, likeness);
  return fits(target) && !target.besides.some(fits);
}

/** Another fault hides the one meant, unless it comes later and has nothing to do with it. */
function isPass({ fault: meant, likeness }: Target, { fault, obstacle }: CommitRun): boolean {
  if (!fault) return obstacle === undefined;
  return likeness !== 'subject' && fault.step > meant.step && !isSameFault(meant, fault, 'subject');
}

export function countOf(target: Target, trials: CommitRun[]): Count {
  return {
    hits: trials.filter((trial) => isHit(target, trial)).length,
    passes: trials.filter((trial) => isPass(target, trial)).length,
  };
}

/** Whether more runs are unlikely to say anything about the target. */
export function isHidden(target: Target, trials: CommitRun[]): boolean {
  const { hits, passes } = countOf(target, trials);
  if (hits + passes > 0) return trials.length > 20 + 5 * (hits + passes);
  const [first] = trials;
  const isLikeFirst = ({ fault }: CommitRun): boolean =>
    !!first?.fault && !!fault && isSameFault(first.fault, fault, 'step');
  return isBlocked(trials) || trials.length >= (trials.every(isLikeFirst) ? 4 : 12);
}

export function isBlocked(trials: CommitRun[]): boolean {
  return trials.length >= 2 && trials.every(({ obstacle }) => obstacle !== undefined);
}

/** A rare fault must be seen more often, since an error in its rate costs runs at every good commit. */
const HITS = { common: 8, rare: 16 };
const RARE_FAULT_RUNS_MIN = 64;

/** Whether the bad end has had the runs that it takes to know its faults and their rates. */
export function isKnownWell(trials: CommitRun[]): boolean {
  const hits = targetsIn(trials).map((target) => countOf(target, trials).hits);
  const [most = 0] = hits;
  if (most >= HITS.common && 4 * most >= 3 * trials.length) return true;
  if (most >= HITS.rare && 3 * most >= trials.length) return true;
  // Any of them may turn out to be at the good end too.
  const areAllKnown = hits.slice(0, 3).every((count) => count >= HITS.rare);
  return most > 0 && areAllKnown && trials.length >= RARE_FAULT_RUNS_MIN;
}
