// Plays rounds of episodes. Their servers work side by side, but they take turns at what they know, so a seed repeats.

import { SrTapeError } from '../../base/error.ts';
import { inParallel } from '../../base/pool.ts';
import { Random } from '../../base/random.ts';
import type { Project } from '../../config/project.ts';
import { checkTape } from '../../invariants/checker.ts';
import type { Fault } from '../../replayer/fault.ts';
import type { Trial } from '../../replayer/run.ts';
import { worldsOf } from '../../world/select.ts';
import type { HuntClock } from './clock.ts';
import { cutTrail, Episode, type EpisodeContext, withoutRejected } from './episode.ts';
import type { HuntFindings } from './findings.ts';
import type { Openings } from './openings.ts';
import { type KeptScript, widestOf } from './reach.ts';
import { type Runners, runnersOf, type Setting } from './setting.ts';
import { breachAsFault, checkEntropyOf, differencesIn, type FindingKind, failureIn } from './suspicions.ts';
import type { HuntTargets } from './targets.ts';

/**
 * A new start costs the walk back, so episodes are long. The first are short, so that a shallow fault is soon reported.
 * So are those that climb, since some things can be done only once in a run.
 */
const EPISODE_STEPS = { first: 500, most: 8000, afterTape: 200, climbing: 1200 };
/** The hunt gives up after this many episodes in a row that ended by themselves within these steps. */
const EARLY_ENDS = { episodes: 8, steps: 10 };
/** The map still grows while a round makes it so many times as large. */
const MAP_GROWTH = 1.05;
const ROUND_EPISODES_MAX = 32;
const ROUND_MS_MIN = 500;

export interface HuntContext extends EpisodeContext {
  openings: Openings;
  findings: HuntFindings;
  targets: HuntTargets;
  clock: HuntClock;
}

export class HuntLoop {
  steps = 0;
  episodes = 0;
  wasInRealTime = false;
  /** Tapes that the steps or the time did not let it play to their end. */
  tapesCut = 0;
  goodFailure: string | undefined;
  widest: KeptScript[] = [];
  readonly appliedInvariants = new Set<string>();
  readonly #context: HuntContext;
  readonly #random: Random;
  #length = EPISODE_STEPS.first;
  /** How long the check of the last round took, for each moment of its play. */
  #checkShare = 1;
  /** The steps that are due to episodes that climb. */
  #climbingDue = 0;
  #findsTiles = true;
  #earlyEnds = 0;
  #isRoundOver = false;

  constructor(context: HuntContext) {
    this.#context = context;
    this.#random = new Random(BigInt(context.options.seed));
  }

  get keepsEnding(): boolean {
    return this.#earlyEnds >= EARLY_ENDS.episodes;
  }

  /** True if it has stopped only to leave time for shrinking. */
  async explore(project: Project): Promise<boolean> {
    const { options, openings, findings, reach, clock } = this.#context;
    for (; !this.keepsEnding; this.#length = Math.min(2 * this.#length, EPISODE_STEPS.most)) {
      // Each step is made twice, to see whether the build agrees with itself.
      const allowance = Math.floor(((options.steps ?? Number.POSITIVE_INFINITY) - this.steps) / 2);
      if (allowance < 2 || (options.first && findings.all.length > 0)) return false;
      if (this.episodes > 0 && this.#isLate(ROUND_MS_MIN)) return !clock.isLate(ROUND_MS_MIN, false);
      if (options.varySeed) openings.moveHomeTo(this.#random.below(2 ** 31));
      const { tiles } = reach.all;
      await this.#playRound(project, this.#length, allowance);
      this.#findsTiles = reach.all.tiles > tiles * MAP_GROWTH;
      await findings.confirm(project);
    }
    return false;
  }

  #isLate(moreMs: number): boolean {
    const { clock, findings, targets, options } = this.#context;
    return clock.isLate(moreMs, findings.hasWork || (options.keep !== undefined && targets.waiting.length > 0));
  }

  /** While the map still grows, it gets as many steps as the stages do, and after that a third as many. */
  #countShare(climbs: boolean, steps: number): void {
    this.#climbingDue += climbs ? -steps : steps * (this.#findsTiles ? 1 : 3);
  }

