import type { Command } from 'commander';
import type { StartOptions } from '../../runtime/resolver.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { EXIT } from '../exit.ts';
import { BUILD_HELP, withCommon, withStart } from '../options.ts';

export function addSmoke(program: Command): void {
  const command = program
    .command('smoke')
    .description('check that a build starts, sends snapshots unasked, and exits with its client')
    .argument('<build>', BUILD_HELP);
  withCommon(withStart(command), 'smoke target/debug/settled-reach-server').action(
    (text: string, flags: StartOptions & CommonFlags) => {
      const work = async ({ project, terminal }: Context): Promise<number> => {
        const [{ BuildResolver }, { smoke, SMOKE_LIMIT_MS }] = await Promise.all([
          import('../../runtime/resolver.ts'),
          import('../../workshop/smoke/smoke.ts'),
        ]);
        await using resolver = new BuildResolver(project, flags, SMOKE_LIMIT_MS);
        const result = await smoke(await resolver.resolve(text), project.profile, terminal.signal);
        const lines = result.checks.map(({ name, problem }) =>
          problem === null ? `  ok    ${name}` : `  FAIL  ${name}: ${problem}`,
        );
        const stderr = result.stderr.map((line) => `  | ${line}`);
        terminal.show(
          flags.json,
          result,
          () => `${[`${result.ok ? 'passed' : 'failed'}: ${text}`, ...lines, ...stderr].join('\n')}\n`,
        );
        return result.ok ? EXIT.holds : EXIT.differs;
      };
      return act(flags, work, { isInterruptible: true });
    },
  );
}
