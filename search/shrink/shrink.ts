import { availableParallelism } from 'node:os';
import { SrTapeError } from '../../base/error.ts';
import { plural } from '../../base/units.ts';
import type { Binary } from '../../builds/binary.ts';
import { requireRestartable } from '../../builds/build.ts';
import { serverArgsFor } from '../../builds/origin.ts';
import { BuildResolver } from '../../builds/resolver.ts';
import { criteriaOf, type Project } from '../../config/project.ts';
import type { ReplayOptions } from '../../replayer/options.ts';
import { SideBySide } from '../../replayer/pool.ts';
import { Runner } from '../../replayer/runner.ts';
import { openSource } from '../../replayer/source.ts';
import { inputLines, refuseTapeAsOut, writeLines } from '../../store/input-lines.ts';
import { Script } from '../../store/script.ts';
import { hasSaves } from '../../store/start-state.ts';
import { stepsUntil } from '../../store/steps.ts';
import type { Subject } from '../../verdict/experiment.ts';
import { areAlike, type Fault } from '../fault.ts';
import { shownBinary } from '../../verdict/replay.ts';
import type { StepInputs } from '../../verdict/result.ts';
import { encodeBatch, readJsonl } from '../../wire/jsonl.ts';
import type { Value } from '../../wire/value.ts';
import { type Candidate, Reducer } from './passes.ts';
import { lookForFault } from '../look.ts';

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

interface Input {
  value: Value;
}

const VERIFY_ATTEMPTS = 3;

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
  const start = await toCandidate(script, project);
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
  const sideBySide = new SideBySide(options.jobs ?? availableParallelism());
  const runners = [runner, good, mended].filter((used) => used !== undefined);
  const reducer: Reducer<Input> = new Reducer(start, {
    jobs: sideBySide.jobs,
    test: async (candidates) => {
      const { inputs, lines } = reducer.best;
      tries += candidates.length;
      reporter.progress(`Shrinking: ${plural(inputs.length, 'input')} in ${plural(lines + 1, 'step')}, try ${tries}`);
      const faults = await sideBySide.all(candidates, runners, (candidate) =>
        faultIn(batchesOf(candidate).map((batch) => encodeBatch(batch, profile))),
      );
      for (const used of runners) await used.discardAll();
      shown = faults.find((found) => found !== undefined) ?? shown;
      return faults.map((found) => found?.step);
    },
    onBetter: (best) => writeLines(out, batchesOf(best)),
  });
  if (!(await reducer.start()) || !fault) throw noFault(options);
  let [isMinimal, verified] = [false, false];
  let reason: string | null = null;
  try {
    await reducer.reduce();
    isMinimal = true;
    const written = [...(await readJsonl(out, profile, () => undefined))];
    for (let attempt = 0; attempt < VERIFY_ATTEMPTS && !verified; attempt++)
      verified = (await faultIn(written)) !== undefined;
    const other = mended && (await lookForFault(mended, good, scriptOf(written), good ? undefined : 'failure'));
    if (other) reason = `The fewest inputs for this fault fail on ${options.passesOn} too: ${other.description}.`;
  } catch (error) {
    if (!reporter.signal?.aborted) throw error;
  }
  const sizeOf = ({ inputs, lines }: Candidate<Input>) => ({ inputs: inputs.length, steps: lines + 1 });
  const inputs = batchesOf(reducer.best).flatMap((batch, line) =>
    batch.length > 0 ? [{ step: line + 1, inputs: batch }] : [],
  );
  return {
    out,
    fault: (shown ?? fault).description,
    before: sizeOf(start),
    after: sizeOf(reducer.best),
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

async function toCandidate(script: Script, { profile, reporter }: Project): Promise<Candidate<Input>> {
  const candidate: Candidate<Input> = { inputs: [], lines: 0 };
  for await (const batch of inputLines(script, profile, reporter.warn)) {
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

function noFault({ against: name, ...others }: ShrinkOptions): SrTapeError {
  const good = others.passesOn ?? others.good;
  const message = good
    ? `${name} and ${good} show no confirmed difference on these inputs, so there is nothing to shrink.`
    : `${name} neither crashes nor disagrees with itself on these inputs. To shrink a divergence, name a sound build with --good.`;
  return new SrTapeError('nothing-to-shrink', message);
}
