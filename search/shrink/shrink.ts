import { SrTapeError } from '../../base/error.ts';
import { writeFileWhole } from '../../base/output.ts';
import { readTextFile } from '../../base/text-file.ts';
import { plural } from '../../base/units.ts';
import { Runner, type RunnerSettings } from '../../replayer/runner.ts';
import type { Build } from '../../runtime/build.ts';
import { inputLines } from '../../store/input-lines.ts';
import { Script } from '../../store/script.ts';
import { encodeBatch, formatLine, parseJsonl } from '../../wire/jsonl.ts';
import type { Value } from '../../wire/value.ts';
import { lookForFault, type Sighting } from './fault.ts';
import { type Candidate, Reducer } from './reduce.ts';
import type { ShrinkResult } from './result.ts';

export interface ShrinkRequest extends RunnerSettings {
  script: Script;
  build: Build;
  good?: Build;
  out: string;
}

interface Input {
  value: Value;
}

const VERIFY_ATTEMPTS = 3;

/** Finds the fewest inputs that still show a fault. `out` holds the best so far at every moment. */
export async function shrink(request: ShrinkRequest): Promise<ShrinkResult> {
  const { build, out, reporter } = request;
  const { profile } = request.criteria;
  const running = [build, request.good].find((given) => given?.kind === 'running');
  if (running) {
    throw new SrTapeError(
      'cannot-restart',
      `Shrinking starts a build many times, and ${running.origin.build} is already running.`,
    );
  }
  const start = await toCandidate(request);
  const settings = {
    ...request,
    reporter: { warn: reporter.warn, signal: reporter.signal, progress: () => undefined },
  };
  await using runner = new Runner(build, settings);
  await using good = request.good && new Runner(request.good, settings);
  let fault: Sighting | undefined;
  let tries = 0;
  const stepOfFault = async (batches: Buffer[]): Promise<number | undefined> => {
    const sighting = await lookForFault(runner, good, Script.ofBatches(out, batches), fault?.kind);
    fault ??= sighting;
    return sighting?.description === fault?.description ? sighting?.step : undefined;
  };
  const write = (candidate: Candidate<Input>): Promise<void> =>
    writeFileWhole(
      out,
      batchesOf(candidate).map((inputs) => `${formatLine(inputs)}\n`),
    );
  const reducer: Reducer<Input> = new Reducer(start, async (candidate) => {
    const { inputs, lines } = reducer.best;
    reporter.progress(`Shrinking: ${plural(inputs.length, 'input')} in ${plural(lines + 1, 'step')}, try ${++tries}`);
    const step = await stepOfFault(batchesOf(candidate).map((batch) => encodeBatch(batch, profile)));
    if (step !== undefined) await write({ ...candidate, lines: step });
    return step;
  });
  if (!(await reducer.start()) || !fault) throw noFault(request);
  let [isMinimal, verified] = [false, false];
  try {
    await reducer.reduce();
    isMinimal = true;
    const written = parseJsonl(await readTextFile(out, reporter.warn), out, profile, () => undefined);
    for (let attempt = 0; attempt < VERIFY_ATTEMPTS && !verified; attempt++)
      verified = (await stepOfFault(written)) !== undefined;
  } catch (error) {
    if (!reporter.signal?.aborted) throw error;
  }
  const sizeOf = ({ inputs, lines }: Candidate<Input>) => ({ inputs: inputs.length, steps: lines + 1 });
  const inputs = batchesOf(reducer.best).flatMap((batch, line) =>
    batch.length > 0 ? [{ step: line + 1, inputs: batch }] : [],
  );
  return {
    out,
    fault: fault.description,
    before: sizeOf(start),
    after: sizeOf(reducer.best),
    inputs,
    tries,
    isMinimal,
    verified,
  };
}

async function toCandidate({ script, criteria, reporter }: ShrinkRequest): Promise<Candidate<Input>> {
  const candidate: Candidate<Input> = { inputs: [], lines: 0 };
  for await (const batch of inputLines(script, criteria.profile, reporter.warn)) {
    for (const value of batch) candidate.inputs.push({ line: candidate.lines, input: { value } });
    candidate.lines++;
  }
  return candidate;
}

function batchesOf({ inputs, lines }: Candidate<Input>): Value[][] {
  const batches = Array.from({ length: lines }, (): Value[] => []);
  for (const { line, input } of inputs) batches[line]?.push(input.value);
  return batches;
}

function noFault({ build, good }: ShrinkRequest): SrTapeError {
  const name = build.origin.build;
  const message = good
    ? `${name} and ${good.origin.build} show no confirmed difference on these inputs, so there is nothing to shrink.`
    : `${name} neither crashes nor disagrees with itself on these inputs. To shrink a divergence, name a sound build with --good.`;
  return new SrTapeError('nothing-to-shrink', message);
}
