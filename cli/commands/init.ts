import { type Command, Option } from 'commander';
import { formatVerdict } from '../../verdict/report/text.ts';
import { HOSTS } from '../../workshop/init/host.ts';
import { type InitOptions, initialise } from '../../workshop/init/init.ts';
import { actUntilInterrupted } from '../action.ts';
import { EXIT, exitCodeOf } from '../exit.ts';
import { withCommon } from '../options.ts';

export function define(command: Command): void {
  command
    .option('--crate <dir>', "the server's crate, if it cannot be found")
    .addOption(
      new Option('--host <host>', "what runs the workflow (default: by the origin remote's address)").choices(HOSTS),
    );
  withCommon(command, 'init');
  actUntilInterrupted(command, async ({ project, show, style }, flags: InitOptions) => {
    const result = await initialise(project, flags);
    const { crate, written, kept, notes, selfCheck, record } = result;
    const check =
      selfCheck.verdict === 'error'
        ? `The server could not be run. ${selfCheck.reason}`
        : selfCheck.verdict === 'identical'
          ? `The server agrees with itself over ${selfCheck.runs} idle runs.`
          : `Mend this first, or tapes will not replay:\n${formatVerdict(selfCheck, project.profile, [], style).trimEnd()}`;
    const files = [...written.map((path) => `Wrote ${path}`), ...kept.map((path) => `Kept your ${path}`)];
    const lines = [`The server is in ${crate}.`, ...files, check, ...notes, `Next: ${project.command(...record)}`];
    show(result, () => `${lines.join('\n')}\n`);
    return selfCheck.verdict === 'error' ? EXIT.cannotTell : exitCodeOf(selfCheck);
  });
}
