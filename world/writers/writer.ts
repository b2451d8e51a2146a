import { type Site, siteAt } from '../../builds/sites.ts';
import type { Chain, Line } from './lines.ts';

/** A line that wrote a value. */
export interface Writer extends Site {
  /** The outermost of the game's functions, which Bevy called. */
  system: string | null;
  /** Every line of the game's that was running, innermost first, where there were several. */
  calls: Site[];
}

/** Where it is not known which of several chains led to a command, only the line that they share is named. */
export async function writerOf(chains: Chain[], chosen?: Line): Promise<Writer | null> {
  const lines = chains[0]?.lines.slice(0, chains.length > 1 ? 1 : undefined) ?? [];
  const [line = lines[0], systems] = [
    chosen,
    new Set(chains.map((chain) => chain.lines.at(-1)?.function.replace(/^\w+::main$/, ''))),
  ];
  if (!line) return null;
  const calls = lines.length > 1 ? await Promise.all(lines.map(siteAt)) : [];
  return { ...(await siteAt(line)), system: (systems.size === 1 && [...systems][0]) || null, calls };
}
