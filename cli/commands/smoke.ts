import type { Command } from 'commander';
import { maskedLine } from '../../base/secrets.ts';
import { BuildResolver } from '../../builds/resolver.ts';
import type { RunOptions } from '../../replayer/options.ts';
import { formatSmoke, SMOKE_LIMIT_MS, smoke } from '../../workshop/smoke/smoke.ts';
import { actUntilInterrupted } from '../action.ts';
import { exitIfNot } from '../exit.ts';
import { BUILD_HELP, withCommon, withNetwork, withStart } from '../options.ts';

export function define(command: Command): void {
  command.argument('<build>', BUILD_HELP);
  withCommon(
    withNetwork(withStart(command), 'try only this one of the two'),
    'smoke target/debug/settled-reach-server',
  );
  actUntilInterrupted(command, async ({ project, show }, build: string, flags: RunOptions) => {
    await using resolver = new BuildResolver(project, flags, SMOKE_LIMIT_MS);
    const result = await smoke(await resolver.resolve(build), project, flags.network);
    show(result, () => formatSmoke(result, maskedLine(build)));
    return exitIfNot(result.ok);
  });
}
