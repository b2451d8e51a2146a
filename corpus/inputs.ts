import { plural } from '../base/units.ts';
import type { Project } from '../config/project.ts';
import { openSource } from '../replayer/source.ts';
import { inputLines, refuseTapeAsOut } from '../store/input-lines.ts';
import { writeFileWhole } from '../store/outputs.ts';
import { formatLine } from '../wire/jsonl.ts';

/** Each line with its line end. What JSONL cannot say goes to the reporter. */
export async function* jsonlOf(project: Project, reference: string): AsyncGenerator<string> {
  const { profile, reporter } = project;
  await using source = await openSource(project, reference);
  const { script, tape } = source;
  for await (const batch of inputLines(script, profile, reporter.warn)) yield `${formatLine(batch)}\n`;
  if (!tape) return;
  if (tape.summary.unframed)
    reporter.warn(`Inputs may be missing, since the tape lost the frames of ${tape.summary.unframed}.`);
  const unsettled = [...script.source.uncertain.values()].filter(
    ({ step }) => step >= tape.annotations.settledSteps && step < tape.steps,
  );
  if (unsettled.length > 0 && !tape.summary.serverWaits) {
    const advice = 'A replay against the recorded build settles that.';
    reporter.warn(
      `${plural(unsettled.length, 'input')}, the first at step ${unsettled[0]?.step}, may belong a step later. ${advice}`,
    );
  }
}

export async function writeInputs(
  project: Project,
  reference: string,
  out: string,
): Promise<{ out: string; lines: number }> {
  refuseTapeAsOut(out);
  let lines = 0;
  async function* counted(): AsyncGenerator<string> {
    for await (const line of jsonlOf(project, reference)) {
      lines++;
      yield line;
    }
  }
  await writeFileWhole(out, counted());
  return { out, lines };
}
