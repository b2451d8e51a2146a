// A game in a cargo workspace, and the changes that its team makes to it.
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { RUST_CRATE, RUST_TARGET } from './peers.ts';
import { batch, play } from './player.ts';
import { repositoryIn } from './repository.ts';
import { Sandbox } from './sandbox.ts';
import { warmCargo } from './warm-cargo.ts';

const SOURCE = 'server/src/main.rs';
export const SERVER = 'target/debug/server';

const MANIFEST = `[package]
name = "server"
version = "0.1.0"
edition = "2021"

[dependencies]
serde = { version = "1", features = ["derive"] }
rmp-serde = "1.3.1"
`;

type Edit = [from: string | RegExp, to: string];

export const SPRINTS: Record<string, Edit[]> = {
  newField: [
    [/^ *tick: (u64|1),\n(?= *player)/gm, '$&weather: WEATHER_$1,\n'],
    ['WEATHER_u64', 'u8'],
    ['WEATHER_1', '3'],
  ],
  renamedField: [[/player_facing/g, 'facing']],
  renamedValue: [[/\bWalk\b/g, 'Walking']],
  reshapedAction: [
    [/MoveNorth,\s+MoveEast,/, 'Move(Way),'],
    [/Action::Move(\w+)/g, 'Action::Move(Way::$1)'],
    [/$/, '#[derive(Deserialize)]\nenum Way { North, East }\n'],
  ],
  intended: [['name: "crate"', 'name: "supply crate"']],
  regression: [['world.tick % 8 == 0', 'world.tick % 8 == 0 && world.tick != 296']],
  hashOrder: [
    [
      'facing: "South"',
      'facing: std::collections::HashSet::from(["South", "West", "East", "Up", "Down", "In", "Out", "Back"]).into_iter().next().unwrap()',
    ],
  ],
};

const WARM = join(RUST_TARGET, 'sprints');

export async function buildSprintDependencies(): Promise<void> {
  await using box = new Sandbox();
  mkdirSync(join(WARM, 'debug'), { recursive: true });
  box.env.CARGO_TARGET_DIR = WARM;
  await sprintGame(box).build();
}

export function sprintGame(box: Sandbox) {
  warmCargo(box, WARM);
  const repository = repositoryIn(box);
  // The peer's lock file pins the same serde, which cargo has already fetched.
  box.env.CARGO_NET_OFFLINE = 'true';
  box.write('Cargo.lock', readFileSync(join(RUST_CRATE, 'Cargo.lock')));
  box.write('Cargo.toml', '[workspace]\nmembers = ["server"]\nresolver = "2"\n\n[profile.dev]\ndebug = false\n');
  box.write('server/Cargo.toml', MANIFEST);
  box.write(SOURCE, readFileSync(join(RUST_CRATE, '..', 'sprints', 'main.rs')));
  box.write('.gitignore', 'target\nrecordings\n');
  const build = async (): Promise<void> => {
    const { code, stderr } = await box.spawn('cargo', 'build', '--quiet').finished;
    if (code !== 0) throw new Error(stderr);
  };
  const edit = (version: number | undefined, ...sprints: Edit[][]): void => {
    const edits: Edit[] = [...sprints.flat(), [/(?<=VERSION: u32 = )\d+/, String(version ?? '$&')]];
    box.write(
      SOURCE,
      edits.reduce((text, [from, to]) => text.replace(from, to), box.read(SOURCE)),
    );
  };
  /** Plays `actions` in turn, one every ten steps. */
  const record = (file: string, steps: number, actions: unknown[]): Promise<unknown> => {
    const left = [...actions];
    return box.record(['--server', SERVER, '--out', file], (port) =>
      play(port, {
        steps,
        onStep: (step, send) => step % 10 === 5 && left.length > 0 && send(batch(step, left.shift())),
      }),
    );
  };
  return { ...repository, build, edit, record };
}
