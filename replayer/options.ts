import type { StartOptions } from '../builds/resolver.ts';
import type { RuleSpec } from '../differ/rules.ts';
import type { NETWORKS } from './network.ts';

export const PACES = ['auto', 'step', 'realtime'] as const;
export type Pace = Exclude<(typeof PACES)[number], 'auto'>;

/** The flags of a command that runs a build, in camel case. They reach each run as they are. */
export interface RunOptions extends StartOptions, RuleSpec {
  /** The build to replay against. */
  against?: string;
  /** A build to compare with, in place of the recording. */
  good?: string;
  /** `auto` steps the server where it can, and otherwise runs in real time. */
  pace?: (typeof PACES)[number];
  /** How much longer than in the recording a snapshot may take before the verdict is `stalled`, in ms. */
  stallTimeout?: number;
  /** Decides every run's randomness, addresses and order of threads. By default each run draws its own. */
  entropy?: string;
  /** Delivers each input in pieces, or has the server find its socket full. */
  network?: (typeof NETWORKS)[number];
  /** A tape whose saves the runs start from, as for JSONL that was made from it. */
  saves?: string;
  /** The last step, or the note of a mark. */
  until?: string | number;
  /** How many runs must agree. */
  runs?: number;
  /** Stops at the first divergence. */
  first?: boolean;
  /** Also checks the run's snapshots against the invariants. */
  invariants?: boolean;
  /** Also compares every component and resource, in a traced build. */
  world?: boolean;
  /** Notes which lines each run reaches, in a traced build. */
  seesLines?: boolean;
  /** Keeps the run under this name, even if it is identical. */
  name?: string;
  /** Also writes the viewer, for the steps around the divergence, to this file. */
  html?: string;
}

export type ReplayOptions = RunOptions & { against: string };

/** The flags that would give a suggested command the same rules and the same start. */
export function sameFlags(
  flags: RuleSpec & Pick<RunOptions, 'serverArgs' | 'entropy' | 'saves' | 'world' | 'network'>,
): string[] {
  const each = (name: 'ignore' | 'unordered' | 'tolerance'): string[] =>
    (flags[name] ?? []).flatMap((value) => [`--${name}`, value]);
  return [
    ...(flags.world ? ['--world'] : []),
    ...each('ignore'),
    ...each('unordered'),
    ...each('tolerance'),
    ...(flags.ignoreAdded ? ['--ignore-added'] : []),
    ...(flags.bytes ? ['--bytes'] : []),
    ...(flags.serverArgs === undefined ? [] : ['--server-args', flags.serverArgs]),
    ...(flags.saves === undefined ? [] : ['--saves', flags.saves]),
    ...(flags.network === undefined ? [] : ['--network', flags.network]),
    ...(flags.entropy === undefined ? [] : ['--entropy', flags.entropy]),
  ];
}
