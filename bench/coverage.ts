// A suite with coverage, beside the same suite and build without.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { copyRustPeer, RUST_CRATE } from '../test/support/peers.ts';
import { buildDebugPeer, walkOf } from '../test/support/planted.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { SERVER } from '../test/support/village.ts';
import { race, Scoreboard, seconds } from './measure.ts';

const [TAPES, STEPS, TIMES_MAX] = [6, 400, 1.5];

await buildDebugPeer();
await using box = new Sandbox();
copyRustPeer(box);
cpSync(join(RUST_CRATE, 'content'), box.path('content'), { recursive: true });
Object.assign(box.env, { CARGO_PROFILE_DEV_DEBUG: 'true', XDG_DATA_HOME: join(box.root, 'data') });
const args = '[--campaign, --town, --test-mode, --port, "0"]';
box.write(
  'sr-tape.yaml',
  `builds:\n  current: { command: cargo run --quiet, args: ${args} }\n  file: { command: ${SERVER}, args: ${args} }\n`,
);
await box.run('replay', box.write('walk.jsonl', walkOf(STEPS)), '--against', 'current', '--name', 'walk');
for (let number = 0; number < TAPES; number++) await box.run('export', 'walk', '--out', `tapes/${number}.srtape`);

async function suite(...flags: string[]): Promise<void> {
  const { code, stdout, stderr } = await box.run('suite', 'tapes', ...flags);
  if (code !== 0) throw new Error(stdout + stderr);
}

// This makes the traced build.
await suite('--against', 'current', '--runs', '1', '--coverage', 'lcov.info');
const board = new Scoreboard();
for (const words of ['current', 'current --runs 1', 'file', 'file --runs 1']) {
  const [plain, covered] = [[], ['--coverage', 'lcov.info']].map(
    (more) => () => suite('--against', ...words.split(' '), ...more),
  );
  const works = [plain, covered] as (() => Promise<void>)[];
  const [without = 0, withIt = 0] = await race(3, ...works);
  board.add(
    `--against ${words}`,
    `${seconds(withIt)}, ${(withIt / without).toFixed(2)} times`,
    `${seconds(without)} without`,
    withIt <= TIMES_MAX * without,
  );
}
board.print();
