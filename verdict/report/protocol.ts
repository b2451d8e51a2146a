// What a report says about protocol versions: rules that seem wrong, and the migration that is missing.
import { closestName } from '../../base/suggest.ts';
import { chainOf, rulesBehind } from '../../differ/migrations.ts';
import { formatPath } from '../../differ/path.ts';
import type { RunComparison } from '../../differ/runs.ts';
import type { Criteria } from '../../differ/snapshot.ts';
import { surveyChanges } from '../../differ/survey/survey.ts';
import type { Script } from '../../store/script.ts';
import type { Tape } from '../../store/tape.ts';
import { variantOf } from '../../wire/access.ts';
import { actionsIn, migrateBatch } from '../../wire/migrations/inputs.ts';
import { type ActionRule, type Fields, type Migration, namesBefore, type Rule } from '../../wire/migrations/rules.ts';
import type { Profile } from '../../wire/profile.ts';
import { rejectionsIn, unknownVariantIn } from './rejections.ts';

/** Adds the action rules that no input matched to the comparison's, which knows only snapshots. */
export async function findUnmatchedActions(
  { result }: RunComparison,
  script: Script,
  run: Tape,
  profile: Profile,
): Promise<void> {
  const [from, to] = [script.source.version, run.summary.protocolVersion];
  if (from === undefined || to === null || from === to || profile.migrations.length === 0) return;
  const unmatched = new Set<Rule>(
    chainOf(profile.migrations, { from, to }).flatMap(({ actions }) =>
      actions.filter((rule) => rule.to !== rule.variant),
    ),
  );
  for await (const { inputs } of script.plans()) {
    if (unmatched.size === 0) break;
    for (const { payload } of inputs) migrateBatch(payload, { from, to }, profile, (rule) => unmatched.delete(rule));
  }
  result.migration ??= { from, to, unmatched: [] };
  result.migration.unmatched.push(...Array.from(unmatched, ({ label }) => label));
}

/** Going back, a rule that merged one action into another looks like a rename, and changes inputs that were sound. */
export async function notesOnReversedActions(
  { result }: RunComparison,
  script: Script,
  runs: Tape[],
  profile: Profile,
): Promise<string[]> {
  const [from, to] = [
    script.source.version,
    Math.min(...runs.map(({ summary }) => summary.protocolVersion ?? Number.NaN)),
  ];
  const later = chainOf(profile.migrations, { from: from ?? Number.POSITIVE_INFINITY, to }).flatMap(
    ({ actions }) => actions,
  );
  if (!result.firstDivergence || later.length === 0 || (from !== undefined && from <= to)) return [];
  const notes = new Set<string>();
  const onMatch = (rule: ActionRule): void => {
    if (later.includes(rule) && rule.member === undefined && typeof rule.to === 'string')
      notes.add(
        `${rule.label} was applied backwards. If version ${to} has ${rule.to} too, add "${rule.to}: ${rule.to}" beside it.`,
      );
  };
  for await (const { inputs } of script.cutTo(result.firstDivergence.step).plans())
    for (const { payload } of inputs) migrateBatch(payload, { from, to }, profile, onMatch);
  return [...notes];
}

export const noteOnSuspect = (rule: string): string => `${rule} bears on the first difference. Check that rule.`;

/** It also gives the comparison its `suspects`. */
export function notesOnRules({ result, firstDifferences }: RunComparison, { migrations }: Profile): string[] {
  const { migration, firstDivergence } = result;
  if (!migration) return [];
  const chain = chainOf(migrations, migration);
  const suspects = rulesBehind(chain, firstDifferences).map(({ label }) => label);
  // No tape has every value or action. Where one rule of a list matched and nothing differs, the list is sound.
  const lists = firstDivergence
    ? []
    : chain.flatMap(({ values, actions }) => [
        actions,
        ...values.map(({ path }) => values.filter((other) => other.path === path)),
      ]);
  const sound = lists
    .map((rules) => rules.map(({ label }) => label))
    .filter((labels) => labels.some((label) => !migration.unmatched.includes(label)));
  const unmatched = migration.unmatched.filter((label) => !sound.flat().includes(label));
  migration.suspects = suspects.filter((label) => !unmatched.includes(label));
  return [...migration.suspects.map(noteOnSuspect), ...unmatched.map((label) => `${label} matched nothing.`)];
}

/** Enough to meet most of a tape's values, and quick on a long one. */
const STEPS_SURVEYED = 1200;

export interface Bridge {
  message: string;
  /** YAML for the config. */
  migration: string;
}

