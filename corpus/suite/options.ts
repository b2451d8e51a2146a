import { SrTapeError } from '../../base/error.ts';
import type { ReplayOptions } from '../../replayer/options.ts';
import { refuseInCi } from '../ci.ts';
import type { Shard } from './corpus.ts';

export interface SuiteOptions extends ReplayOptions {
  jobs?: number;
  shard?: Shard;
  junit?: string;
  markdown?: string;
  /** A folder for the suite's page, and one for each failure. */
  html?: string;
  update?: boolean;
  /** With `update`: only tapes whose every change is under one of these paths. */
  accept?: string[];
  /** With `update`: also tapes in which some inputs have lost their effect. */
  acceptDeadInputs?: boolean;
  /** The lcov file. */
  coverage?: string;
  failUntested?: boolean;
  /** The branch that this one is for, or true for the usual one. */
  pullRequest?: string | true;
  /** With `pullRequest`: the time of its hunt in ms, the folder for findings, and the one for scripts that run untested lines. */
  hunt?: number | false;
  out?: string;
  keep?: string;
}

export function checkFlags(options: SuiteOptions): void {
  const { update, pullRequest, failUntested, shard } = options;
  const refuse = (names: Record<string, unknown>, problem: string): void => {
    const [name] = Object.entries(names).find(([, value]) => value !== undefined) ?? [];
    if (name) throw new SrTapeError('bad-flag', `${name} ${problem}`);
  };
  if (!update)
    refuse({ '--accept': options.accept, '--accept-dead-inputs': options.acceptDeadInputs }, 'goes with --update.');
  if (!pullRequest)
    refuse({ '--hunt': options.hunt, '--out': options.out, '--keep': options.keep }, 'goes with --pull-request.');
  if (shard && shard.count > 1)
    refuse(
      { '--pull-request': pullRequest, '--fail-untested': failUntested },
      'needs all the tapes, so it does not go with --shard.',
    );
  if (options.network)
    refuse(
      { '--update': update, '--pull-request': pullRequest, '--coverage': options.coverage },
      'does not go with --network.',
    );
  if (update) refuseInCi('suite --update');
}
