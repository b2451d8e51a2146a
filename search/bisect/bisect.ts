import { SrTapeError } from '../../base/error.ts';
import { type Binary, isSameProgram } from '../../builds/binary.ts';
import { BuildResolver } from '../../builds/resolver.ts';
import { buildRevision } from '../../builds/revision/build.ts';
import { criteriaOf, type Project } from '../../config/project.ts';
import type { Divergence } from '../../differ/runs.ts';
import type { Fault } from '../../replayer/fault.ts';
import type { RunOptions } from '../../replayer/options.ts';
import { Runner } from '../../replayer/runner.ts';
import { openSource } from '../../replayer/source.ts';
import { stepsUntil } from '../../store/steps.ts';
import { decide } from '../../verdict/decide.ts';
import type { ReplayResult } from '../../verdict/result.ts';
import type { WorldDivergence } from '../../world/result.ts';
import { isSameFault } from '../fault.ts';
import { type CommitState, History, shortHash } from './history.ts';
import { rateOf } from './odds.ts';
import { CommitSearch, type SearchEnd } from './search.ts';
import { isHit } from './target.ts';
import { Tester, type TesterSetup } from './tester.ts';

/** `good` and `bad` are revisions, and `against` is the server's path in a checkout. */
export interface BisectOptions extends RunOptions {
  good: string;
  bad: string;
  build?: string;
}

export interface TestedCommit {
  commit: string;
  subject: string;
  outcome: CommitState;
  detail: string;
  runs: number;
  binary: Binary | null;
}

export interface BisectResult {
  /** The first bad commit's full hash. Null where it cannot be named, and then `reason` says why. */
  commit: string | null;
  firstDivergence: Divergence | null;
  worldDivergence: WorldDivergence | null;
  reason: string | null;
  /** The commits that could be the first bad one, oldest first. */
  candidates: string[];
  /** The chance that it is among them. */
  confidence: number | null;
  /** What the search was after, and in which share of a bad commit's runs it shows. */
  fault: { description: string; step: number; rate: number } | null;
  /** Other failures on the way, which were stepped round. */
  otherFaults: { description: string; step: number; commits: string[] }[];
  /** In all. */
  runs: number;
  /** The fewest that a good commit had to pass. */
  runsPerCommit: number;
  tested: TestedCommit[];
  notes: string[];
  /** The replay at the first bad commit, or at the one that stopped the search. */
  replay: ReplayResult | null;
}

/** Finds the first commit on which a tape stops replaying. The user's checkout and bisect state are never touched. */
export async function bisectTape(project: Project, reference: string, options: BisectOptions): Promise<BisectResult> {
  criteriaOf(project, options);
  await using source = await openSource(project, reference);
  const { tape } = source;
  if (!tape) {
    const advice = `Make a tape of it first: sr-tape replay ${reference} --against ${options.good} --name good`;
    throw new SrTapeError('no-snapshots', `${reference} has no snapshots to compare with. ${advice}`);
  }
  const script = source.script.cutTo(await stepsUntil(options.until, tape));
  await using resolver = new BuildResolver(project, options);
  const recipe = resolver.recipe({ build: options.build, server: options.against });
  const setup = { worktree: await resolver.openWorktree(), recipe, tape, script };
  if (!options.world) return await bisect(project, setup, options);
  // The good end stays built beside the search, so that its world and its lines can be held against any commit's.
  const { good } = await History.read(setup.worktree.repository, options);
  const build = await buildRevision(await resolver.openWorktree(), good, options.good, recipe, project.reporter.signal);
  await using runner = new Runner(build, project, { ...options, runs: undefined }, tape);
  const decision = await decide({ runner, script, tape });
  // Otherwise the search itself says what is wrong with the good end.
  const run = decision.verdict === 'identical' ? decision.run : undefined;
  return await bisect(
    project,
    run ? { ...setup, tape: run.tape, script: decision.script, madeTape: { runner, run } } : setup,
    options,
  );
}

export async function bisect(project: Project, setup: TesterSetup, options: BisectOptions): Promise<BisectResult> {
  const [{ worktree, script }, tester] = [setup, new Tester(project, setup, options)];
  const searchUpTo = async (bad: string): Promise<{ search: CommitSearch; result: BisectResult }> => {
    const history = await History.read(worktree.repository, { good: options.good, bad });
    const onJudged = (commit: string): void => {
      const { outcome, subject, detail } = describeCommit(search, commit);
      project.reporter.warn(`${shortHash(commit)} ${outcome.padEnd(7)} ${subject} (${detail.split('\n')[0]})`);
    };
    const search = new CommitSearch({ history, tester, steps: script.steps, runs: options.runs ?? 1, onJudged });
    return { search, result: describe(search, await search.run()) };
  };
  const first = await searchUpTo(options.bad);
  const sighting = first.search.rareSighting;
  if (sighting === undefined) return first.result;
  project.reporter.warn(`${shortHash(sighting)} shows the fault now and then, so the search starts again from there.`);
  const second = await searchUpTo(sighting);
  const [meant, found] = [first.search.target?.fault, second.search.target?.fault];
  const beganEarlier = second.result.candidates.length > 0 && meant && found && isSameFault(meant, found, 'subject');
  const { result } = beganEarlier ? second : first;
  const notes = beganEarlier
    ? [`The fault became commoner later, by ${first.result.candidates.at(-1)?.slice(0, 10)}.`]
    : [];
  return { ...result, runs: first.result.runs + second.result.runs, notes: [...result.notes, ...notes] };
}

