import type { Command } from 'commander';
import { invariantsOf } from '../../config/invariants.ts';
import type { Project } from '../../config/project.ts';
import { type Breach, checkTape, describeBreach, notesOnUnapplied } from '../../invariants/checker.ts';
import { lintTape } from '../../store/care/lint.ts';
import { formatFindings } from '../../wire/findings-text.ts';
import { worldsOf } from '../../world/select.ts';
import { hasWorld } from '../../world/state.ts';
import { act } from '../action.ts';
import { exitIfNot } from '../exit.ts';
import { INVARIANTS_HELP, TAPE_HELP, withCommon } from '../options.ts';

export function define(command: Command): void {
  command.argument('<tape>', TAPE_HELP).option('--invariants', INVARIANTS_HELP);
  act(withCommon(command, 'lint latest'), async ({ project, show }, tape: string, flags: { invariants?: boolean }) => {
    const { findings, steps } = await lintTape(project, tape);
    const broken = flags.invariants ? await breachesIn(project, tape) : null;
    const lines = broken?.length === 0 ? ['No invariant is broken.'] : (broken ?? []).map(describeBreach);
    show(
      { findings, steps, brokenInvariants: broken },
      () => formatFindings(findings, steps) + lines.map((line) => `${line}\n`).join(''),
    );
    return exitIfNot(findings.every(({ severity }) => severity !== 'error') && !broken?.length);
  });
}

async function breachesIn(project: Project, reference: string): Promise<Breach[]> {
  await using tape = await project.store.open(reference);
  const invariants = invariantsOf(project);
  const { breaches, applied } = await checkTape(tape, {
    ...project,
    invariants,
    worlds: worldsOf(tape, project.profile),
  });
  for (const note of notesOnUnapplied(invariants, applied, hasWorld(tape))) project.reporter.warn(note);
  return breaches;
}
