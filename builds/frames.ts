// Which frames of a stack are the game's own.
import { existsSync } from 'node:fs';
import { FOREIGN_FRAME } from './probe/probe.ts';
import type { Frame, Program } from './symbols.ts';

export type GameFrame = Frame & { file: string };

const STANDARD_FILE = /^\/rustc\/|^\/rust\/deps\/|\/lib\/rustlib\//;
const STANDARD_FUNCTION = /^<*&?(mut )?(\w+ as )?(std|core|alloc|hashbrown|__rustc)::|^__r(ust|dl)_/;
const BORROWED_FILE = /\/registry\/src\/|\/git\/checkouts\/|\/vendor\/|^\/usr\/(include|lib|share)\//;

export function isStandard({ file, function: name }: Frame): boolean {
  return file === undefined ? STANDARD_FUNCTION.test(name) : STANDARD_FILE.test(file);
}

export function isGames<One extends Frame>(frame: One): frame is One & GameFrame {
  const { file } = frame;
  return file !== undefined && !STANDARD_FILE.test(file) && !BORROWED_FILE.test(file) && existsSync(file);
}

/** Past this, the game's next frame only runs the loop, and the frames depend on which thread did the work. */
export const RUNS_THE_GAME = /^<*(bevy_ecs::schedule|bevy_app|bevy_tasks|async_(executor|task)|tokio::runtime|rayon)/;
/** A stack this deep has overflowed, at a point that changes from run to run. Only the calls that repeat belong to the fault. */
const OVERFLOW = { depth: 250, repeats: 3 };

/** The calls that led to a crash, innermost first, each once. Without line tables, those of dependencies are among them. */
export async function framesOfCrash(program: Program, stack: number[]): Promise<(Frame & { address: number })[]> {
  const repeats = (address: number): boolean => stack.filter((other) => other === address).length >= OVERFLOW.repeats;
  const hasOverflowed = stack.length >= OVERFLOW.depth && stack.some(repeats);
  const addresses = [...new Set(hasOverflowed ? stack.filter(repeats).sort((left, right) => left - right) : stack)];
  // Without symbols, nothing shows where the game's frames end.
  if (program.functions.length === 0 && !hasOverflowed) return [];
  const framesAt = await program.framesAt(addresses);
  const frames = addresses
    .filter((address) => address !== FOREIGN_FRAME)
    .flatMap((address) => framesAt(address).map((frame) => ({ ...frame, address })));
  const end = frames.findIndex((frame) => RUNS_THE_GAME.test(frame.function));
  return frames
    .slice(0, end < 0 ? undefined : end)
    .filter((frame) => (frame.file === undefined ? !isStandard(frame) : isGames(frame)));
}
