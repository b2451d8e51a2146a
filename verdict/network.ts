// What a run under --network is held against.

import type { Build } from '../builds/build.ts';
import { newEntropy } from '../builds/entropy.ts';
import type { NETWORKS } from '../replayer/network.ts';
import type { RunOptions } from '../replayer/options.ts';
import type { Trial } from '../replayer/run.ts';
import type { Runner } from '../replayer/runner.ts';
import type { Script } from '../store/script.ts';
import type { Tape } from '../store/tape.ts';
import type { Subject } from './experiment.ts';
import { holdsIn, RUNS } from './sample.ts';

/** Split inputs that have no tape must give what whole ones give. */
export function goodBuildOf(
  { build, good, tape }: { build: Build; good?: Build; tape: Tape | undefined },
  { network }: RunOptions,
): Build | undefined {
  return network === 'full' ? undefined : (good ?? (network && !tape ? build : undefined));
}

/** A sound server may drop or queue snapshots on a full socket, so only its stream and its ending count. */
export function referenceOf(tape: Tape | undefined, { network }: RunOptions): Pick<Subject, 'tape' | 'endsLike'> {
  return network === 'full' ? { endsLike: tape } : { tape };
}

export interface NetworkCheck {
  whole: Trial;
  /** A run that went wrong. It did so each time, and no run with whole frames did. */
  failed: Trial | undefined;
}

/** Changes the network alone, with one entropy. */
export async function checkNetwork(
  runner: Runner,
  script: Script,
  network: (typeof NETWORKS)[number],
): Promise<NetworkCheck> {
  const spec = { script, entropy: newEntropy(true), purpose: `Trying --network ${network}`, stepsAfterDivergence: 0 };
  const whole = await runner.run({ ...spec, network: 'whole' });
  const reference = network === 'split' ? whole.tape : undefined;
  const goesWrong = ({ fault, divergedAt }: Trial): boolean => !!fault || divergedAt !== undefined;
  const failed = await runner.run({ ...spec, network, reference });
  const repeats = async (): Promise<boolean> =>
    !goesWrong(await runner.run({ ...spec, network: 'whole', reference })) &&
    goesWrong(await runner.run({ ...spec, network, reference }));
  return {
    whole,
    failed: !whole.fault && goesWrong(failed) && (await holdsIn(RUNS.proof, repeats)) ? failed : undefined,
  };
}