  async #playRound(project: Project, length: number, allowance: number): Promise<void> {
    const { options, openings, sight } = this.#context;
    const isGuided = (sight.world || sight.seesLines) && !options.random;
    const [bySetting, ended, startedAt] = [
      new Map<Setting, [Runners, Runners]>(),
      new Map<Episode, Trial>(),
      performance.now(),
    ];
    const jobs = Math.min(options.jobs, Math.ceil(allowance / EPISODE_STEPS.first));
    let unspent = allowance;
    const start = (wanted: number): Episode => {
      const isWholeTape = openings.unplayed > 0;
      const { setting, lines: opening } = openings.next(this.#random);
      const climbs = !!isGuided && !isWholeTape && this.#climbingDue > 0 && length > EPISODE_STEPS.first;
      const [runners, traced] = bySetting.get(setting) ?? [
        runnersOf(setting, project, options.world ? { ...options, ...sight } : options),
        runnersOf({ ...setting, good: undefined }, project, { ...options, ...sight }),
      ];
      bySetting.set(setting, [runners, traced]);
      const own = climbs ? Math.min(wanted, opening.length + EPISODE_STEPS.climbing) : wanted;
      const steps = Math.min(
        unspent,
        opening.length > 0 ? Math.max(own, opening.length + EPISODE_STEPS.afterTape) : own,
      );
      const [number, random] = [this.episodes++, new Random(BigInt(this.#random.below(2 ** 31)))];
      const entropy = options.entropy ?? `hunt-${options.seed}-${number}`;
      unspent -= steps;
      this.#countShare(climbs, steps);
      const plan = {
        number,
        setting,
        runners,
        played: traced.runner,
        climbs,
        steps,
        wanted: Math.max(wanted, steps),
        entropy,
        opening,
        isWholeTape,
        random,
      };
      return new Episode(plan, { ...this.#context, project });
    };
    this.#isRoundOver = false;
    const playing: Episode[] = [];
    while (playing.length < jobs && unspent > 1) playing.push(start(Math.min(length, Math.floor(allowance / jobs))));
    try {
      for (let episode = playing[0]; episode; episode = playing[0]) {
        this.#isRoundOver ||= this.#isLate(this.#checkShare * (performance.now() - startedAt));
        const goesOn = await this.#advance(episode);
        playing.push(playing.shift() as Episode);
        if (goesOn) continue;
        const run = await this.#finish(episode);
        ended.set(playing.pop() as Episode, run);
        const played = Math.max(1, episode.spots.length);
        const [unused, left] = [episode.plan.steps - played, episode.plan.wanted - played];
        const mayGoOn = !this.#isRoundOver && !this.keepsEnding && ended.size < ROUND_EPISODES_MAX;
        unspent += unused;
        this.#countShare(episode.plan.climbs, -unused);
        if (left > 1 && unspent > 1 && mayGoOn) playing.push(start(left));
      }
      const playedAt = performance.now();
      await this.#check(ended);
      this.#checkShare = (performance.now() - playedAt) / (playedAt - startedAt);
    } finally {
      for (const episode of playing) episode.live.abandon();
      await Promise.allSettled(playing.map(({ live }) => live.done));
      for (const runners of [...bySetting.values()].flat()) await runners[Symbol.asyncDispose]();
    }
  }

  async #advance(episode: Episode): Promise<boolean> {
    const known = episode.checker.breaches.length;
    if (!(await episode.advance(this.#isRoundOver))) return false;
    this.steps++;
    for (const breach of episode.checker.breaches.slice(known))
      this.#suspect(['invariant', breachAsFault(breach)], episode);
    return true;
  }

  async #finish(episode: Episode): Promise<Trial> {
    const run = await episode.live.done;
    if (run.ending.kind === 'unframed')
      throw new SrTapeError('unframed', `The server's stream is not framed as expected: ${run.ending.reason}.`);
    const failure = await failureIn(run, episode.plan.played);
    if (failure) {
      episode.explorer.blameLast();
      episode.guide?.blameLast();
      this.#suspect(failure, episode);
    }
    this.#earlyEnds = run.ending.kind !== 'finished' && run.tape.steps < EARLY_ENDS.steps ? this.#earlyEnds + 1 : 0;
    const { isWholeTape, opening } = episode.plan;
    this.tapesCut += Number(isWholeTape && !failure && episode.lines.length < opening.length);
    this.wasInRealTime ||= run.pace === 'realtime';
    for (const name of episode.checker.applied) this.appliedInvariants.add(name);
    await this.#checkWorld(episode, run);
    return run;
  }

  /** A step's world is whole only after its snapshot has been answered, so these invariants wait for the episode's end. */
  async #checkWorld(episode: Episode, { tape }: Trial): Promise<void> {
    const { project, options } = this.#context;
    const invariants = this.#context.invariants.filter(({ readsWorld }) => readsWorld);
    if (!options.world || invariants.length === 0) return;
    const { breaches, applied } = await checkTape(tape, {
      ...project,
      invariants,
      worlds: worldsOf(tape, project.profile),
    });
    for (const name of applied) this.appliedInvariants.add(name);
    for (const breach of breaches) this.#suspect(['invariant', breachAsFault(breach)], episode);
    episode.checker.breaches.push(...breaches);
  }

  async #check(ended: Map<Episode, Trial>): Promise<void> {
    const sound = [...ended].filter(([, run]) => run.ending.kind !== 'stepping-lost');
    const checks = await inParallel(sound, this.#context.options.jobs, async ([episode, run]) => ({
      episode,
      run,
      trail: await withoutRejected(episode, run),
      ...(await differencesIn(episode, run)),
    }));
    for (const { episode, run, trail, found, steps, goodFailure } of checks) {
      this.#context.targets.take(episode, trail, run, found[0] && Math.min(...found.map(([, { step }]) => step)));
      this.goodFailure ??= goodFailure;
      this.steps += steps;
      for (const [kind, fault] of found) {
        // A snapshot that breaks an invariant also differs from a sound build's, and that is one fault.
        const isBreach = kind === 'diverged' && episode.checker.breaches.some(({ step }) => step === fault.step);
        if (!isBreach) this.#suspect([kind, fault], episode, kind !== 'diverged');
      }
    }
    // JSONL cannot say how its server was started.
    const candidates = checks.flatMap(({ episode: { plan, firstSteps }, trail: { lines }, found }) =>
      plan.setting.serverArgs === null && !plan.setting.saves && found.length === 0 ? [{ lines, firstSteps }] : [],
    );
    this.widest = widestOf([...this.widest, ...candidates]);
  }

  #suspect([kind, fault]: [FindingKind, Fault], episode: Episode, isOfCheck = false): void {
    const { plan } = episode;
    const entropy = isOfCheck ? checkEntropyOf(plan.entropy) : plan.entropy;
    const suspicion = { kind, fault, trail: cutTrail(episode, fault.step), setting: plan.setting, entropy };
    const isNew = this.#context.findings.suspect({ ...suspicion, foundAfter: this.steps });
    this.#isRoundOver ||= isNew && this.#context.options.first === true;
  }
}
