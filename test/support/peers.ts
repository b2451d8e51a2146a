import { execFile, execFileSync } from 'node:child_process';
import { copyFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { PACKAGE_ROOT } from '../../base/package.ts';

const run = promisify(execFile);

const GODOT_PROJECT = join(PACKAGE_ROOT, 'test', 'peers', 'godot');
export const RUST_CRATE = join(PACKAGE_ROOT, 'test', 'peers', 'rust');
export const RUST_PEER = join(RUST_CRATE, 'target', 'release', 'settled-reach-server');
/** The same, built with Bevy's `multi_threaded`. */
export const THREADED_PEER = `${RUST_PEER}-threaded`;

export async function buildRustPeer(): Promise<void> {
  const options = { cwd: RUST_CRATE, env: { ...process.env, CARGO_TARGET_DIR: join(RUST_CRATE, 'target') } };
  const build = (...flags: string[]) => run('cargo', ['build', '--release', '--locked', '--quiet', ...flags], options);
  await build('--features', 'multi_threaded');
  copyFileSync(RUST_PEER, THREADED_PEER);
  await build();
}

/** Makes `folder` a crate with the peer's source. */
export function copyRustPeer(folder: string): void {
  for (const name of ['Cargo.toml', 'Cargo.lock', 'src'])
    cpSync(join(RUST_CRATE, name), join(folder, name), { recursive: true });
}

/** One line of output for each line of input. `src/tools.rs` lists the tools. */
export function askSerde(tool: string, lines: string[]): string[] {
  const options = { input: `${lines.join('\n')}\n`, encoding: 'utf8', maxBuffer: 2 ** 28 } as const;
  return execFileSync(RUST_PEER, ['--tool', tool], options).trimEnd().split('\n');
}

/** The step on which the Rust peer applied each batch, from its own log. */
export function appliedSteps(log: string): number[] {
  return Array.from(log.matchAll(/applied a batch on step (\d+)/g), ([, step]) => Number(step));
}

export function runGodot(
  script: string,
  variables: Record<string, string>,
  project = GODOT_PROJECT,
): Promise<{ stdout: string; stderr: string }> {
  const options = { env: { ...process.env, ...variables }, timeout: 90_000 };
  return run('godot', ['--headless', '--path', project, '--script', script], options);
}

/** Makes `folder` a Godot project in which `Messagepack` and `GdUnitTestSuite` are known by name. */
export async function copyGodotPeer(folder: string): Promise<void> {
  cpSync(GODOT_PROJECT, folder, { recursive: true });
  await run('godot', ['--headless', '--path', folder, '--import'], { timeout: 90_000 });
}
