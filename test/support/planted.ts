// The faults that are planted in the Bevy peer for `why`, and the lines that may be named for each.
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { promisify } from 'node:util';
import type { Cause } from '../../search/why/result.ts';
import { copyRustPeer, RUST_CRATE, RUST_TARGET } from './peers.ts';
import { seeded } from './player.ts';
import { repositoryIn } from './repository.ts';
import type { Sandbox } from './sandbox.ts';

/** By cause. Those of Bevy's Time are a `--movement`, and the others a `--fault`. */
export const PLANTED: Partial<Record<Cause, string[]>> = {
  'hash-order': [
    'hash-set',
    'query-order',
    'mover-order',
    'suspicion',
    'tied-vote',
    'float-sum',
    'helper-map',
    'parsed-map',
    'late-map',
    'rare-map',
  ],
  clock: ['wall-seed', 'time-budget', 'cooldown', 'delta', 'timer', 'fixed'],
  randomness: ['unseeded', 'os-roll', 'urandom'],
  address: ['pointer-seed', 'pointer-order'],
  race: ['race', 'unordered-systems', 'racing-movers', 'old-rumour'],
  crash: ['teleport-crash', 'library-panic', 'abort'],
};

export function flagsFor(fault: string): string {
  return `--town ${['delta', 'timer', 'fixed'].includes(fault) ? '--movement' : '--fault'} ${fault}`;
}

/** As `file:line`, from the crate's `src`. */
export function plantedLines(fault: string, crate: string = RUST_CRATE): string[] {
  const source = join(crate, 'src');
  const files = readdirSync(source, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.rs'));
  return files.flatMap((file) =>
    readFileSync(join(source, file), 'utf8')
      .split('\n')
      .flatMap((text, index) =>
        text.split('// planted: ')[1]?.split(', ').includes(fault) ? [`${file}:${index + 1}`] : [],
      ),
  );
}

export function namedLines({ sites }: { sites: { file: string; line: number }[] }): string[] {
  return [...new Set(sites.map(({ file, line }) => `${file.replace(/^(.*\/)?src\//, '')}:${line}`))];
}

/** Gives the binary. */
export async function cargoBuild(crate: string, target: string, ...flags: string[]): Promise<string> {
  // As much debug information as a game's own build has.
  const env = { ...process.env, CARGO_TARGET_DIR: target, CARGO_PROFILE_DEV_DEBUG: 'true' };
  await promisify(execFile)('cargo', ['build', '--locked', '--quiet', ...flags], { cwd: crate, env });
  return join(target, flags.includes('--release') ? 'release' : 'debug', 'settled-reach-server');
}

export function buildDebugPeer(isThreaded = false): Promise<string> {
  const target = join(RUST_TARGET, isThreaded ? 'with-threads' : '');
  return cargoBuild(RUST_CRATE, target, ...(isThreaded ? ['--features=multi_threaded'] : []));
}

/** A walk with an input on every other step. Near its end the player sprints, teleports and pauses. */
export function walkOf(steps: number): string {
  const random = seeded(7);
  const ending = ['ToggleStanceUp', 'MoveEast', 'TeleportToHub', 'MoveWest', 'MoveWest', 'Pause', 'Unpause'];
  return Array.from({ length: steps - 1 }, (_, tick) => {
    const move =
      tick % 2 === 0 ? ['MoveEast', 'MoveWest', 'MoveNorth', 'MoveSouth'][Math.floor(random() * 4)] : undefined;
    const action = ending[tick - (steps - 30)] ?? move;
    return `${action ? JSON.stringify({ tick, action }) : ''}\n`;
  }).join('');
}

type Edit = [file: string, from: string, to: string];

/** Changes that do no harm: a rename over two hunks, a comment, a reworded log line and a new one. */
const INNOCENT: Edit[] = [
  ['observer.rs', 'fn visible_entity(', 'fn as_seen('],
  ['observer.rs', 'map(visible_entity)', 'map(as_seen)'],
  ['simulation.rs', 'pub struct GameClock {', 'pub struct GameClock {\n    /// It stands still in a pause.'],
  ['main.rs', 'loading content', 'loading the content'],
  [
    'town/chores.rs',
    '    register.seen.extend(present);',
    '    debug!(count = present.len(), "a census");\n    register.seen.extend(present);',
  ],
];

/** Each is guilty through its last edit. */
export const CHANGES: Record<string, Edit[]> = {
  'a constant': [['town/chores.rs', 'id % 7', 'id % 5 + 1']],
  'a sort that was dropped': [
    ['observer.rs', '            entities.sort_by_key(|entity| entity.entity_id);', '            entities.reverse();'],
  ],
  'a new import and its use': [
    ['guard.rs', 'use std::time::Duration;', 'use std::ops::Neg;\nuse std::time::Duration;'],
    ['guard.rs', 'else { -0.25 }', 'else { 0.5_f32.neg() }'],
  ],
};

/** Makes the sandbox a checkout of the peer, with a few commits that are tagged `good` at the first. */
export function townHistory(box: Sandbox) {
  copyRustPeer(box, 'server');
  const { git, commit } = repositoryIn(box);
  git('tag', 'good', commit('A town', { '.gitignore': 'target\nrecordings\n*.jsonl\n' }));
  const edit = ([file, from, to]: Edit): string => {
    const path = relative(box.dir, box.path('server', 'src', file));
    const [before = '', ...after] = box.read(path).split(from);
    box.write(path, before + to + after.join(from));
    return `${file}:${before.split('\n').length}`;
  };
  const pad = (count: number): void => {
    for (let index = 0; index < count; index++) commit('Take notes', { 'NOTES.md': `${Math.random()}\n` });
  };
  /** Gives the guilty line. */
  const change = (name: string): string => [...INNOCENT, ...(CHANGES[name] ?? [])].map(edit).at(-1) ?? '';
  return { git, commit, pad, change };
}
