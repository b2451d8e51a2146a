import { plural } from '../../base/units.ts';
import { clip, describeMoment, fold, nextLines, type TextStyle, table } from '../../base/wording.ts';
import type { Site } from '../../builds/sites.ts';
import { placeOf } from '../../builds/sites.ts';
import type { Project } from '../../config/project.ts';
import { formatChanges } from '../../differ/report.ts';
import { sameFlags } from '../../replayer/options.ts';
import { formatHidden } from '../../verdict/report/hidden.ts';
import type { Profile } from '../../wire/profile.ts';
import { formatCoverage, formatWorldDivergence } from '../../world/report.ts';
import { formatStepInputs } from '../shrink/report.ts';
import type { Experiment, WhyOptions, WhyResult } from './result.ts';

const ON_ONE_SCREEN = { sites: 3, experiments: 6, inputs: 6, changes: 1, width: 116 };

export function formatWhy(result: WhyResult, profile: Profile, next: string[], style: TextStyle): string {
  const { cause, summary, sites, mend, otherCauses, firstDivergence, crash } = result;
  const colour = cause === 'none' ? 'green' : cause === 'unknown' ? 'yellow' : 'red';
  const quoted = (all: Site[]): string[] => [
    ...(style.showsAll ? all : all.slice(0, ON_ONE_SCREEN.sites)).flatMap((site) => quote(site, style)),
    ...fold([], 0, style, style.showsAll ? 0 : Math.max(0, all.length - ON_ONE_SCREEN.sites)),
  ];
  const inputs = formatStepInputs(crash?.inputs ?? [], profile);
  const enough = inputs.length > 0 ? '. These inputs are enough:' : ', with no input at all.';
  const remainder = result.isInterrupted
    ? 'It was interrupted, so more may remain.'
    : 'More remains that this does not explain. Mend it, and ask again.';
  const changes = firstDivergence ? formatChanges(firstDivergence, style) : [];
  const lines = [
    `${style.paint?.(colour, cause) ?? cause}: ${summary.replace(/\.$/, '')}.`,
    ...quoted(sites),
    ...(crash ? [`It crashes on step ${crash.step}${crash.inputs ? enough : '.'}`] : []),
    ...fold(inputs, ON_ONE_SCREEN.inputs, style),
    ...formatWorldDivergence(result.worldDivergence, style),
    ...formatHidden(result.hiddenDivergence, style),
    ...(firstDivergence ? [`First visible at ${describeMoment(firstDivergence.step, firstDivergence.tick)}`] : []),
    ...(style.showsAll
      ? changes
      : changes.slice(0, ON_ONE_SCREEN.changes).map((line) => clip(line, ON_ONE_SCREEN.width))),
    ...otherCauses.flatMap((other) => [`Also ${other.cause}: ${other.summary}.`, ...quoted(other.sites)]),
    ...(result.moreRemain ? [remainder] : []),
    ...experimentLines(result.experiments, style),
    ...(cause === 'none' ? formatCoverage(result.world, style) : []),
    ...(mend ? [`Mend: ${mend}`] : []),
    ...result.missing.map((line) => `Note: ${line}`),
    ...nextLines(next),
  ];
  return `${lines.join('\n')}\n`;
}

function quote(site: Site, style: TextStyle, lead = ''): string[] {
  const fit = (line: string): string => (style.showsAll ? line : clip(line, ON_ONE_SCREEN.width));
  return [
    `  ${lead}${placeOf(site)}`,
    ...(site.source ? [fit(`    | ${site.source}`)] : []),
    ...(site.calledFrom ? quote(site.calledFrom, style, 'called from ') : []),
  ];
}

function experimentLines(experiments: Experiment[], style: TextStyle): string[] {
  // The steps of a search say less than its ends.
  const telling = style.showsAll ? experiments : experiments.filter(({ isSearch }) => !isSearch);
  const rows = telling.map(({ what, runs, differed, step, isSearch }) => [
    clip(what, 64),
    differed > 0
      ? `${differed} of ${plural(runs, 'run')} ${differed === 1 ? 'differs' : 'differ'}, from step ${step}`
      : `${plural(runs, 'run')}${isSearch ? '' : ', no difference'}`,
  ]);
  return rows.length === 0 ? [] : ['Experiments:', ...fold(table(rows, '  '), ON_ONE_SCREEN.experiments, style)];
}

export function commandsAfterWhy(result: WhyResult, tape: string, flags: WhyOptions, { command }: Project): string[] {
  const { cause, commit, crash, hiddenDivergence, firstDivergence, entropy } = result;
  if (cause === 'none') return [];
  if (commit) return [`git show ${commit.slice(0, 10)}`];
  const step =
    (crash ? undefined : (result.worldDivergence ?? hiddenDivergence)?.step) ?? result.step ?? firstDivergence?.step;
  const showsFault = result.verdict !== 'identical' && result.verdict !== 'recorded';
  const start = sameFlags({ serverArgs: flags.serverArgs, entropy: showsFault ? (entropy ?? undefined) : undefined });
  const stop = step === undefined ? [] : ['--step', String(step)];
  if (result.canDebug) return [command('debug', tape, '--against', flags.against, ...stop, ...start)];
  const good = flags.good === undefined ? [] : ['--good', flags.good];
  return [command('replay', tape, '--against', flags.against, ...good, '--all', ...sameFlags(flags))];
}
