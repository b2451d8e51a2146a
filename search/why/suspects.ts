// Sorts the stacks that the probe has seen by the place in the source that they come from.

import { type GameFrame, isGames, isStandard } from '../../builds/frames.ts';
import { FOREIGN_FRAME, type Kind, type Stack } from '../../builds/probe/probe.ts';
import { isNewer } from '../../builds/sites.ts';
import type { Frame, Program } from '../../builds/symbols.ts';

/** Calls that are varied together. */
export interface Suspect {
  kind: Kind;
  /** Its number for the probe. */
  site: number;
  stacks: bigint[];
  /** The game's line. Absent where a library acts on its own, or for more than one of the game's lines. */
  frame: GameFrame | undefined;
  /** The innermost function that is not part of Rust's own library. */
  caller: string;
  /** Without a line: the last function before the game's own code. */
  entry: string;
  /** It reads the clock only in order to sleep. */
  isWaiting: boolean;
  /** Its stacks, by the next line of the game's that leads there. */
  byCaller: Map<string, { frame: GameFrame | undefined; stacks: bigint[] }>;
}

/** Between a call and the game's frame, these mean that the game only started a loop, or added a plugin. */
const FRAMEWORK = /^<*&?(mut )?(bevy_(app|ecs|time|tasks)|tokio::runtime|async_executor|rayon)/;
/** These make something once, which every later caller shares. */
const MADE_ONCE = /thread_local|::LocalKey|::[Oo]nce(_lock|_cell|Lock|Cell|Box)?\b|::Lazy|lazy_static/;
const WAITING = /futex|park|mpmc|mpsc|[cC]ondvar|sleep|^<?tokio::(runtime|time::(interval|timeout))|schedule_runner/;
const CLOCK_WRAPPER = /^<?tokio::time::(instant|clock)/;
const A_LIBRARY: Frame = { function: 'a shared library', file: undefined, line: 0 };
/** Without symbols, stacks are taken for one place if they begin alike. */
const NAMELESS_DEPTH = 6;

export class Suspects {
  /** A source file that was changed after the program was built, so that its lines have moved. */
  staleFile: string | undefined;
  readonly #program: Program;
  readonly #byPlace = new Map<string, Suspect>();
  readonly #frames = new Map<bigint, Frame[]>();
  #learning: Promise<unknown> = Promise.resolve();

  constructor(program: Program) {
    this.#program = program;
  }

  of(...kinds: Kind[]): Suspect[] {
    return [...this.#byPlace.values()].filter(({ kind }) => kinds.includes(kind));
  }

  framesOf({ id }: Pick<Stack, 'id'>): Frame[] {
    return this.#frames.get(id) ?? [];
  }

  /** In the order in which the runs were started, so that each site gets the same number every time. */
  learn(coming: Promise<Stack[]>): Promise<unknown> {
    this.#learning = this.#learning.then(async () => {
      const unknown = (await coming).filter(({ id }) => !this.#frames.has(id));
      const framesAt = await this.#program.framesAt(unknown.flatMap(({ frames }) => frames));
      for (const stack of unknown)
        this.#add(
          stack,
          stack.frames.flatMap((address) => (address === FOREIGN_FRAME ? A_LIBRARY : framesAt(address))),
        );
    });
    return this.#learning;
  }

  #add({ id, kind, frames: addresses }: Stack, frames: Frame[]): void {
    this.#frames.set(id, frames);
    const [own, outer] = gameLineIn(frames, kind);
    const callerAt = frames.findIndex((frame) => !isStandard(frame) && !CLOCK_WRAPPER.test(frame.function));
    const caller = frames[callerAt]?.function ?? '';
    const key = `${kind} ${own ? placeOf(own) : caller || addresses.slice(0, NAMELESS_DEPTH)}`;
    const isWaiting = frames.slice(0, callerAt + 1).some((frame) => !isGames(frame) && WAITING.test(frame.function));
    const entry =
      frames.slice(0, Math.max(frames.findIndex(isGames), 0)).findLast((frame) => !isStandard(frame))?.function ??
      caller;
    const site = this.#byPlace.size + 1;
    const suspect: Suspect = this.#byPlace.get(key) ?? {
      kind,
      site,
      stacks: [],
      frame: own,
      caller,
      entry,
      isWaiting,
      byCaller: new Map(),
    };
    this.#byPlace.set(key, suspect);
    suspect.stacks.push(id);
    if (!own) return;
    // A closure's caller is the function around it, which says nothing new.
    const [next] = gameLineIn(
      outer.filter((frame) => !own.function.startsWith(frame.function)),
      kind,
    );
    const call = suspect.byCaller.get(placeOf(next)) ?? { frame: next, stacks: [] };
    suspect.byCaller.set(placeOf(next), { ...call, stacks: [...call.stacks, id] });
    if (isNewer(own.file, this.#program.path)) this.staleFile = own.file;
  }
}

function placeOf(frame: GameFrame | undefined): string {
  return `${frame?.file}:${frame?.line}`;
}

/** The innermost line of the game's, if the call is that line's own doing, and the frames beyond it. */
function gameLineIn(frames: Frame[], kind: Kind): [GameFrame | undefined, Frame[]] {
  const at = frames.findIndex(isGames);
  const isOthersDoing = (frame: Frame): boolean =>
    frame === A_LIBRARY || FRAMEWORK.test(frame.function) || MADE_ONCE.test(frame.function);
  // Every map's seed comes through a thread-local of std's.
  const from = kind === 'map' ? frames.findIndex(({ function: name }) => /RandomState|Hash(Map|Set)/.test(name)) : 0;
  if (at < 0 || kind === 'thread keys' || frames.slice(Math.max(from, 0), at).some(isOthersDoing))
    return [undefined, []];
  return [frames[at] as GameFrame, frames.slice(at + 1)];
}
