import type { Command } from 'commander';
import { lintTape } from '../../store/care/lint.ts';
import { formatFindings } from '../../wire/findings-text.ts';
import { act } from '../action.ts';
import { exitIfNot } from '../exit.ts';
import { TAPE_HELP, withCommon } from '../options.ts';

export function define(command: Command): void {
  command.argument('<tape>', TAPE_HELP);
  act(withCommon(command, 'lint latest'), async ({ project, show }, tape: string) => {
    const result = await lintTape(project, tape);
    show(result, () => formatFindings(result.findings, result.steps));
    return exitIfNot(result.findings.every(({ severity }) => severity !== 'error'));
  });
}
