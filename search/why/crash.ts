// A crash's message and place, and the fewest inputs that cause it.

import { isAbsolute, join, resolve } from 'node:path';
import { codeOf } from '../../base/error.ts';
import { isFile, realPathOf } from '../../base/paths.ts';
import { ScratchFolder } from '../../base/scratch.ts';
import { framesOfCrash, type GameFrame, isGames } from '../../builds/frames.ts';
import type { Site } from '../../builds/sites.ts';
import { isNewer, siteAt } from '../../builds/sites.ts';
import type { Fault } from '../../replayer/fault.ts';
import { Runner } from '../../replayer/runner.ts';
import { shrink } from '../shrink/shrink.ts';
import { unlessUnreached } from './conditions.ts';
import type { Diagnosis } from './diagnosis.ts';
import type { ProbedBuild } from './probed-build.ts';
import type { ProbedBuilds } from './probed-builds.ts';

const CALLERS_MAX = 3;

/** The game's lines that led to the crash. A build other than the one that crashed is run for them. */
async function crashingFrames(probed: ProbedBuild | undefined, fault: Fault): Promise<GameFrame[]> {
  if (!probed?.hasLines) return [];
  const { program } = probed.setup;
  const plan = { what: "Taking the crash's stack", steps: fault.step + 1 };
  const isOwn = fault.crash?.program === program.path;
  const seen = isOwn ? fault : (await unlessUnreached(probed.diagnosis, probed.run({}, plan)))?.run.fault;
  const stack = seen?.step === fault.step && seen.subjects[0] === fault.subjects[0] ? seen.crash?.stack : undefined;
  const frames = (await framesOfCrash(program, stack ?? [])).filter(isGames);
  probed.suspects.staleFile ??= frames.find(({ file }) => isNewer(file, program.path))?.file;
  return probed.hasLines ? frames : [];
}

/** A closure's caller is the function around it, which says nothing new. */
async function withCallers([frame, ...outer]: GameFrame[], depth = 0): Promise<Site | undefined> {
  if (!frame || depth > CALLERS_MAX) return undefined;
  const isAround = (other: GameFrame): boolean =>
    other.function !== '' && frame.function.startsWith(`${other.function}::`);
  const calledFrom = await withCallers(
    outer.filter((other) => !isAround(other)),
    depth + 1,
  );
  return { ...(await siteAt(frame)), ...(calledFrom && { calledFrom }) };
}

/** rustc writes a workspace's own paths from its root. */
async function panickingFrame(
  { runner, known }: Diagnosis,
  probedBuilds: ProbedBuilds,
  place: string,
): Promise<GameFrame | undefined> {
  const [, path = '', line = ''] = /^(.*):(\d+)$/.exec(place) ?? [];
  const root = (await probedBuilds.cargo())?.root ?? runner.build.origin.cwd ?? '.';
  const frame = { file: resolve(root, path), line: Number(line), function: '' };
  const isCurrent =
    isFile(frame.file) && known.binary && isFile(known.binary.path) && !isNewer(frame.file, known.binary.path);
  return isCurrent && isGames(frame) ? frame : undefined;
}

export async function explainCrash(
  diagnosis: Diagnosis,
  probedBuilds: ProbedBuilds,
  fault: Fault,
  isProbed: boolean,
): Promise<void> {
  const { known } = diagnosis;
  const proved = diagnosis.found('crash', fault.description, fault.step, null);
  known.crash = { message: fault.values[0] || fault.description, step: fault.step, inputs: null, out: null };
  const place = fault.crash?.panic?.place;
  const said = place ? await panickingFrame(diagnosis, probedBuilds, place) : undefined;
  const isOwnPlace = place !== undefined && !isAbsolute(place) && !place.startsWith('library/');
  const own = isProbed ? await probedBuilds.own() : undefined;
  let frames = await crashingFrames(own, fault);
  if (own && !own.hasLines && (said || !isOwnPlace))
    frames = await crashingFrames(
      await probedBuilds.traced(said ? 'to get its callers' : "to get the game's line"),
      fault,
    );
  // With #[track_caller], the panic's own place is further up the stack.
  const at = frames.findIndex(({ file, line }) => line === said?.line && realPathOf(file) === realPathOf(said.file));
  const site = await withCallers(said ? (at < 0 ? [said] : frames.slice(at)) : isOwnPlace ? [] : frames);
  const [, file = '', line] = /^(.*):(\d+)$/.exec(place ?? '') ?? [];
  if (site) proved.sites.push(site);
  else if (isOwnPlace) proved.sites.push({ file, line: Number(line), function: null, source: null });
  if (diagnosis.runner.canRestart) await findFewestInputs(diagnosis, fault);
}

async function findFewestInputs(diagnosis: Diagnosis, fault: Fault): Promise<void> {
  const { project, options, known, script, tape } = diagnosis;
  using scratch = new ScratchFolder();
  const out = options.out ?? join(scratch.path, 'small.jsonl');
  const quiet = { ...project, reporter: { ...project.reporter, progress: () => undefined } };
  await using runner = new Runner(
    diagnosis.runner.build,
    quiet,
    { ...options, entropy: known.entropy ?? undefined },
    tape,
  );
  try {
    const result = await shrink(
      project,
      { script: script.cutTo(fault.step + 1), runner, meant: fault },
      { ...options, out },
    );
    diagnosis.count('fewer inputs', undefined, { runs: result.tries, isSearch: true });
    if (known.crash) Object.assign(known.crash, { inputs: result.inputs, out: options.out ?? null });
    project.reporter.signal?.throwIfAborted();
  } catch (error) {
    if (codeOf(error) !== 'nothing-to-shrink') throw error;
    diagnosis.addLimitation(
      "The inputs could not be cut down: without the tape's clock, or in another run, they do not crash it.",
    );
  }
}
