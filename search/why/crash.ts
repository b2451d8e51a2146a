// A crash's message and place, and the fewest inputs that cause it.
import { statSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { codeOf } from '../../base/error.ts';
import { isFile } from '../../base/paths.ts';
import { ScratchFolder } from '../../base/scratch.ts';
import { Runner } from '../../replayer/runner.ts';
import type { Fault } from '../fault.ts';
import { shrink } from '../shrink/shrink.ts';
import { unlessUnreached } from './conditions.ts';
import type { Diagnosis } from './diagnosis.ts';
import type { ProbedBuild } from './probed-build.ts';
import type { ProbedBuilds } from './probed-builds.ts';
import { type GameFrame, isGames, siteAt } from './source.ts';

/** Past this, a panic is the framework's, and the game's next frame only runs the loop. */
const RUNS_THE_GAME = /^<*(bevy_ecs::schedule|bevy_app|bevy_tasks|tokio::runtime)/;

async function crashingFrame(probed: ProbedBuild | undefined, { step, panic }: Fault): Promise<GameFrame | undefined> {
  if (!probed?.hasLines) return undefined;
  const trial = await unlessUnreached(
    probed.diagnosis,
    probed.run({ watched: ['crash'] }, { what: "Taking the crash's stack", steps: step + 1 }),
  );
  const stacks = trial?.failsAt === step && probed.hasLines ? trial.report.stacks : [];
  const recent = stacks.filter(({ digest }) => digest >= step - 1);
  // A panic is passed on from thread to thread, so its first stack is its own. Without one, the last is the end.
  const stack = recent.at(panic ? 0 : -1);
  const frame =
    stack && probed.suspects.framesOf(stack).find((one) => isGames(one) || RUNS_THE_GAME.test(one.function));
  return frame && isGames(frame) ? frame : undefined;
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
    isFile(frame.file) &&
    known.binary &&
    isFile(known.binary.path) &&
    statSync(frame.file).mtimeMs <= statSync(known.binary.path).mtimeMs;
  return isCurrent && isGames(frame) ? frame : undefined;
}

export async function explainCrash(
  diagnosis: Diagnosis,
  probedBuilds: ProbedBuilds,
  fault: Fault,
  isProbed: boolean,
): Promise<void> {
  const { known } = diagnosis;
  const proved = diagnosis.found(
    'crash',
    fault.description.replace(/ at \/\S*\/(?=[^/]+\/src\/)/, ' at '),
    fault.step,
    null,
  );
  known.crash = { message: fault.values[0] || fault.description, step: fault.step, inputs: null, out: null };
  const place = fault.panic?.place;
  const [said, seen] = [
    place ? await panickingFrame(diagnosis, probedBuilds, place) : undefined,
    isProbed ? await crashingFrame(await probedBuilds.own(), fault) : undefined,
  ];
  const isOwnPlace = place !== undefined && !isAbsolute(place) && !place.startsWith('library/');
  let frame = said
    ? { ...said, function: seen?.line === said.line ? seen.function : '' }
    : isOwnPlace
      ? undefined
      : seen;
  if (!frame && !isOwnPlace && isProbed && !(await probedBuilds.own())?.hasLines)
    frame = await crashingFrame(await probedBuilds.traced("to get the game's line"), fault);
  const [, file = '', line] = /^(.*):(\d+)$/.exec(place ?? '') ?? [];
  if (frame) proved.sites.push(await siteAt(frame));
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
