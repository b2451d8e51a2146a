// What a tape says about the machine that made it, and how to leave that out.
import { homedir } from 'node:os';
import { logOf } from '../log.ts';
import { startFlagsIn, type TapeHeader } from '../metadata.ts';
import type { Tape } from '../tape.ts';

export const PRIVATE_PARTS = ['paths', 'args', 'log'] as const;

export type PrivatePart = (typeof PRIVATE_PARTS)[number];

const LEFT_OUT = '(left out)';

/** A command line has both paths and arguments, so it goes with either. */
export function headerWithout(parts: string[], whole: TapeHeader): TapeHeader {
  const header = parts.length === 0 ? whole : { ...whole, leftOut: [...new Set([...(whole.leftOut ?? []), ...parts])] };
  const [paths, args] = [parts.includes('paths'), parts.includes('args')];
  if (!paths && !args) return header;
  const { server, source } = header;
  const startFlags = args ? [] : startFlagsIn(server.command ?? '');
  return {
    ...header,
    source: paths && source ? source.replace(/^.*[/\\]/s, '') : source,
    server: {
      ...server,
      build: /^[\w.:-]+$/.test(server.build) ? server.build : LEFT_OUT,
      command: server.command && [LEFT_OUT, ...startFlags].join(' '),
      args: args ? null : server.args,
      cwd: paths ? null : server.cwd,
    },
  };
}

/** Of the parts that stay, those that seem to have a path. In the log, that is this user's home folder or the server's. */
export async function partsWithPaths(parts: PrivatePart[], tape: Tape): Promise<PrivatePart[]> {
  const { cwd, args } = tape.header.server;
  const folders = [homedir(), cwd ?? ''].filter(({ length }) => length > 1);
  const hasPath = (text: string): boolean => folders.some((folder) => text.includes(folder));
  const found: PrivatePart[] = !parts.includes('args') && args?.some((arg) => /[/\\]/.test(arg)) ? ['args'] : [];
  for await (const { text } of parts.includes('log') ? [] : logOf(tape)) if (hasPath(text)) return [...found, 'log'];
  return found;
}
