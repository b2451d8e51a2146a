// A traced build: the game's own crates again, unoptimised and with line tables, in our cache.
import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { isInside } from '../../base/paths.ts';
import { shellLine } from '../../base/shell.ts';
import { cacheFolder } from '../cache.ts';
import { type CargoProgram, cargoBuildWords, sourcesOf } from '../cargo.ts';
import { runCommandLine } from '../command-line.ts';

export interface Trace {
  /** Where the program goes, since another trace may overwrite cargo's. */
  out: string;
  signal?: AbortSignal;
}

const LINES = ['opt-level=0', 'debuginfo=1', 'strip=none', 'split-debuginfo=off'];

/** Cargo calls it for the workspace's crates alone, and keeps their output apart for each wrapper's path. */
function wrapperFor(settings: string[]): string {
  return `#!/bin/sh
case " $* " in *" build_script_"* | *" proc-macro "* | *" -vV "* | *" --print"*) exec "$@" ;; esac
# Without optimisation, rustc would turn on assertions that the user's build lacks.
case " $* " in *" debug-assertions"*) ;; *" opt-level="[123sz]*) set -- "$@" -C debug-assertions=off ;; esac
# It would also call a lightly optimised dependency's copy of a generic, in which the probe finds nothing to replace.
case " $* " in *" opt-level="[123sz]*) export RUSTC_BOOTSTRAP=1 && set -- "$@" -Z share-generics=no ;; esac
exec "$@" ${shellLine(settings.flatMap((setting) => ['-C', setting]))}
`;
}

/** Gives the source files that it was built from. */
export async function buildTraced(program: CargoProgram, { out, signal }: Trace): Promise<string[]> {
  const nameFor = (text: string): string => hash('sha256', text).slice(0, 12);
  const target = await cacheFolder(join('traced', nameFor(program.root)));
  const script = wrapperFor(LINES);
  const wrapper = join(target, `rustc-${nameFor(script)}.sh`);
  if (!existsSync(wrapper)) await writeFileAtomic(wrapper, script, { mode: 0o755 });
  // With --locked, cargo does not write the user's lock file.
  const words = [...cargoBuildWords(program), '--locked', '--config', `profile.${program.profile}.lto=false`];
  const env = {
    ...process.env,
    CARGO_TARGET_DIR: target,
    CARGO_BUILD_BUILD_DIR: target,
    RUSTC_WORKSPACE_WRAPPER: wrapper,
  };
  await runCommandLine(shellLine(words), { cwd: program.crate, env, signal, failure: 'The traced build failed' });
  await copyFile(join(target, program.output), out);
  return (await sourcesOf(join(target, program.output))).filter((path) => !isInside(target, path));
}
