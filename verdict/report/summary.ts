// A result in the form that is stored with its run and shown on its page.
import { clip } from '../../base/wording.ts';
import type { RuleSpec } from '../../differ/rules.ts';
import { type Divergence, mergeRanges } from '../../differ/runs.ts';
import { describeBreach } from '../../invariants/checker.ts';
import type { Quote, StoredResult } from '../../store/result.ts';
import type { Profile } from '../../wire/profile.ts';
import type { Decision } from '../decide.ts';
import type { Subject } from '../experiment.ts';
import type { DiffResult, PageContent, ReplayResult } from '../result.ts';
import { formatVerdict } from './text.ts';

/** Text from the wire can be of any length, and a tape's annotations cannot. */
const LINE_LENGTH_MAX = 4000;

interface Context {
  profile: Profile;
  rules: RuleSpec;
  /** The commands that the report ends with. */
  next: string[];
  /** The source around the lines that the world's first changes name. */
  writers?: Quote[];
}

export const clipLines = (text: string): string => text.replace(/[^\n]+/g, (line) => clip(line, LINE_LENGTH_MAX));

export function pathToPlot(divergence: Divergence | null | undefined): string | undefined {
  return (divergence?.changes.find(({ kind }) => kind === 'changed') ?? divergence?.changes[0])?.path;
}

export function summaryOf(result: DiffResult | ReplayResult, context: Context): StoredResult {
  const { profile, rules, next } = context;
  const { verdict, steps, firstDivergence: first } = result;
  const replayed = 'pace' in result ? result : undefined;
  const [hidden, inWorld] = [replayed?.hiddenDivergence, replayed?.worldDivergence];
  return {
    verdict,
    text: clipLines(formatVerdict(result, profile)),
    next,
    expected: null,
    rules,
    steps,
    ranges: mergeRanges(result),
    firstDivergence: first && {
      step: first.step,
      changes: first.changes.length + first.omittedChanges,
      path: clipLines(pathToPlot(first) ?? ''),
    },
    hiddenDivergence: hidden ? { step: hidden.step, expected: hidden.expected, actual: hidden.actual } : null,
    worldDivergence: inWorld
      ? { step: inWorld.step, path: clipLines(pathToPlot(inWorld) ?? ''), quotes: context.writers ?? [] }
      : undefined,
    failedAt: replayed?.failure?.step ?? null,
    breaches: (replayed?.brokenInvariants ?? []).map((breach) => ({
      step: breach.step,
      text: clipLines(describeBreach(breach)),
    })),
    cause: null,
  };
}

export function pageContentOf({ reference, run }: Decision, { runner }: Subject, summary: StoredResult): PageContent {
  return { summary, expected: reference, actual: run?.tape, criteria: runner.criteria };
}
