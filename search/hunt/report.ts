import { plural } from '../../base/units.ts';
import { clip, fold, printable } from '../../base/wording.ts';
import type { Project } from '../../config/project.ts';
import { type ReplayOptions, sameFlags } from '../../replayer/options.ts';
import { resumeCommand } from '../../verdict/report/next.ts';
import { RUNS } from '../../verdict/sample.ts';
import type { Finding } from './findings.ts';
import type { HuntResult } from './hunt.ts';
import type { Reached } from './reach.ts';
import type { Target } from './targets.ts';

const LINE_WIDTH = 116;
const TARGETS_SHOWN = 10;

export function formatHunt(result: HuntResult, commands: (finding: Finding) => string[]): string {
  const { findings, unconfirmed } = result;
  const describe = (finding: Finding): string[] => {
    const { kind, step, description, file, inputs, isMinimal, isAlsoInGood } = finding;
    return [
      `${kind} at step ${step}: ${clip(printable(description), 200)}`,
      `  ${file}, ${plural(inputs, 'input')}${isMinimal ? '' : ', not shrunk to the end'}${isAlsoInGood ? '. The --good build has this fault too' : ''}`,
      ...commands(finding).map((command) => `  ${command}`),
    ];
  };
  const lines = [
    headlineOf(result),
    ...findings.flatMap(describe),
    ...(unconfirmed.length > 0 ? ['Seen, and not confirmed:', ...unconfirmed.flatMap(describe)] : []),
  ];
  return `${lines.join('\n')}\n${formatReach(result)}`;
}

/** The one that shows a finding again. */
export function commandFor(
  { kind, network, file, serverArgs, entropy, saves }: Finding,
  flags: ReplayOptions,
  command: Project['command'],
): string {
  const flagsForKind = {
    invariant: ['--invariants'],
    diverged: ['--good', flags.good ?? ''],
    nondeterministic: ['--runs', String(RUNS.self)],
    crashed: [],
    stalled: [],
    network: [],
  };
  const same = sameFlags({
    ...flags,
    network,
    serverArgs: serverArgs ?? flags.serverArgs,
    saves: saves ?? undefined,
    entropy: entropy ?? flags.entropy,
  });
  const timing = [
    ...((flags.pace ?? 'auto') === 'auto' ? [] : ['--pace', String(flags.pace)]),
    ...(flags.stallTimeout ? ['--stall-timeout', `${flags.stallTimeout}ms`] : []),
    ...(flags.startTimeout ? ['--start-timeout', `${flags.startTimeout}ms`] : []),
  ];
  return command('replay', file, '--against', flags.against, ...flagsForKind[kind], ...same, ...timing);
}

/** That one, and the one that lets a client play on from the finding, or from just before its crash. */
export function commandsFor(finding: Finding, flags: ReplayOptions, command: Project['command']): string[] {
  const { kind, file, step, serverArgs, entropy, saves } = finding;
  if (kind === 'network') return [commandFor(finding, flags, command)];
  const start = {
    ...flags,
    serverArgs: serverArgs ?? flags.serverArgs,
    saves: saves ?? undefined,
    entropy: entropy ?? flags.entropy,
  };
  const last = kind === 'crashed' || kind === 'stalled' ? step - 1 : step;
  return [commandFor(finding, flags, command), ...resumeCommand(file, last, start, command)];
}

export function headlineOf({ findings, steps, seed, jobs, interrupted }: HuntResult): string {
  const outcome = findings.length === 0 ? 'no findings' : plural(findings.length, 'finding');
  return `${outcome} in ${plural(steps, 'step')}${interrupted ? ', until it was interrupted' : ''} (--seed ${seed} --jobs ${jobs})`;
}

export function formatReach({ states, reached, beyondTapes, follows, untested, kept, notes }: HuntResult): string {
  const followed = [follows.coverage && 'coverage', follows.world && 'the world'].filter(Boolean).join(' and ');
  const lines = [
    ...formatTargets(untested),
    `Reached ${plural(states, 'state')} on ${plural(reached.tiles, 'tile')}${followed && `, following ${followed}`}:`,
    ...formatReached(reached),
    ...(beyondTapes
      ? [
          `The tapes never reached ${plural(beyondTapes.tiles, 'tile')} of those${formatReached(beyondTapes).length > 0 ? ', nor these:' : '.'}`,
          ...formatReached(beyondTapes),
        ]
      : []),
    ...(kept.length > 0 ? [`Kept ${kept.join(', ')}`] : []),
    ...notes.map((note) => `Note: ${note}`),
  ];
  return `${lines.join('\n')}\n`;
}

/** Those that it did not run come first. */
function formatTargets(targets: Target[]): string[] {
  const [reached, open] = [true, false].map((wanted) => targets.filter(({ isReached }) => isReached === wanted)) as [
    Target[],
    Target[],
  ];
  const lines = [...open, ...reached].map(({ file, line, isReached, script }) =>
    printable(`  ${file}:${line}: ${script ? `run by ${script}` : isReached ? 'run' : 'not run'}`),
  );
  const headline = `It ran ${reached.length} of ${plural(targets.length, 'changed line')} that no tape runs:`;
  return targets.length === 0 ? [] : [headline, ...fold(lines, TARGETS_SHOWN, { flagForAll: '--json' })];
}

function formatReached({ tiles: _tiles, ...lists }: Reached): string[] {
  return Object.entries(lists)
    .filter(([, names]) => names.length > 0)
    .map(([kind, names]) => clip(`  ${kind} (${names.length}): ${printable(names.join(', '))}`, LINE_WIDTH));
}
