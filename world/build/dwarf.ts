// What a traced program's DWARF says. native/world/layouts reads it with gimli, and is compiled on first use.

import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { shellLine } from '../../base/shell.ts';
import { runCommandLine } from '../../builds/command-line.ts';
import { NATIVE, tracedCache } from '../../builds/traced/cache.ts';

/** An entry of DWARF, with its children. `type` is a key of `DwarfTypes.types`. */
export interface Entry {
  tag: string;
  name: string;
  type?: number;
  size?: number;
  offset?: number;
  count?: number;
  /** A variant's tag, in decimal. */
  value?: string | null;
  parts: Entry[];
}

export interface DwarfTypes {
  types: Record<number, Entry>;
  roots: [marker: number, type: number][];
  /** `type` is the vtable's own, whose `type` is the one that it is for. */
  vtables: [address: number, trait: string, type: number][];
}

export interface DwarfFunction {
  start: number;
  end: number;
  rows: [address: number, returns: boolean][];
}

export const readTypes = (program: string, signal: AbortSignal | undefined): Promise<DwarfTypes> =>
  read('types', program, signal);

/** By source file. */
export const readLines = (program: string, signal: AbortSignal | undefined): Promise<Record<string, DwarfFunction[]>> =>
  read('lines', program, signal);

async function read<Result>(what: string, program: string, signal: AbortSignal | undefined): Promise<Result> {
  const target = await tracedCache('layouts');
  const tool = join(target, 'release', 'layouts');
  if (!existsSync(tool)) {
    const manifest = join(NATIVE, 'world', 'layouts', 'Cargo.toml');
    const line = shellLine(['cargo', 'build', '--release', '--locked', '--manifest-path', manifest]);
    const env = {
      ...process.env,
      CARGO_TARGET_DIR: target,
      CARGO_BUILD_BUILD_DIR: target,
      CARGO_BUILD_TARGET: undefined,
    };
    await runCommandLine(line, { cwd: target, env, signal, failure: "sr-tape's reader of types does not build" });
  }
  return JSON.parse((await promisify(execFile)(tool, [what, program], { signal, maxBuffer: 2 ** 29 })).stdout);
}
