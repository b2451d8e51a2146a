// The commands that a verdict's report ends with.
import { basename } from 'node:path';
import { matchAddress } from '../../base/address.ts';
import type { Project } from '../../config/project.ts';
import type { RuleSpec } from '../../differ/rules.ts';
import { type ReplayOptions, sameFlags } from '../../replayer/options.ts';
import type { DiffResult, ReplayResult } from '../result.ts';

const SHRUNK_NAME = 'small.jsonl';

export function commandsAfter(result: ReplayResult, tape: string, flags: ReplayOptions, project: Project): string[] {
  // The run may have taken the tape's name.
  const source = flags.name === tape && flags.good === undefined ? result.expected : tape;
  return [whyCommand, nextCommands].flatMap((suggest) => suggest(result, source, flags, project));
}

/** The command that lets a client play on after `step`. Nothing before the first, or for a server that is running already. */
export function resumeCommand(
  tape: string,
  step: number,
  { against, serverArgs, saves, entropy, pace = 'auto' }: ReplayOptions,
  command: Project['command'],
): string[] {
  if (step < 0 || matchAddress(against)) return [];
  const start = [...sameFlags({ serverArgs, saves, entropy }), ...(pace === 'auto' ? [] : ['--pace', pace])];
  return [command('record', '--resume', tape, '--until', String(step), '--server', against, ...start)];
}

export function commandsAfterDiff(result: DiffResult, rules: RuleSpec, { command }: Project): string[] {
  const { expected, actual, firstDivergence } = result;
  if (!firstDivergence) return [];
  return /\.json$/i.test(expected)
    ? [command('show', actual, '--step', String(firstDivergence.step))]
    : [command('view', expected, actual, ...sameFlags(rules))];
}

function whyCommand(result: ReplayResult, tape: string, flags: ReplayOptions, { command }: Project): string[] {
  const { verdict, reasonCode } = result;
  if (verdict === 'identical' || verdict === 'recorded') return [];
  if (verdict === 'inconclusive' && reasonCode !== 'recorded-binary') return [];
  return [
    command('why', tape, '--against', flags.against, ...givenFlags(flags), ...sameFlags({ ...flags, world: false })),
  ];
}

function givenFlags(flags: ReplayOptions): string[] {
  return (['good', 'until', 'pace'] as const).flatMap((name) =>
    flags[name] === undefined || flags[name] === 'auto' ? [] : [`--${name}`, String(flags[name])],
  );
}

function nextCommands(result: ReplayResult, tape: string, flags: ReplayOptions, { command }: Project): string[] {
  const { verdict, run, otherRun, firstDivergence } = result;
  const shrinkWith = (good: string | undefined): string => {
    const builds = ['--against', flags.against, ...(good === undefined ? [] : ['--good', good])];
    return command('shrink', tape, ...builds, '--out', SHRUNK_NAME, ...sameFlags(flags));
  };
  // With --good, shrinking would follow a divergence in place of the crash.
  const shrink = basename(tape) === SHRUNK_NAME ? [] : [shrinkWith(verdict === 'diverged' ? flags.good : undefined)];
  const rules = sameFlags({ ...flags, serverArgs: undefined, entropy: undefined, saves: undefined, world: false });
  // Where the randomness was not ours to serve, only more runs can show it again.
  const again = result.entropy === null ? ['--runs', String(Math.max(result.runs, 5))] : [];
  const sameRun = sameFlags({ ...flags, entropy: result.entropy ?? undefined });
  const isFlaky =
    verdict === 'nondeterministic' || (verdict === 'crashed' && result.failedRuns < result.runs && !flags.good);
  const repeat = isFlaky
    ? [command('replay', tape, '--against', flags.against, ...givenFlags(flags), ...again, ...sameRun)]
    : [];
  if (run === null || verdict === 'identical') return repeat;
  // Play can go on from a wrong snapshot, and from the last one before a crash.
  const lastStep = result.failure ? result.failure.step - 1 : ((firstDivergence ?? result.worldDivergence)?.step ?? -1);
  const entropy = isFlaky ? (result.entropy ?? undefined) : flags.entropy;
  const resume = resumeCommand(tape, Math.min(lastStep, result.steps - 1), { ...flags, entropy }, command);
  if (verdict === 'recorded') return [command('show', run, '--step', String(result.steps - 1))];
  if (verdict === 'crashed' || verdict === 'stalled')
    return [command('show', run, '--log'), ...shrink, ...resume, ...repeat];
  if (verdict === 'nondeterministic' && otherRun)
    return [command('view', otherRun, run, ...rules), ...resume, ...repeat];
  if (!firstDivergence && !result.worldDivergence) return [];
  const show = command('view', otherRun ?? result.expected, run, ...rules);
  if (verdict !== 'diverged') return [show];
  if (flags.good !== undefined) return [show, ...resume, ...shrink];
  // The Gauntlet has no history to search, but a sound build to compare with.
  if (flags.against.startsWith('gauntlet:')) return [show, ...resume, shrinkWith('gauntlet')];
  return [
    show,
    ...resume,
    command('bisect', tape, '--good', 'GOOD_REV', '--bad', 'HEAD', ...sameFlags({ ...flags, saves: undefined })),
  ];
}
