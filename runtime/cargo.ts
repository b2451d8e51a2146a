import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { realPathOf } from '../base/paths.ts';
import { shellWord } from '../base/shell.ts';

/** The part of `cargo metadata` that sr-tape reads. */
export interface CargoLayout {
  workspace_root: string;
  target_directory: string;
  /** From cargo 1.91 on. */
  build_directory?: string;
  packages: {
    manifest_path: string;
    default_run: string | null;
    targets: { name: string; kind: string[]; src_path: string }[];
  }[];
}

/** Only cargo knows what its variables and config files come to. Nothing if it cannot say. */
export async function askCargo(crate: string, env: NodeJS.ProcessEnv = {}): Promise<CargoLayout | undefined> {
  const args = ['metadata', '--no-deps', '--offline', '--format-version', '1'];
  const options = { cwd: crate, env: { ...process.env, ...env }, maxBuffer: 2 ** 28 };
  return promisify(execFile)('cargo', args, options)
    .then(({ stdout }): CargoLayout => JSON.parse(stdout))
    .catch(() => undefined);
}

/** The `cargo run` that starts a crate's server, also where the crate has other programs. */
export function cargoRun(crate: string, layout: CargoLayout | undefined): string {
  const own = layout?.packages.filter(({ manifest_path }) => realPathOf(dirname(manifest_path)) === realPathOf(crate));
  const packages = own?.length ? own : (layout?.packages ?? []);
  const programs = packages.flatMap(({ targets }) => targets.filter(({ kind }) => kind.includes('bin')));
  const main = programs.filter(({ src_path }) => /[/\\]src[/\\]main\.rs$/.test(src_path));
  const servers = programs.filter(({ name }) => /server/.test(name));
  const chosen = main.find((program) => servers.includes(program)) ?? (servers.length === 1 ? servers : main)[0];
  const needsName = programs.length > 1 && !own?.[0]?.default_run;
  return `cargo run --quiet${needsName && chosen ? ` --bin ${shellWord(chosen.name)}` : ''}`;
}
