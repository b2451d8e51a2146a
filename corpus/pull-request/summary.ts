// One answer for a pull request. The terminal, the Markdown and the suite's page all show these same sections.

import { shellLine, shellWord } from '../../base/shell.ts';
import { plural } from '../../base/units.ts';
import { clip, printable } from '../../base/wording.ts';
import type { Project } from '../../config/project.ts';
import { type ReplayOptions, sameFlags } from '../../replayer/options.ts';
import { isBranchFault } from '../../search/hunt/findings.ts';
import type { HuntResult } from '../../search/hunt/hunt.ts';
import { commandFor } from '../../search/hunt/report.ts';
import { JSONL_NAME } from '../../store/script.ts';
import { describeWriter } from '../../world/report.ts';
import { allUntested } from '../suite/coverage.ts';
import { describePlace, describeUnmeasured, describeUntested } from '../suite/coverage-report.ts';
import { passes, type SuiteEntry } from '../suite/entry.ts';
import { outcomeOf, type SuiteResult, summarise } from '../suite/report.ts';
import { describeChange, groupChanges, type SuiteChange } from '../suite/review.ts';
import type { Section, SummaryItem } from './sections.ts';

export interface SummaryContext extends Pick<Project, 'command'> {
  /** With the merge base as `good`, and `world` if that was compared. */
  flags: ReplayOptions;
  /** As the user gave them. */
  paths: string[];
  /** Why the world or the lines were not seen. */
  missing: { world?: string; seesLines?: string };
}

type Facts = Omit<SuiteResult, 'summary'>;

const isHidden = ({ path }: { path: string }): boolean => /^world\.(entities|resources)\b/.test(path);
const wasCompared = ({ verdict }: SuiteEntry): boolean => verdict === 'identical' || verdict === 'diverged';
const changesOf = ({ changes, intended }: SuiteEntry): SuiteEntry['changes'] => intended?.changes ?? changes;

export function summaryOf(suite: Facts, context: SummaryContext): Section[] {
  const changes = groupChanges(suite.tapes.map((entry) => ({ file: entry.file, changes: changesOf(entry) })));
  return [
    ...failures(suite, context),
    visible(
      changes.filter((change) => !isHidden(change)),
      suite,
      context,
    ),
    hidden(changes.filter(isHidden), suite, context),
    untested(suite, context),
    ...(suite.hunt ? [hunted(suite.hunt, context)] : []),
  ];
}

function commandOn(
  name: string,
  files: string[],
  { command, flags }: SummaryContext,
  world: boolean,
  ...more: string[]
): string {
  const good = flags.good === undefined ? [] : ['--good', flags.good];
  return command(name, ...files, '--against', flags.against, ...good, ...sameFlags({ ...flags, world }), ...more);
}

/** Those that no change accounts for. */
function failures({ tapes }: Facts, context: SummaryContext): Section[] {
  const failed = tapes.filter((entry) => !passes(entry) && (entry.changes.length === 0 || entry.problems.length > 0));
  const items = failed.map((entry) => ({
    text: `${printable(entry.file)}: ${outcomeOf(entry)}. ${printable(entry.problems[0] ?? summarise(entry))}`,
    command: commandOn(
      entry.verdict === 'identical' || entry.verdict === 'error' ? 'suite' : 'why',
      [entry.file],
      context,
      false,
    ),
  }));
  return failed.length === 0 ? [] : [{ title: 'Failures', text: `${plural(failed.length, 'tape')}.`, items }];
}

function itemOf(change: SuiteChange, { tapes }: Facts): SummaryItem {
  const isAccepted = tapes.every((entry) => !change.files.includes(entry.file) || passes(entry));
  return { text: `${describeChange(change)}${isAccepted ? ' (accepted: the tapes have it)' : ''}` };
}

/** JSONL has no snapshots to update. It passes on its own once the branch has changed its file. */
function acceptCommand(changes: SuiteChange[], { tapes }: Facts, context: SummaryContext): Pick<Section, 'next'> {
  const open = tapes.flatMap((entry) =>
    !passes(entry) && changes.some(({ files }) => files.includes(entry.file)) ? entry.file : [],
  );
  const scripts = open.filter((file) => JSONL_NAME.test(file));
  const commands = [
    ...scripts.map((file) => `echo >> ${shellWord(file)}`),
    ...(scripts.length > 0 ? [shellLine(['git', 'add', '--', ...scripts])] : []),
    ...(open.length > scripts.length
      ? [commandOn('suite', context.paths, context, !!context.flags.world, '--update')]
      : []),
  ];
  return open.length > 0 ? { next: { text: 'If that is meant', command: commands.join(' && ') } } : {};
}

function visible(changes: SuiteChange[], suite: Facts, context: SummaryContext): Section {
  const compared = suite.tapes.filter(wasCompared);
  const steps = compared.reduce((sum, { result }) => sum + (result?.steps ?? 0), 0);
  const none =
    compared.length === 0
      ? 'not known, since no tape could be compared.'
      : `none, in ${plural(compared.length, 'tape')} of ${plural(steps, 'step')} in all.`;
  const items = changes.map((change, index) => ({
    ...itemOf(change, suite),
    ...(index === 0 && { command: commandOn('why', change.files.slice(0, 1), context, false) }),
  }));
  const text = changes.length === 0 ? none : `${plural(changes.length, 'kind')}.`;
  return { title: 'Visible changes', text, items, ...acceptCommand(changes, suite, context) };
}