/** The migration that would bridge a divergence, if that looks like a change of protocol. */
export async function suggestMigration(
  comparison: RunComparison,
  runs: [Tape, Tape],
  criteria: Criteria,
): Promise<Bridge | undefined> {
  const { profile } = criteria;
  const from = comparison.result.firstDivergence?.step;
  const [older, newer] = runs.toSorted(
    (left, right) => (left.summary.protocolVersion ?? 0) - (right.summary.protocolVersion ?? 0),
  ) as [Tape, Tape];
  const [before, after] = [older.summary.protocolVersion, newer.summary.protocolVersion];
  if (from === undefined || before === null || after === null) return undefined;
  const actions = await guessActions(newer, profile);
  if (before === after && comparison.protocolPaths().length === 0 && actions.length === 0) return undefined;
  const { migration } = await surveyChanges(older, newer, { criteria, from, to: from + STEPS_SURVEYED });
  const to = before === after ? after + 1 : after;
  const own = profile.migrations.find((known) => known.to === to && before !== after);
  const rules = [
    ...formatRules(migration, own),
    ...(actions.length > 0 ? ['actions:', ...actions.map((line) => `  ${line}`)] : []),
  ];
  if (rules.length === 0 && (own || before === after)) return undefined;
  const head = own ? [] : [...(profile.migrations.length === 0 ? ['migrations:'] : []), `  - to: ${to}`];
  const how = own ? `add these to the migration with "to: ${to}"` : 'paste it into sr-tape.yaml';
  const message =
    before === after
      ? `The protocol seems to have changed, but both sides say version ${after}. Raise the build's to ${to}, check this guess, and ${how}:`
      : `The protocol went from version ${before} to ${after}. Check this guess, and ${how}:`;
  return { message, migration: `${[...head, ...rules.map((line) => `    ${line}`)].join('\n')}\n` };
}

function formatRules({ rename, values, added, removed }: Migration, own: Migration | undefined): string[] {
  const quoted = (text: string): string =>
    /^(?!(true|false|null)$)[a-z_][\w.]*$/i.test(text) ? text : JSON.stringify(text);
  const pathText = (path: Fields): string => quoted(formatPath(path.map((field) => ({ field }))));
  const oldPath = (path: Fields): string => pathText(own ? namesBefore(own, path) : path);
  const paths = [...new Set(values.map(({ path }) => oldPath(path)))];
  const pairsAt = (text: string): string[] =>
    values.filter(({ path }) => oldPath(path) === text).map(({ from, to }) => `${quoted(from)}: ${quoted(String(to))}`);
  const line = (key: string, items: string[], [open, close] = ['{ ', ' }']): string[] =>
    items.length === 0 ? [] : [`${key}: ${open}${items.join(', ')}${close}`];
  return [
    ...line(
      'rename',
      rename.map(({ path, name }) => `${oldPath(path)}: ${quoted(name)}`),
    ),
    ...line(
      'values',
      paths.map((text) => `${text}: { ${pairsAt(text).join(', ')} }`),
    ),
    ...line(
      'added',
      added.map(({ path }) => pathText(path)),
      ['[', ']'],
    ),
    ...line(
      'removed',
      removed.map(({ path }) => oldPath(path)),
      ['[', ']'],
    ),
  ];
}

/** A rule for each action that the run was sent and that its log does not list among the known ones. */
async function guessActions(run: Tape, profile: Profile): Promise<string[]> {
  const unknown = [...(await rejectionsIn(run)).values()].flatMap((line) => unknownVariantIn(line) ?? []);
  const hasPayload = new Map<string, boolean>();
  for await (const { kind, data } of unknown.length > 0 ? run.events() : []) {
    for (const span of kind === 'input' ? actionsIn(data, profile) : []) {
      const variant = variantOf(span.value());
      if (variant && /^\w+$/.test(variant.name)) hasPayload.set(variant.name, variant.payload !== undefined);
    }
  }
  const { known } = unknown.find(({ name }) => hasPayload.has(name)) ?? {};
  if (!known) return [];
  return [...hasPayload.keys()]
    .filter((name) => !known.includes(name))
    .map((name) => {
      const start = known
        .filter((other) => name.startsWith(other))
        .sort()
        .at(-1);
      if (start && !hasPayload.get(name)) return `${name}: { ${start}: ${name.slice(start.length)} }`;
      const close = closestName(
        name,
        known.filter((other) => !hasPayload.has(other)),
      );
      return close ? `${name}: ${close}` : `# ${name}: its new form`;
    });
}
