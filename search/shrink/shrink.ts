import { availableParallelism } from 'node:os';
import { SrTapeError } from '../../base/error.ts';
import { plural } from '../../base/units.ts';
import type { Binary } from '../../builds/binary.ts';
import { requireRestartable } from '../../builds/build.ts';
import { serverArgsFor } from '../../builds/origin.ts';
import { BuildResolver } from '../../builds/resolver.ts';
import { criteriaOf, type Project } from '../../config/project.ts';
import type { Fault } from '../../replayer/fault.ts';
import type { ReplayOptions } from '../../replayer/options.ts';
import { Pool } from '../../replayer/pool.ts';
import { Runner } from '../../replayer/runner.ts';
import { openSource } from '../../replayer/source.ts';
import { inputLines, refuseTapeAsOut, writeLines } from '../../store/input-lines.ts';
import { Script } from '../../store/script.ts';
import { hasSaves } from '../../store/start-state.ts';
import { stepsUntil } from '../../store/steps.ts';
import type { Subject } from '../../verdict/experiment.ts';
import { shownBinary } from '../../verdict/replay.ts';
import type { StepInputs } from '../../verdict/result.ts';
import { firstSeen, RUNS } from '../../verdict/sample.ts';
import { encodeBatch, readJsonl } from '../../wire/jsonl.ts';
import type { Value } from '../../wire/value.ts';
import { areAlike } from '../fault.ts';
import { lookForFault } from '../look.ts';
import { minimize } from '../minimize.ts';
import { firstLines, keyOfLines, type Lines, passesFor } from './passes.ts';

export type ShrinkOptions = ReplayOptions & {
  out: string;
  /** A build that has every change but the fault, so that the result must pass on it. */
  passesOn?: string;
  /** How many tries may go side by side. */
  jobs?: number;
};

export interface ShrinkResult {
  /** The JSONL file that was written. */
  out: string;
  /** What every kept candidate had to show. */
  fault: string;
  before: { inputs: number; steps: number };
  after: { inputs: number; steps: number };
  inputs: StepInputs[];
  /** How many candidates were tried. */
  tries: number;
  /** False after an interrupt: the file then holds the best result so far. */
  isMinimal: boolean;
  /** The written file was read back, and showed the fault again. */
  verified: boolean;
  /** Why it is not verified, where that is more than chance. */
  reason: string | null;
  binary: Binary | null;
  /** The arguments that the builds got from the tape. The file itself has none. */
  serverArgs: string | null;
  /** The tape whose saves the file needs, if it needs any. */
  saves: string | null;
}

export interface Shrinking extends Subject {
  mended?: Runner;
  meant?: Fault;
  /** For a fault that no verdict shows. */
  look?(script: Script): Promise<Fault | undefined>;
}

/** Finds the fewest inputs that still show a fault. `out` holds the best so far at every moment. */
export async function shrinkTape(project: Project, reference: string, options: ShrinkOptions): Promise<ShrinkResult> {
  const [{ reporter }, { out }] = [project, options];
  criteriaOf(project, options);
  refuseTapeAsOut(out);
  await using source = await openSource(project, reference, options.saves);
  await using resolver = new BuildResolver(project, options);
  const script = source.script.cutTo(await stepsUntil(options.until, source.tape));
  const quiet = { ...project, reporter: { warn: reporter.warn, signal: reporter.signal, progress: () => undefined } };
  const runnerOf = async (name: string): Promise<Runner> => {
    const build = await resolver.resolve(name);
    requireRestartable(build, 'Shrinking starts a build many times');
    return new Runner(build, quiet, { ...options, storesNoRuns: true }, source.tape);
  };
  await using runner = await runnerOf(options.against);
  await using good = options.good === undefined ? undefined : await runnerOf(options.good);
  await using mended = options.passesOn === undefined ? undefined : await runnerOf(options.passesOn);
  return await shrink(project, { script, runner, good, mended }, options);
}

