// Every kind of change between two runs, over their whole length. A renamed field is still compared.
import type { Tape } from '../../store/tape.ts';
import { variantOf } from '../../wire/access.ts';
import { emptyMigration, type Fields, isPath, type Migration, namesBefore } from '../../wire/migrations/rules.ts';
import { bridge } from '../../wire/migrations/snapshots.ts';
import { type Profile, snapshotNumber } from '../../wire/profile.ts';
import { Span } from '../../wire/read.ts';
import { ANY, membersOf } from '../../wire/shape.ts';
import { fieldsOf, type Path, type PathPattern } from '../path.ts';
import { type Criteria, diffSnapshots } from '../snapshot.ts';
import { changedVariant, findRenames, isDoubtful } from './renames.ts';
import { Tallies, type Tally } from './tallies.ts';

export interface SurveyOptions {
  criteria: Criteria;
  /** The steps to compare, if not all. */
  from?: number;
  to?: number;
  accepted?: PathPattern[];
  signal?: AbortSignal;
}

export interface Survey {
  tallies: Tally[];
  /** What would bridge the changes that look like the protocol's. The version is not in it. */
  migration: Migration;
}

const RENAMES_MAX = 64;

export async function surveyChanges(expected: Tape, actual: Tape, options: SurveyOptions): Promise<Survey> {
  const { from = 0, accepted = [], signal } = options;
  const to = Math.min(expected.steps, actual.steps, options.to ?? Number.POSITIVE_INFINITY);
  const assumed = emptyMigration(actual.summary.protocolVersion ?? 0);
  const profile = { ...options.criteria.profile, assumed };
  const [criteria, tallies] = [{ ...options.criteria, profile }, new Tallies(accepted)];
  for (let step = from; step < to; step++) {
    signal?.throwIfAborted();
    const [left, right] = [await expected.snapshot(step), await actual.snapshot(step)];
    if (left.equals(right)) continue;
    const tick = snapshotNumber(left, 'tick', profile);
    for (let known = -1; known < assumed.rename.length; ) {
      known = assumed.rename.length;
      const { differences } = diffSnapshots(left, right, criteria);
      for (const [gone, come] of known < RENAMES_MAX ? findRenames(differences) : []) {
        const [path, name] = [namesBefore(assumed, fieldsOf(gone.path)), fieldsOf(come.path).at(-1) as string];
        const isTaken = (other: Fields, otherName: string): boolean =>
          isPath(other, path) || (otherName === name && isPath(other.slice(0, -1), path.slice(0, -1)));
        if (assumed.rename.some((rule) => isTaken(rule.path, rule.name)) || path.at(-1) !== fieldsOf(gone.path).at(-1))
          continue;
        assumed.rename.push({ label: '', path, name });
        tallies.add(gone, step, tick, [path.at(-1) as string, name], isDoubtful([gone, come]) ? gone.path : come.path);
      }
      // What a newly found rename holds has yet to be compared.
      if (known < assumed.rename.length) continue;
      for (const difference of differences) tallies.add(difference, step, tick, changedVariant(difference));
    }
  }
  const isNewVersion = expected.summary.protocolVersion !== actual.summary.protocolVersion;
  const candidates = tallies.all.filter(({ kind, names, isStructural }) =>
    kind === 'changed' ? names && isNewVersion : isStructural && kind !== 'renamed',
  );
  const proved = await oneSidedOf(candidates, { expected, actual, to, profile, signal });
  const migration = { ...emptyMigration(assumed.to), rename: assumed.rename };
  for (const tally of tallies.all) {
    const { kind, names } = tally;
    const path = fieldsOf(tally.path);
    // A name that turned into two, or two into one, is a change of play.
    const overlapping = [...proved].filter(
      (other) => isPath(fieldsOf(other.path), path) && other.names?.some((name, side) => name === names?.[side]),
    );
    if (kind === 'changed' && names && proved.has(tally) && overlapping.length === 1) {
      tally.kind = 'value-renamed';
      migration.values.push({ label: '', path: namesBefore(assumed, path), from: names[0], to: names[1] });
    } else if (kind === 'changed' && names) {
      tallies.merge(tally);
    } else if (proved.has(tally) && (kind === 'added' || kind === 'removed')) {
      migration[kind].push({ label: '', path: kind === 'added' ? path : namesBefore(assumed, path) });
    }
  }
  return { tallies: tallies.all, migration };
}

interface TapePair {
  expected: Tape;
  actual: Tape;
  to: number;
  profile: Profile;
  signal: AbortSignal | undefined;
}

/** Those whose old field or variant the actual run never has, and whose new one the expected run never has. */
async function oneSidedOf(
  candidates: Tally[],
  { expected, actual, to, profile, signal }: TapePair,
): Promise<Set<Tally>> {
  const remaining = new Set(candidates);
  for (let step = 0; step < to && remaining.size > 0; step++) {
    signal?.throwIfAborted();
    const bridged = bridge(await expected.snapshot(step), await actual.snapshot(step), profile);
    const [left, right] = [bridged.expected, bridged.actual].map((side) => Span.of(side, profile.limits.depthMax));
    for (const tally of remaining) {
      const { kind, path, names } = tally;
      const isOnWrongSide = names
        ? has(right, path, names[0]) || has(left, path, names[1])
        : has(kind === 'added' ? left : right, path);
      if (isOnWrongSide) remaining.delete(tally);
    }
  }
  return remaining;
}

function has(snapshot: Span | undefined, path: Path, variant?: string): boolean {
  const isIn = (span: Span, [name, ...rest]: string[]): boolean => {
    if (name === undefined && variant === undefined) return true;
    if (span.kind === 'array')
      return [...span.children()].some((item) => isIn(item, name === undefined ? [] : [name, ...rest]));
    if (name === undefined) return variantOf(span.value())?.name === variant;
    return [...membersOf(span, ANY)].some(({ key, value }) => key === name && isIn(value, rest));
  };
  return !!snapshot && isIn(snapshot, fieldsOf(path));
}
