// Plays a short walk with inputs in pieces, and with a full socket. Loopback never does either.

import { codeOf } from '../../base/error.ts';
import type { Project } from '../../config/project.ts';
import type { Fault } from '../../replayer/fault.ts';
import { NETWORKS } from '../../replayer/network.ts';
import { NO_NETWORK, type Runner } from '../../replayer/runner.ts';
import { writeLines } from '../../store/input-lines.ts';
import { checkNetwork } from '../../verdict/network.ts';
import { word } from '../../wire/access.ts';
import { inputOf } from '../../wire/jsonl.ts';
import type { Profile } from '../../wire/profile.ts';
import type { Value } from '../../wire/value.ts';
import { differenceOf } from '../fault.ts';
import type { ActionSet } from './action-set.ts';
import { type Finding, freeFile } from './findings.ts';
import type { HuntOptions } from './options.ts';
import { runnersOf, type Setting } from './setting.ts';
import { scriptOf } from './suspicions.ts';

/** Every input is cut, and every other snapshot, so a few of each do. */
const STEPS = 24;

/** Other actions may pause the game, or end it. */
function walkOf({ plain }: ActionSet, profile: Profile): Value[][] {
  const all = plain.flatMap(({ value }) => (value === undefined ? [] : [value]));
  const moves = all.filter((value) => word(value).startsWith('Move'));
  const actions = moves.length > 0 ? moves : all;
  return Array.from({ length: STEPS }, (_, tick) =>
    actions.length === 0 ? [] : [inputOf(tick, actions[tick % actions.length] as Value, profile)],
  );
}

export async function huntInNetwork(
  project: Project,
  setting: Setting,
  actions: ActionSet,
  options: HuntOptions,
): Promise<Finding[]> {
  if (setting.build.speaksStepChannel || options.pace === 'realtime') return [];
  await using runners = runnersOf(setting, project, { ...options, world: false, network: undefined });
  const lines = walkOf(actions, project.profile);
  const [script, findings] = [scriptOf(lines, project.profile), [] as Finding[]];
  for (const network of options.network ? [options.network] : NETWORKS) {
    const faultOn = async (runner: Runner): Promise<Fault | undefined> => {
      const { whole, failed } = await checkNetwork(runner, script, network);
      return failed && (failed.fault ?? differenceOf(whole.tape, failed, runner, false));
    };
    const fault = await faultOn(runners.runner).catch((error: unknown) => {
      if (options.network || codeOf(error) !== NO_NETWORK) throw error;
    });
    if (!fault) continue;
    // A stream shows that it is broken only with the frame after.
    const [file, kept] = [freeFile(options.out, 'network'), lines.slice(0, fault.step + 1)];
    await writeLines(file, kept);
    const description = `with --network ${network}, ${fault.description}`;
    project.reporter.warn(`Found ${file}, network: ${description}`);
    findings.push({
      kind: 'network',
      network,
      file,
      step: fault.step,
      description,
      inputs: kept.flat().length,
      foundAfter: 0,
      position: null,
      isMinimal: false,
      isAlsoInGood: runners.good ? !!(await faultOn(runners.good)) : null,
      serverArgs: setting.serverArgs,
      saves: setting.saves?.tape ?? null,
      entropy: null,
    });
  }
  return findings;
}
