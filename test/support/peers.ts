import { execFile, execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { PACKAGE_ROOT } from '../../wire/package.ts';

export const RUST_CRATE = join(PACKAGE_ROOT, 'test', 'peers', 'rust');
export const RUST_PEER = join(RUST_CRATE, 'target', 'release', 'settled-reach-server');

/** Variables under which cargo takes Debian's crates, and needs no network. Without those, it uses its own source. */
export function cargoEnvironment(): Record<string, string> {
  const manifest = debianFiles('librust-rmp-serde-dev').find((path) => path.endsWith('/Cargo.toml'));
  if (!manifest) return {};
  const home = join(RUST_CRATE, 'target', 'cargo-home');
  const config = `[source.crates-io]\nreplace-with = "debian"\n[source.debian]\ndirectory = "${dirname(dirname(manifest))}"\n`;
  mkdirSync(home, { recursive: true });
  if (!existsSync(join(home, 'config.toml'))) writeFileSync(join(home, 'config.toml'), config);
  return { CARGO_HOME: home, CARGO_NET_OFFLINE: 'true' };
}

function debianFiles(name: string): string[] {
  try {
    return execFileSync('dpkg', ['-L', name], { encoding: 'utf8', stdio: 'pipe' }).split('\n');
  } catch {
    return [];
  }
}

export async function buildRustPeer(): Promise<void> {
  const env = { ...process.env, ...cargoEnvironment(), CARGO_TARGET_DIR: join(RUST_CRATE, 'target') };
  await promisify(execFile)('cargo', ['build', '--release', '--quiet'], { cwd: RUST_CRATE, env });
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

export function runGodot(script: string, variables: Record<string, string>): Promise<{ stdout: string }> {
  const options = {
    cwd: join(PACKAGE_ROOT, 'test', 'peers', 'godot'),
    env: { ...process.env, ...variables },
    timeout: 90_000,
  };
  return promisify(execFile)('godot3-server', ['-s', script], options);
}