/** The world also differs wherever a snapshot does, so only what comes before any snapshot shows it is hidden for certain. */
function hidden(changes: SuiteChange[], suite: Facts, context: SummaryContext): Section {
  const [title, { tapes }] = ['Hidden changes', suite];
  const worlds = tapes.flatMap(
    (entry) => (wasCompared(entry) && entry.result?.world?.comparedWith !== 'itself' && entry.result?.world) || [],
  );
  if (changes.length === 0) {
    const why = context.missing.world ?? 'There was no world to compare with.';
    const types = plural(Math.max(...worlds.map((world) => world.types)), 'type');
    return {
      title,
      text: worlds.length === 0 ? `not known. ${why}` : `none. The world is the same, in ${types}.`,
      items: [],
    };
  }
  const comesFirst = ({ field }: SuiteChange): boolean =>
    tapes.some((entry) => {
      const own = changesOf(entry);
      return own.some(
        (one) => one.field === field && own.every((other) => isHidden(other) || other.firstStep > one.firstStep),
      );
    });
  const first = changes.filter(comesFirst);
  const items = [...first, ...changes.filter((change) => !first.includes(change))].map((change, index): SummaryItem => {
    const entry = tapes.find(({ file }) => file === change.files[0]);
    const divergence = entry?.intended?.worldDivergence ?? entry?.result?.worldDivergence;
    const { writtenAt, expectedWrittenAt } = divergence?.changes.find(({ path }) => path === change.example.path) ?? {};
    const [{ text }, writer] = [itemOf(change, suite), writtenAt ?? expectedWrittenAt];
    return {
      text: writer
        ? `${text}. ${writtenAt ? 'Written at' : 'Only the base writes it, at'} ${printable(describeWriter(writer))}`
        : text,
      source: writer?.source ?? undefined,
      ...(index === 0 && { command: commandOn('replay', change.files.slice(0, 1), context, true) }),
    };
  });
  const text =
    first.length > 0
      ? `${plural(changes.length, 'kind')}.`
      : `none before the visible ones. With or after those, the world differs in ${plural(changes.length, 'kind')}.`;
  const hasVisible = suite.changes.some((change) => !isHidden(change));
  return { title, text, items, ...(hasVisible ? {} : acceptCommand(changes, suite, context)) };
}

function untested(suite: Facts, context: SummaryContext): Section {
  const title = 'Untested';
  if (!suite.changed)
    return {
      title,
      text: `not known. ${context.missing.seesLines ?? 'There is no revision to compare with.'}`,
      items: [],
    };
  const items = allUntested(suite).map((place) => {
    const target = suite.hunt?.untested.find(({ file, line }) => file === place.file && line === place.line);
    const reach = target?.script
      ? `. The hunt ran it with ${printable(target.script)}`
      : target?.isReached
        ? '. The hunt ran it'
        : '';
    return { text: `${describePlace(place, suite)}${reach}`, source: place.source ?? undefined };
  });
  const isOpen =
    allUntested(suite).some(({ line }) => line !== null) && !suite.hunt?.untested.every(({ isReached }) => isReached);
  const folder = context.paths.find((path) => !suite.tapes.some(({ file }) => file === path)) ?? '.';
  const command = commandOn(
    'hunt',
    suite.tapes.slice(0, 3).map(({ file }) => file),
    context,
    false,
    '--for',
    '10m',
    '--keep',
    folder,
  );
  const text = [describeUntested(suite), ...describeUnmeasured(suite, {})].join(' ');
  return { title, text, items, ...(isOpen && { next: { text: 'To hunt for longer', command } }) };
}

function hunted(hunt: HuntResult, { flags, command }: SummaryContext): Section {
  const { findings, unconfirmed, steps, goodFailure } = hunt;
  const items = [
    ...findings.filter(isBranchFault),
    ...findings.filter((one) => !isBranchFault(one)),
    ...unconfirmed,
  ].map((finding) => {
    const { kind, step, description, inputs, isMinimal, isAlsoInGood } = finding;
    const what = unconfirmed.includes(finding)
      ? `${kind} once, and not confirmed,`
      : kind === 'diverged'
        ? 'differs from the base'
        : kind;
    const size = `${plural(inputs, 'input')}${isMinimal ? '' : ', not shrunk to the end'}`;
    return {
      text: `${what} at step ${step} (${size}): ${clip(printable(description), 200)}${isAlsoInGood ? '. The base has this fault too' : ''}`,
      command: commandFor(finding, flags, command),
    };
  });
  const uncompared = goodFailure ? ` Some play was not compared, since on the base ${printable(goodFailure)}.` : '';
  return {
    title: 'Hunt',
    text: `${findings.length === 0 ? 'no findings' : plural(findings.length, 'finding')} in ${plural(steps, 'step')}.${uncompared}`,
    items,
  };
}
