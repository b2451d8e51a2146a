import type { Command } from 'commander';
import { plural } from '../../base/units.ts';
import { buildProfile } from '../../wire/profile.ts';
import { act, type CommonFlags, type Context } from '../action.ts';
import { EXIT } from '../exit.ts';
import { withCommon } from '../options.ts';

export function addDemo(program: Command): void {
  const command = program
    .command('demo')
    .description('record a scripted player, and replay the tape against a sound and a faulty build');
  withCommon(command, 'demo').action((flags: CommonFlags) =>
    act(flags, (context) => demo(context, flags), { isInterruptible: true }),
  );
}

async function demo({ project, terminal, command }: Context, flags: CommonFlags): Promise<number> {
  const [{ DEMO, runDemo }, { formatVerdict }] = await Promise.all([
    import('../../workshop/demo/demo.ts'),
    import('../../verdict/report.ts'),
  ]);
  const say = (text: string): void => (flags.json ? undefined : terminal.print(text));
  const announce = (build: string): void => say(`\n$ ${command('replay', DEMO.name, '--against', build)}\n`);
  say(`A scripted player walks through the Gauntlet, the bundled test world, while this records it.\n`);
  say(`\n$ ${command('record', '--server', DEMO.sound, '--name', DEMO.name)}\n`);
  const result = await runDemo(project, {
    recorded: ({ id, steps, inputs }) => {
      say(
        `Recorded ${id} (${DEMO.name}) in ${project.store.path}: ${plural(steps, 'step')} and ${plural(inputs, 'input batch', 'input batches')}\n`,
      );
      announce(DEMO.sound);
    },
    replayed: (replayed) => {
      const step = replayed.firstDivergence?.step;
      const next =
        step === undefined || !replayed.run
          ? []
          : [command('show', replayed.run, '--step', String(step)), command('view', replayed.run)];
      say(formatVerdict(replayed, buildProfile(), next, terminal.style()));
      if (replayed.actual === DEMO.sound) announce(DEMO.faulty);
    },
  });
  if (flags.json) terminal.show(true, result, () => '');
  return result.sound.verdict === 'identical' && result.faulty.verdict === 'diverged' ? EXIT.holds : EXIT.differs;
}
