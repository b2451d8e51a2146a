import { execFile, execFileSync } from 'node:child_process';
import { copyFileSync, cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { PACKAGE_ROOT } from '../../base/package.ts';
import type { Sandbox } from './sandbox.ts';
import { warmCargo } from './warm-cargo.ts';

const run = promisify(execFile);

export const GODOT_PROJECT = join(PACKAGE_ROOT, 'test', 'peers', 'godot');
export const RUST_CRATE = join(PACKAGE_ROOT, 'test', 'peers', 'rust');
export const RUST_TARGET = join(RUST_CRATE, 'target');
export const RUST_PEER = join(RUST_TARGET, 'plain');
/** The same, built with Bevy's `multi_threaded`. */
export const THREADED_PEER = join(RUST_TARGET, 'threaded');

/** The usual ways to write a server's loop, as builds. `binaries` can name copies of the two peers. */
export function loopsOf([plain, threaded] = [RUST_PEER, THREADED_PEER]): Record<string, string> {
  return {
    'a manual loop': `${plain} --loop manual`,
    ScheduleRunnerPlugin: `${plain} --loop runner`,
    'ScheduleRunnerPlugin, I/O in FixedUpdate': `${plain} --loop runner --fixed-io`,
    'no wait, I/O in FixedUpdate': `${plain} --loop no-wait --fixed-io`,
    'no wait, I/O in Update': `${plain} --loop no-wait`,
    'multi_threaded, one worker': `${threaded} --loop runner --threads 1`,
    'multi_threaded, many workers': `${threaded} --loop runner --threads 8`,
    'a reader thread': `${plain} --reader-thread`,
    'tokio interval': `${plain} --loop tokio`,
    'tokio interval, many threads': `${plain} --loop tokio-pool`,
  };
}

export const MOVEMENTS = ['tick', 'delta', 'timer', 'fixed'];

/** Builds both peers, and copies them to these paths. `flags` are cargo's settings for the peer's own code. */
async function buildBoth([plain, threaded]: [string, string], flags: string[]): Promise<[string, string]> {
  const options = { cwd: RUST_CRATE, env: { ...process.env, CARGO_TARGET_DIR: RUST_TARGET } };
  for (const [copy, features] of [
    [threaded, 'multi_threaded'],
    [plain, ''],
  ] as const) {
    const settings = flags.flatMap((flag) => ['--config', `profile.release.package.settled-reach-server.${flag}`]);
    await run('cargo', ['build', '--release', '--locked', '--quiet', `--features=${features}`, ...settings], options);
    // A copy that is running cannot be written to.
    rmSync(copy, { force: true });
    copyFileSync(join(RUST_TARGET, 'release', 'settled-reach-server'), copy);
  }
  return [plain, threaded];
}

export async function buildRustPeer(): Promise<void> {
  await buildBoth([RUST_PEER, THREADED_PEER], []);
}

/** The same source, compiled with other settings. */
export function rebuildRustPeer(folder: string): Promise<[string, string]> {
  return buildBoth([join(folder, 'plain'), join(folder, 'threaded')], ['opt-level=1', 'debug=1']);
}

/** Makes a folder of the sandbox a crate with the peer's source. */
export function copyRustPeer(box: Sandbox, folder = '.'): void {
  warmCargo(box, RUST_TARGET);
  for (const name of ['Cargo.toml', 'Cargo.lock', 'src'])
    cpSync(join(RUST_CRATE, name), box.path(folder, name), { recursive: true });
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