function describeCommit(search: CommitSearch, commit: string): TestedCommit {
  const { subject = '', runs = 0, binary = null } = search.visits.get(commit) ?? {};
  const outcome = search.outcomes.get(commit) ?? 'skipped';
  return { commit, subject, outcome, detail: search.detailOf(commit), runs, binary };
}

function describe(search: CommitSearch, { shown, reason, candidates, confidence }: SearchEnd): BisectResult {
  const tested = [...search.visits.keys()].map((commit) => describeCommit(search, commit));
  const goodRuns = tested.flatMap(({ outcome, runs }) => (outcome === 'good' ? [runs] : []));
  const meant = search.target?.fault;
  const replay = replayAt(search, shown);
  return {
    commit: reason === null ? shown : null,
    firstDivergence: replay?.firstDivergence ?? null,
    worldDivergence: replay?.worldDivergence ?? null,
    reason,
    candidates,
    confidence,
    fault: meant ? { description: meant.description, step: meant.step, rate: rateOf(search.total('bad')) } : null,
    otherFaults: otherFaultsOf(search),
    runs: tested.reduce((sum, { runs }) => sum + runs, 0),
    runsPerCommit: goodRuns.length > 0 ? Math.min(...goodRuns) : 1,
    tested,
    notes: notesOn(search, tested, shown),
    replay,
  };
}

/** A report has one run behind it, and the search has seen whether that comes every time. */
function replayAt(search: CommitSearch, commit: string): ReplayResult | null {
  const [{ target }, { reports, runs = 0 } = {}] = [search, search.visits.get(commit)];
  const all = [...(reports ?? [])];
  const [, ofHit] = all.find(([trial]) => target && isHit(target, trial)) ?? [];
  // Only so many reports are kept, and another fault's must not stand for this one.
  if (!ofHit && search.count(commit).hits > 0) return null;
  if (!ofHit) return (all.find(([{ fault }]) => fault) ?? all[0])?.[1] ?? null;
  const [own, isSteady] = [search.count(commit), search.total('bad').passes === 0 && target?.likeness === 'value'];
  if (ofHit.failedRuns > 0) return { ...ofHit, runs, failedRuns: own.hits, confirmed: own.hits > 1 };
  const verdict = isSteady && own.passes === 0 ? 'diverged' : 'nondeterministic';
  return { ...ofHit, verdict: ofHit.verdict === 'diverged' ? verdict : ofHit.verdict, runs };
}

function otherFaultsOf({ visits, target }: CommitSearch): BisectResult['otherFaults'] {
  const found = new Map<Fault, Set<string>>();
  for (const [commit, { trials }] of visits) {
    for (const trial of trials) {
      const { fault } = trial;
      if (!fault || !target || isHit(target, trial)) continue;
      const known = [...found.keys()].find((other) => isSameFault(other, fault, 'subject')) ?? fault;
      found.set(known, (found.get(known) ?? new Set<string>()).add(commit));
    }
  }
  return [...found].map(([{ description, step }, commits]) => ({ description, step, commits: [...commits] }));
}

function notesOn(search: CommitSearch, tested: TestedCommit[], shown: string): string[] {
  const notes: string[] = [];
  const early = tested.find(({ commit, outcome }) => outcome === 'good' && search.count(commit).hits > 0);
  if (early) notes.push(`The same fault shows at ${shortHash(early.commit)} too, but far more rarely.`);
  const [badEnd, goodEnd] = tested;
  const lastGood = tested.findLast(({ outcome }) => outcome === 'good');
  const [older, newer] =
    shown === goodEnd?.commit ? [goodEnd, badEnd] : [lastGood, tested.find(({ commit }) => commit === shown)];
  if (older && newer && older !== newer && isSameProgram(older.binary ?? undefined, newer.binary ?? undefined))
    notes.push(
      `${shortHash(older.commit)} and ${shortHash(newer.commit)} ran one and the same binary, ${newer.binary?.path}.`,
    );
  return notes;
}