export async function shrink(
  project: Project,
  { script, runner, good, mended, meant, look }: Shrinking,
  options: ShrinkOptions,
): Promise<ShrinkResult> {
  const [{ profile, reporter }, { out }] = [project, options];
  const [values, start] = [[] as Value[], { inputs: [], count: 0 } as Lines];
  for await (const batch of inputLines(script, profile, reporter.warn)) {
    for (const value of batch) start.inputs.push({ line: start.count, id: values.push(value) - 1 });
    start.count++;
  }
  const batchesOf = ({ inputs, count }: Lines): Value[][] => {
    const batches = Array.from({ length: count }, (): Value[] => []);
    for (const { line, id } of inputs) batches[line]?.push(values[id] as Value);
    return batches;
  };
  let fault = meant;
  /** As the best candidate shows it. */
  let shown: Fault | undefined;
  let tries = 0;
  const scriptOf = (batches: Buffer[]): Script => Script.ofBatches(out, batches, script.source);
  // Only the fault meant sets the build apart from the mended one.
  const faultIn = async (batches: Buffer[]): Promise<Fault | undefined> => {
    const found = await (look?.(scriptOf(batches)) ??
      lookForFault(runner, mended ?? good, scriptOf(batches), fault?.kind));
    fault ??= found;
    return found && fault && areAlike(fault, found) ? found : undefined;
  };
  const pool = new Pool(options.jobs ?? availableParallelism(), [runner, good ?? [], mended ?? []].flat());
  const test = async (candidates: Lines[], { inputs, count }: Lines): Promise<(Lines | undefined)[]> => {
    tries += candidates.length;
    reporter.progress(`Shrinking: ${plural(inputs.length, 'input')} in ${plural(count + 1, 'step')}, try ${tries}`);
    const faults = await pool.all(candidates, (lines) =>
      faultIn(batchesOf(lines).map((batch) => encodeBatch(batch, profile))),
    );
    shown = faults.find((found) => found !== undefined) ?? shown;
    return faults.map((found, index) => found && firstLines(candidates[index] as Lines, found.step));
  };
  const [first] = await test([start], start);
  if (!first || !fault) throw noFault(options);
  let [best, isMinimal, verified] = [first, false, false];
  let reason: string | null = null;
  const onBetter = (lines: Lines): Promise<void> => {
    best = lines;
    return writeLines(out, batchesOf(lines));
  };
  await onBetter(first);
  try {
    await minimize(first, passesFor(pool.jobs), { test, keyOf: keyOfLines, onBetter });
    isMinimal = true;
    const written = [...(await readJsonl(out, profile, () => undefined))];
    verified = (await firstSeen(RUNS.proof, () => faultIn(written))) !== undefined;
    const other = mended && (await lookForFault(mended, good, scriptOf(written), good ? undefined : 'crashed'));
    if (other) reason = `The fewest inputs for this fault fail on ${options.passesOn} too: ${other.description}.`;
  } catch (error) {
    if (!reporter.signal?.aborted) throw error;
  }
  const sizeOf = ({ inputs, count }: Lines) => ({ inputs: inputs.length, steps: count + 1 });
  const inputs = batchesOf(best).flatMap((batch, line) =>
    batch.length > 0 ? [{ step: line + 1, inputs: batch }] : [],
  );
  return {
    out,
    fault: (shown ?? fault).description,
    before: sizeOf(start),
    after: sizeOf(best),
    inputs,
    tries,
    isMinimal,
    verified: verified && reason === null,
    reason,
    binary: shownBinary(runner.binary),
    serverArgs: runner.takesRecordedArgs ? (serverArgsFor(runner.build.origin) ?? null) : null,
    saves: script.source.start && hasSaves(script.source.start) ? (options.saves ?? script.source.label) : null,
  };
}

function noFault({ against: name, ...others }: ShrinkOptions): SrTapeError {
  const good = others.passesOn ?? others.good;
  const message = good
    ? `${name} and ${good} show no confirmed difference on these inputs, so there is nothing to shrink.`
    : `${name} neither crashes nor disagrees with itself on these inputs. To shrink a divergence, name a sound build with --good.`;
  return new SrTapeError('nothing-to-shrink', message);
}
