import { SrTapeError } from '../base/error.ts';
import type { Warn } from '../base/reporter.ts';
import { formatLine, readBatch } from '../wire/jsonl.ts';
import type { Profile } from '../wire/profile.ts';
import type { Value } from '../wire/value.ts';
import { writeFileWhole } from './outputs.ts';
import type { StepPlan } from './plans.ts';
import { hasInputs, type Script } from './script.ts';

/** A script's inputs as JSONL has them: one batch for each step but the first. What JSONL cannot say goes to `warn`. */
export async function* inputLines(script: Script, profile: Profile, warn: Warn): AsyncGenerator<Value[]> {
  const losses = new Map<string, { step: number; detail: string; count: number }>();
  const lose = (what: string, step: number, detail = ''): void => {
    const loss = losses.get(what) ?? { step, detail, count: 0 };
    loss.count++;
    losses.set(what, loss);
  };
  const read = ({ step, inputs }: StepPlan): Value[] => {
    if (inputs.length > 1)
      lose('several batches are merged into one line, which differs for a server that reads one frame an update', step);
    return inputs.flatMap(({ payload }) => {
      const { inputs: values, error } = readBatch(payload, profile);
      if (error?.rejectsBatch)
        lose('a batch that the server must reject is left out', step, ` (${error.kind}: ${error.message})`);
      else if (error) lose('a batch does not fit the profile, and is written as it is', step, ` (${error.message})`);
      return values;
    });
  };
  for await (const plan of script.plans()) {
    const isIdle = !plan.inputs.some(({ payload }) => hasInputs(payload));
    if (plan.step === 0) {
      if (!isIdle) lose('inputs sent before the first snapshot have no line, and are left out', 0);
    } else if (plan.step < script.steps) {
      yield read(plan);
    } else if (script.expectsExtraSnapshot && !(isIdle && script.source.quits)) {
      lose('the server closed or hung before this step, so one more line holds the inputs that it last got', plan.step);
      yield read(plan);
      for (let step = plan.step + 1; step < script.stepsToRun; step++) yield [];
    }
  }
  for (const [what, { step, detail, count }] of losses) {
    warn(`Step ${step}${count > 1 ? ` and ${count - 1} more` : ''}: ${what}${detail}.`);
  }
}

export function writeLines(file: string, lines: Value[][]): Promise<void> {
  return writeFileWhole(file, lines.map((inputs) => `${formatLine(inputs)}\n`).join(''));
}

export function refuseTapeAsOut(out = ''): void {
  if (/\.srtape$/i.test(out)) throw new SrTapeError('bad-flag', `--out takes a .jsonl file, not ${out}.`);
}
