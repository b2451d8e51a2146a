// Names the line behind each value that differs. Both runs are made again, with their step under breakpoints.

import { generalPath, type Path, type Segment } from '../../differ/path.ts';
import { formatJson } from '../../wire/json-write.ts';
import type { Value } from '../../wire/value.ts';
import type { Both } from '../common.ts';
import type { WorldComparison, WorldDifference } from '../compare.ts';
import { other, SIDES, type Side } from '../pairing.ts';
import { childrenOf } from '../values.ts';
import { type Culprit, findCulprit, type Written } from './culprit.ts';
import { type Chain, chainKey, type Line } from './lines.ts';
import { keyOfValue, type Rerun, type Traced, traceWriters, WATCHED_MAX, writesOn } from './rerun.ts';
import { type Writer, writerOf } from './writer.ts';

export interface Blame {
  /** Null if this build left out a write that the other makes, or if the line is not known. */
  writtenAt: Writer | null;
  /** The line that the other build runs in its place, in that build's source. */
  expectedWrittenAt: Writer | null;
  /** When in the step it went wrong. */
  time: number;
}

interface LineWrite extends Written {
  chains: Chain[];
}

/** What a build ran on the step. */
interface Ran {
  lines: Set<string>;
  functions: Set<string>;
  chains: Set<string>;
}

/** A side that cannot be run again has no `Rerun`. */
export async function blameDifferences(
  comparison: WorldComparison,
  differences: WorldDifference[],
  reruns: Both<Rerun | undefined>,
  signal: AbortSignal | undefined,
): Promise<Map<WorldDifference, Blame>> {
  const [chosen, traces] = [oneOfEachKindFirst(differences).slice(0, WATCHED_MAX), [] as (Traced | undefined)[]];
  for (const side of SIDES) {
    const wanted = chosen.flatMap((difference) =>
      entitiesOf(comparison, difference, side).map((entity): [number, number] => [entity, difference.root.roots[side]]),
    );
    const rerun = reruns[side];
    traces.push(rerun && (await traceWriters(rerun, comparison.states[side], [comparison.step], wanted, signal)));
  }
  const [blamer, blames] = [new Blamer(comparison, [traces[0], traces[1]]), new Map<WorldDifference, Blame>()];
  for (const difference of chosen) blames.set(difference, await blamer.blame(difference));
  return blames;
}

/** One wrong resource can change a thousand entities, and must not be crowded out by them. */
function oneOfEachKindFirst(differences: WorldDifference[]): WorldDifference[] {
  const firsts = new Map(differences.toReversed().map((one) => [generalPath(one.path.slice(0, one.depth + 1)), one]));
  return [...new Set([...[...firsts.values()].reverse(), ...differences])];
}

/** Of several entities that came with the same values, any may be the one too many. */
function entitiesOf(comparison: WorldComparison, { entities }: WorldDifference, side: Side): number[] {
  const entity = entities[side];
  if (entity === undefined) return [];
  return entities[other(side)] === undefined ? comparison.twinsOf(side, entity).slice(0, WATCHED_MAX) : [entity];
}

class Blamer {
  readonly #comparison: WorldComparison;
  readonly #traces: Both<Traced | undefined>;
  readonly #ran: Both<Ran>;

