// Where each episode starts: in which setting, and with which inputs of a given tape.

import type { Random } from '../../base/random.ts';
import type { ProcessBuild } from '../../builds/build.ts';
import { startedAsRecorded } from '../../builds/origin.ts';
import type { Project } from '../../config/project.ts';
import { openSource } from '../../replayer/source.ts';
import { inputLines } from '../../store/input-lines.ts';
import type { ServerOrigin } from '../../store/metadata.ts';
import { hasSaves } from '../../store/start-state.ts';
import { field } from '../../wire/access.ts';
import type { Value } from '../../wire/value.ts';
import { ActionSet } from './action-set.ts';
import type { Aim } from './aim.ts';
import { Areas } from './areas.ts';
import { FatalActions } from './fatal-actions.ts';
import { InteractionsByTile } from './interactions.ts';
import { type Effects, LearnedMap } from './learned-map.ts';
import { Novelty } from './novelty.ts';
import { argsIfOther, type Builds, type Setting, withSeed } from './setting.ts';
import { Stages } from './stages/stages.ts';
import { Topics } from './stages/topics.ts';

export interface Opening {
  setting: Setting;
  lines: Value[][];
}

export interface GivenTape {
  lines: Value[][];
  server: ServerOrigin | undefined;
  saves?: Setting['saves'];
}

export async function readGiven(project: Project, reference: string): Promise<GivenTape> {
  await using source = await openSource(project, reference);
  const lines: Value[][] = [];
  for await (const inputs of inputLines(source.script, project.profile, project.reporter.warn)) lines.push(inputs);
  const { start, label } = source.script.source;
  return {
    lines,
    server: source.tape?.header.server,
    saves: start && hasSaves(start) ? { tape: label, start } : undefined,
  };
}

const FROM_TAPE_ONE_IN = 3;

export class Openings {
  readonly actionSet: ActionSet;
  /** The setting of an episode that starts from nothing. */
  home: Setting;
  readonly #builds: Builds;
  readonly #tapes: Opening[];
  readonly #unplayed: Opening[];
  readonly #tried = new Novelty();
  readonly #effects: Effects = new Map();
  #settings = 0;

  constructor(builds: Builds, given: GivenTape[], { profile, config }: Project, aim: Aim, playsWhole: boolean) {
    const played = given.flatMap(({ lines }) =>
      lines.flat().flatMap((input) => field(input, profile.fieldNames.action) ?? []),
    );
    this.actionSet = new ActionSet(profile, played, aim);
    this.#builds = builds;
    const settings = new Map<string, Setting>();
    this.#tapes = given.map(({ lines, server, saves }) => {
      const fresh = { ...this.#newWorld((build) => startedAsRecorded(build, server, config) as ProcessBuild), saves };
      const key = `${fresh.serverArgs} ${saves?.tape}`;
      const setting = settings.get(key) ?? fresh;
      settings.set(key, setting);
      return { setting, lines };
    });
    this.#unplayed = playsWhole ? [...this.#tapes] : [];
    this.home = this.#tapes[0]?.setting ?? this.#newWorld((build) => build);
  }

  /** How many tapes have yet to be played. */
  get unplayed(): number {
    return this.#unplayed.length;
  }

  moveHomeTo(seed: number): void {
    this.home = this.#newWorld((build) => withSeed(build, seed));
  }

  /** Each tape once, whole. After that, some episodes start with part of one. */
  next(random: Random): Opening {
    const unplayed = this.#unplayed.shift();
    if (unplayed) return unplayed;
    const tape = this.#tapes.length > 0 ? this.#tapes[random.below(FROM_TAPE_ONE_IN * this.#tapes.length)] : undefined;
    return tape
      ? { ...tape, lines: tape.lines.slice(0, random.below(tape.lines.length + 1)) }
      : { setting: this.home, lines: [] };
  }

  #newWorld(start: (build: ProcessBuild) => ProcessBuild): Setting {
    const { build, good } = this.#builds;
    const knowledge = {
      map: new LearnedMap(this.#settings++, this.#effects),
      areas: new Areas(),
      interactions: new InteractionsByTile(),
      fatalActions: new FatalActions(),
      tried: this.#tried,
      actionSet: this.actionSet,
      stages: new Stages(),
      topics: new Topics(),
    };
    return { build: start(build), good: good && start(good), serverArgs: argsIfOther(start(build), build), knowledge };
  }
}
