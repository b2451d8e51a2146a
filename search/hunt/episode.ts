import type { Random } from '../../base/random.ts';
import type { Project } from '../../config/project.ts';
import { InvariantChecker } from '../../invariants/checker.ts';
import type { Invariant } from '../../invariants/invariant.ts';
import type { Trial } from '../../replayer/run.ts';
import type { Runner } from '../../replayer/runner.ts';
import type { Sight } from '../../replayer/traced-launch.ts';
import { rejectionsIn } from '../../verdict/report/rejections.ts';
import { field } from '../../wire/access.ts';
import { encodeBatch } from '../../wire/jsonl.ts';
import type { Value } from '../../wire/value.ts';
import { GameView } from '../../wire/view.ts';
import { type Action, actionOf, lineOf, WAIT } from './action-set.ts';
import type { Aim } from './aim.ts';
import { Explorer } from './explorer.ts';
import { LiveRun } from './live-run.ts';
import type { HuntOptions } from './options.ts';
import type { FirstSteps, Reach } from './reach.ts';
import type { Runners, Setting } from './setting.ts';
import type { Spot } from './spot.ts';
import { Guide } from './stages/guide.ts';
import { stateOf, tileKindsIn } from './state.ts';

/** The batches of a script, and where the player stood before each. */
export interface Trail {
  lines: Value[][];
  spots: Spot[];
  /** How far the game's tick moved in each line's step. */
  ticks: number[];
  /** The steps on which stages came about, the likeliest to matter first. */
  milestones?: number[] | undefined;
}

export function cutTrail({ lines, spots, ticks, milestones }: Trail, length: number): Trail {
  const earlier = milestones?.filter((step) => step < length);
  return {
    lines: lines.slice(0, length),
    spots: spots.slice(0, length),
    ticks: ticks.slice(0, length),
    milestones: earlier,
  };
}

/** A suite fails a script for an input that the server cannot decode. An idle line gives the same run. */
export async function withoutRejected(trail: Trail, { tape, usedShim }: Trial): Promise<Trail> {
  const rejected = usedShim ? await rejectionsIn(tape) : new Map();
  return {
    ...cutTrail(trail, trail.lines.length),
    lines: trail.lines.map((inputs, line) => (rejected.has(line + 1) ? [] : inputs)),
  };
}

export interface EpisodePlan {
  number: number;
  setting: Setting;
  runners: Runners;
  /** It may be traced where those that check it are not. */
  played: Runner;
  /** It plays by the stages that are known, and not by the map. */
  climbs: boolean;
  steps: number;
  /** What it leaves of these goes to another. */
  wanted: number;
  entropy: string;
  /** Batches of a given tape to start with. */
  opening: Value[][];
  isWholeTape: boolean;
  random: Random;
}

export interface EpisodeContext {
  project: Project;
  options: HuntOptions;
  invariants: Invariant[];
  reach: Reach;
  aim: Aim;
  sight: Sight;
}

/** Tiles seldom change, and reading them is much of a step's work. */
const LOOK_AGAIN_STEPS = 8;
/** A hunt that sees inside the server begins by seeing what happens there by itself. A short one must get to play too. */
const IDLE = { steps: 100, share: 0.1 };

/** One start of the server, played a step at a time. */
export class Episode implements Trail {
  readonly plan: EpisodePlan;
  readonly live: LiveRun;
  readonly lines: Value[][] = [];
  readonly spots: Spot[] = [];
  readonly ticks: number[] = [];
  readonly checker: InvariantChecker;
  readonly explorer: Explorer;
  readonly guide: Guide | undefined;
  readonly firstSteps: FirstSteps = new Map();
  readonly #context: EpisodeContext;
  #tick = 0;

  constructor(plan: EpisodePlan, context: EpisodeContext) {
    this.plan = plan;
    this.#context = context;
    this.checker = new InvariantChecker(context.invariants, context.project.profile);
    this.explorer = new Explorer(plan.setting.knowledge, plan.random, plan.number, context.options.random ?? false);
    if (context.sight.world || context.sight.seesLines)
      this.guide = new Guide(this.explorer, plan.setting.knowledge, context.aim, plan.climbs ? plan.random : undefined);
    this.live = new LiveRun(plan.played, plan.steps, plan.entropy, this.guide?.signs);
  }

  get milestones(): number[] | undefined {
    return this.guide?.progress.milestones;
  }

  /** Takes in the next snapshot and answers it. False if the run is over. With `isLast`, only one more follows. */
  async advance(isLast: boolean): Promise<boolean> {
    const payload = await this.live.nextSnapshot();
    if (!payload) return false;
    const [{ project, reach }, { opening, setting }] = [this.#context, this.plan];
    const { profile, config } = project;
    const [step, view, { map }] = [this.spots.length, new GameView(payload, profile), setting.knowledge];
    const state = stateOf(view, config.profile?.state ?? {}, profile);
    const spot = map.spotOf(state.position ?? [0, 0, 0], state.posture);
    if (!spot.tile.isVisited || step % LOOK_AGAIN_STEPS === 0)
      for (const [position, kind] of tileKindsIn(view)) map.seeTile(position, kind);
    map.enter(spot.tile);
    this.spots.push(spot);
    const tick = Number(view.tick ?? step);
    if (step > 0) this.ticks.push(tick - this.#tick);
    this.#tick = tick;
    this.checker.snapshot(step, view);
    this.guide?.see(step);
    this.explorer.arrive(spot, state);
    const reachedAt = { firstSteps: this.firstSteps, step, isOfTape: step <= opening.length && opening.length > 0 };
    reach.addState(state, spot, reachedAt);
    if (step >= this.live.lastStep) return true;
    if (isLast || this.guide?.wantsRestart) this.live.lastStep = step + 1;
    const inputs = opening[step] ?? this.#choose(view);
    const actions = inputs.map((input) => field(input, profile.fieldNames.action) ?? input);
    if (opening[step] && actions.length <= 1) this.explorer.take(this.#known(actions[0]));
    for (const action of actions) {
      this.checker.action(action);
      reach.addAction(action, { ...reachedAt, step: step + 1, isOfTape: step < opening.length });
    }
    this.lines.push(inputs);
    this.live.answer(encodeBatch(inputs, profile));
    return true;
  }

  #choose({ tick }: GameView): Value[] {
    const idle = Math.min(IDLE.steps, IDLE.share * (this.#context.options.steps ?? Number.POSITIVE_INFINITY));
    const waits = this.guide && this.plan.number === 0 && this.lines.length < idle;
    const action = waits ? WAIT : (this.guide?.choose() ?? this.explorer.choose());
    this.explorer.take(action);
    return lineOf(action, tick ?? this.lines.length, this.#context.project.profile);
  }

  #known(value: Value | undefined): Action {
    const action = value === undefined ? WAIT : actionOf(value);
    return this.plan.setting.knowledge.actionSet.plain.find(({ id }) => id === action.id) ?? action;
  }
}