  constructor(comparison: WorldComparison, traces: Both<Traced | undefined>) {
    [this.#comparison, this.#traces] = [comparison, traces];
    this.#ran = traces.map((trace): Ran => {
      const chains = trace?.lines.chainsOn(comparison.step) ?? [];
      const lines = chains.flatMap((chain) => chain.lines);
      return {
        lines: new Set(lines.map(({ key }) => key)),
        functions: new Set(lines.map((line) => line.function)),
        chains: new Set(chains.map(chainKey)),
      };
    }) as Both<Ran>;
  }

  async blame(difference: WorldDifference): Promise<Blame> {
    const { expected, actual } = this.#culpritOf(difference) ?? {};
    const [first] = (actual ?? expected)?.chains ?? [];
    return {
      writtenAt: await this.#writerOf(1, actual),
      expectedWrittenAt: await this.#writerOf(0, expected),
      time: first?.time ?? Number.POSITIVE_INFINITY,
    };
  }

  #culpritOf(difference: WorldDifference): Culprit<LineWrite> | undefined {
    const [expected, actual] = SIDES.map((side) => this.#writesOf(side, difference));
    if (expected && actual) return findCulprit(expected.writes, actual.writes, [expected.before, actual.before]);
    // With nothing to hold them against, one of several writers cannot be told from the others.
    const keys = new Set(actual?.writes.map(({ key }) => key));
    return keys.size === 1 && !this.#traces[0] ? { actual: actual?.writes[0] } : undefined;
  }

  /** Nothing if they are not known. */
  #writesOf(side: Side, difference: WorldDifference): { before: string | undefined; writes: LineWrite[] } | undefined {
    const [comparison, trace, { root, path, depth, entities }] = [this.#comparison, this.#traces[side], difference];
    if (!trace) return undefined;
    if (entities[side] === undefined) return { before: undefined, writes: [] };
    // An entity or a component that only one side has is wrong by being there, whatever it holds.
    const isOfPresence = path.length === depth && difference.kind !== 'changed' && difference.kind !== 'reordered';
    const textOf = (bytes: string | undefined): string | undefined => {
      if (bytes === undefined || isOfPresence) return bytes && 'present';
      const value = valueAt(comparison.valueOf(side, root, bytes), path.slice(depth));
      return value === undefined ? undefined : formatJson(value);
    };
    const candidates = entitiesOf(comparison, difference, side).map((entity) => {
      const bytes = comparison.states[side].entities.get(entity)?.get(root.roots[side]);
      const found = writesOn(trace.writes.get(keyOfValue(entity, root.roots[side])), comparison.step, bytes);
      const before = textOf(found?.before);
      const all = (found?.writes ?? []).map((write) => ({ write, value: textOf(write.bytes) }));
      const writes = all
        .filter(({ value }, index) => value !== (index === 0 ? before : all[index - 1]?.value))
        .map(({ write, value }) => {
          const chains = trace.lines.chainsOf(write);
          return {
            value,
            chains,
            key: write.stack.length > 0 ? chainKey(chains[0] as Chain) : (chains[0]?.lines[0]?.key ?? ''),
          };
        });
      return found && { before, writes };
    });
    if (candidates.length === 1) return candidates[0];
    const isOnlyOurs = (chain: Chain): boolean => !this.#ran[other(side)].chains.has(chainKey(chain));
    const odd = candidates.filter((twin) => twin?.writes[0]?.chains.some(isOnlyOurs));
    const pool = odd.length > 0 ? odd : candidates;
    return new Set(pool.map((twin) => twin?.writes[0]?.key)).size === 1 ? pool[0] : undefined;
  }

  async #writerOf(side: Side, write: LineWrite | undefined): Promise<Writer | null> {
    const [all, theirs] = [write?.chains ?? [], this.#traces[other(side)] && this.#ran[other(side)]];
    const onlyOurs = all.filter((chain) => theirs && !theirs.chains.has(chainKey(chain)));
    const chains = onlyOurs.length > 0 ? onlyOurs : all;
    return writerOf(chains, theirs && chains.length === 1 ? lineWhereTheyPart(chains[0] as Chain, theirs) : undefined);
  }
}

/** A helper that many lines call says little. The line to name is the one that only this build ran, in a function that both did. */
function lineWhereTheyPart({ lines }: Chain, theirs: Ran): Line | undefined {
  const onlyOurs = lines.filter(({ key }) => !theirs.lines.has(key));
  return onlyOurs.find((line) => theirs.functions.has(line.function)) ?? onlyOurs.at(-1);
}

/** A list is taken whole, since its items move. */
function valueAt(value: Value | undefined, [segment, ...rest]: Path): Value | undefined {
  if (!segment || Array.isArray(value)) return value;
  const nameOf = (own: Segment): string => ('field' in own ? own.field : own.item);
  return valueAt(childrenOf(value).find(([own]) => nameOf(own) === nameOf(segment))?.[1], rest);
}
