import type { Command } from 'commander';
import { maskedLine } from '../../base/secrets.ts';
import { BuildResolver, type StartOptions } from '../../builds/resolver.ts';
import { formatSmoke, SMOKE_LIMIT_MS, smoke } from '../../workshop/smoke/smoke.ts';
import { actUntilInterrupted } from '../action.ts';
import { exitIfNot } from '../exit.ts';
import { BUILD_HELP, withCommon, withStart } from '../options.ts';

export function define(command: Command): void {
  command.argument('<build>', BUILD_HELP);
  withCommon(withStart(command), 'smoke target/debug/settled-reach-server');
  actUntilInterrupted(command, async ({ project, terminal, show }, build: string, flags: StartOptions) => {
    await using resolver = new BuildResolver(project, flags, SMOKE_LIMIT_MS);
    const result = await smoke(await resolver.resolve(build), project.profile, terminal.signal);
    show(result, () => formatSmoke(result, maskedLine(build)));
    return exitIfNot(result.ok);
  });
}
