// `show --world` and `show --history`.

import { SrTapeError } from '../../base/error.ts';
import { didYouMean } from '../../base/suggest.ts';
import { BuildResolver } from '../../builds/resolver.ts';
import type { Project } from '../../config/project.ts';
import { fieldsOf, formatPath, type Path, type PathPattern } from '../../differ/path.ts';
import type { RunOptions } from '../../replayer/options.ts';
import { Runner } from '../../replayer/runner.ts';
import { openSource } from '../../replayer/source.ts';
import { stepOfTick, tickAt } from '../../store/steps.ts';
import type { Tape } from '../../store/tape.ts';
import { rerunOf } from '../../verdict/report/world.ts';
import type { Integer, Value, WireMap } from '../../wire/value.ts';
import { type HistoryEntry, historyOf } from '../../world/history.ts';
import { holdsNoWorld } from '../../world/missing.ts';
import { inOrder, selectIn, wholeWorld, worldPattern } from '../../world/select.ts';
import { WorldState } from '../../world/state.ts';
import type { Rerun } from '../../world/writers/rerun.ts';

export interface ShowWorldOptions extends RunOptions {
  /** By default the last. */
  step?: number;
  tick?: Integer;
}

interface Shown {
  step: number;
  tick: Integer | null;
  unread: string[];
  notes: string[];
}

export interface WorldResult extends Shown {
  /** Null if a path was given. */
  world: WireMap | null;
  /** What the path names, or else each component and resource. */
  values: { path: string; value: Value }[];
}

export interface HistoryResult extends Shown {
  history: HistoryEntry[];
}

export function showWorld(
  project: Project,
  reference: string,
  path: string | undefined,
  options: ShowWorldOptions,
): Promise<WorldResult> {
  const pattern = worldPattern(path ?? 'world');
  return withWorld(project, reference, options, async (state, shown) => {
    await state.advanceTo(shown.step);
    const found = inOrder(state).flatMap((entity) =>
      state
        .whole(entity)
        .entries.flatMap(([name, value]) =>
          selectIn(value, [...state.pathOf(entity), { field: String(name) }], pattern),
        ),
    );
    if (found.length === 0) throw nothingAt(pattern, state, `on step ${shown.step}`);
    const values = found.map(([at, value]) => ({ path: formatPath(at), value }));
    return { ...shown, world: path === undefined ? wholeWorld(state) : null, values };
  });
}

export function showHistory(
  project: Project,
  reference: string,
  path: string,
  options: ShowWorldOptions,
): Promise<HistoryResult> {
  const [pattern, { profile, reporter }] = [worldPattern(path), project];
  return withWorld(project, reference, options, async (state, shown, rerun) => {
    const history = await historyOf(state, pattern, shown.step + 1, { rerun, profile, signal: reporter.signal });
    if (history.length === 0) throw nothingAt(pattern, state, `up to step ${shown.step}`);
    return {
      ...shown,
      history,
      notes: rerun ? shown.notes : ['For the lines that wrote it, name a build with --against.'],
    };
  });
}

function nothingAt(pattern: PathPattern, state: WorldState, when: string): SrTapeError {
  const paths: Path[] = inOrder(state).flatMap((entity) =>
    state.whole(entity).entries.map(([name]) => [...state.pathOf(entity), { field: String(name) }]),
  );
  const near = paths.find((path) => pattern.leadsThrough(path));
  const advice = near
    ? ` Look at ${formatPath(near)}.`
    : didYouMean(
        /(?:\]|resources|entities)\.(\w+)/.exec(pattern.text)?.[1] ?? '',
        paths.flatMap((path) => fieldsOf(path).slice(-1)),
      );
  return new SrTapeError('no-such-path', `The world has no ${pattern.text} ${when}.${advice}`);
}

/** The world of a run on `--against`, or else the one that the tape holds. */
async function withWorld<Result>(
  project: Project,
  reference: string,
  options: ShowWorldOptions,
  use: (state: WorldState, shown: Shown, rerun: Rerun | undefined) => Promise<Result>,
): Promise<Result> {
  const { profile } = project;
  await using source = await openSource(project, reference, options.saves);
  await using resolver = new BuildResolver(project, options);
  const { script, tape: recorded } = source;
  if (options.step !== undefined && options.step >= script.steps)
    throw new SrTapeError(
      'no-such-step',
      `There is no step ${options.step}: ${reference} has steps 0 to ${script.steps - 1}.`,
    );
  const build = options.against === undefined ? undefined : await resolver.resolve(options.against);
  await using runner = build && new Runner(build, project, { ...options, world: true }, recorded);
  const entropy = options.entropy ?? recorded?.header.entropy ?? undefined;
  const spec = {
    script: script.cutTo((options.step ?? script.steps) + 2),
    purpose: 'Reading the world',
    reference: recorded,
    entropy,
  };
  const run = await runner?.run(spec);
  const tape = run?.tape ?? recorded;
  if (!tape) throw holdsNoWorld(reference);
  const fault = run?.fault && `The run ended early: ${run.fault.description}, at step ${run.fault.step}.`;
  const step = await chosenStep(tape, options, project);
  if (run && step >= (tape.summary.world?.steps ?? 0))
    throw new SrTapeError('no-such-step', `There is no world for step ${step}. ${fault ?? 'Its update did not end.'}`);
  const state = await WorldState.open(tape, profile);
  if (step >= state.steps)
    throw new SrTapeError(
      'no-such-step',
      `There is no step ${step}: the world of ${reference} has steps 0 to ${state.steps - 1}.`,
    );
  const differs =
    run?.divergedAt !== undefined &&
    run.divergedAt <= step &&
    `This run differs from the tape from step ${run.divergedAt} on.`;
  const notes = [differs, fault].filter((note) => typeof note === 'string');
  const shown = { step, tick: await tickAt(tape, step, profile), unread: tape.summary.world?.unread ?? [], notes };
  return await use(state, shown, runner && run && rerunOf({ runner, run }, script));
}

async function chosenStep(tape: Tape, { step, tick }: ShowWorldOptions, { profile }: Project): Promise<number> {
  return (
    step ?? (tick === undefined ? Math.max(0, (tape.summary.world?.steps ?? 0) - 1) : stepOfTick(tape, tick, profile))
  );
}
