import type { Command } from 'commander';
import { plural } from '../../base/units.ts';
import { formatVerdict } from '../../verdict/report/text.ts';
import { buildProfile } from '../../wire/profile.ts';
import { DEMO, runDemo } from '../../workshop/demo/demo.ts';
import { actUntilInterrupted, type CommonFlags, type Context } from '../action.ts';
import { exitIfNot } from '../exit.ts';
import { withCommon } from '../options.ts';

export function define(command: Command): void {
  actUntilInterrupted(withCommon(command, 'demo'), demo);
}

async function demo({ project, terminal, show, style }: Context, flags: CommonFlags): Promise<number> {
  const { command } = project;
  const say = (text: string): void => (flags.json ? undefined : terminal.say(text));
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
      say(formatVerdict(replayed, buildProfile(), next, style));
      if (replayed.actual === DEMO.sound) announce(DEMO.faulty);
    },
  });
  show(result, () => '');
  return exitIfNot(result.sound.verdict === 'identical' && result.faulty.verdict === 'diverged');
}
