// The Bevy server whose state is all hidden, and the changes that tests and benchmarks make to it.
import { execFile } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { RUST_CRATE, RUST_TARGET } from './peers.ts';
import type { Sandbox } from './sandbox.ts';
import { warmCargo } from './warm-cargo.ts';

export const VILLAGE_CRATE = join(RUST_CRATE, '..', 'village');
export const VILLAGE_SOURCE = readFileSync(join(VILLAGE_CRATE, 'src', 'village.rs'), 'utf8');
export const SERVER = 'target/debug/settled-reach-server';

/** The village's own manifest has Bevy 0.20 with `multi_threaded`. For 0.18 it borrows the other peer's, which is compiled already. */
const CRATES = { '0.18': RUST_CRATE, '0.20': VILLAGE_CRATE };
export type Bevy = keyof typeof CRATES;

export type Edit = [from: string | RegExp, to: string];

export async function buildVillageDependencies(): Promise<void> {
  await promisify(execFile)('cargo', ['build', '--locked', '--quiet'], { cwd: VILLAGE_CRATE });
}

export function edited(edits: Edit[], source = VILLAGE_SOURCE): string {
  return edits.reduce((text, [from, to]) => {
    const changed = text.replace(from, to);
    if (changed === text) throw new Error(`The village has no ${from}.`);
    return changed;
  }, source);
}

/** A crate in a folder of the sandbox. `build` gives its binary. */
export function villageIn(box: Sandbox, bevy: Bevy, folder = '.') {
  warmCargo(box, bevy === '0.18' ? RUST_TARGET : join(VILLAGE_CRATE, 'target'));
  for (const name of ['Cargo.toml', 'Cargo.lock']) cpSync(join(CRATES[bevy], name), box.path(folder, name));
  cpSync(join(VILLAGE_CRATE, 'src'), box.path(folder, 'src'), { recursive: true });
  box.write(join(folder, '.gitignore'), 'target\nrecordings\n');
  return {
    async build(source = VILLAGE_SOURCE, ...flags: string[]): Promise<string> {
      box.write(join(folder, 'src', 'village.rs'), source);
      const manifest = ['--manifest-path', box.path(folder, 'Cargo.toml')];
      const { code, stderr } = await box.spawn('cargo', 'build', '--locked', '--quiet', ...manifest, ...flags).finished;
      if (code !== 0) throw new Error(stderr);
      return join(folder, SERVER);
    },
  };
}

export const MANOR_FAULTS = ['levers', 'rite', 'dance', 'rounds', 'case', 'brew', 'fuse', 'whisper', 'seance', 'attic'];

/** Makes the sandbox a crate with the manor, which has the village's dependencies. Gives its binary. */
export async function manorIn(box: Sandbox): Promise<string> {
  const village = villageIn(box, '0.20');
  cpSync(join(VILLAGE_CRATE, 'examples', 'manor'), box.path('src'), { recursive: true });
  return village.build();
}

/** The player walks north three times, and so comes within earshot on step 41. */
export function villageWalk(steps: number): string {
  const lineOf = (tick: number): string =>
    [20, 30, 40].includes(tick) ? `{"tick":${tick},"action":"MoveNorth"}\n` : '\n';
  return Array.from({ length: steps - 1 }, (_, tick) => lineOf(tick)).join('');
}

export const LOUDER: Edit = ['{ 6 } else', '{ 8 } else'];

/** None of these changes what the game does. */
export const SOUND_CHANGES: Record<string, Edit[]> = {
  'reordered fields': [
    ['    heard: u32,\n    last: Option<(i32, i32)>,\n', '    last: Option<(i32, i32)>,\n    heard: u32,\n'],
    ['    Calm,\n    Wary { of: Entity, since: u64 },\n', '    Wary { since: u64, of: Entity },\n    Calm,\n'],
    [/( {4}mood: Mood,\n)((?:.*\n){4})/, '$2$1'],
  ],
  'renamed locals and moved lines': [
    [/\bnoise\b/g, 'footsteps'],
    [/\bteller\b/g, 'speaker'],
    [/(fn hear\(.*?\n}\n\n)(.*)/s, '$2\n$1'],
  ],
  'an added component and field': [
    ['struct Suspicion(u32);', '$&\n\n#[derive(Component)]\nstruct Hunger(#[allow(dead_code)] u64);'],
    ['Suspicion(0), mind', '$&, Hunger(id)'],
    ['    days: u32,\n', '$&    nights: u32,\n'],
    ['ledger.days += 1;', '$&\n            ledger.nights += 1;'],
  ],
  'an added unrelated entity': [
    ['struct Asleep;', '$&\n\n#[derive(Component)]\nstruct Bird;'],
    ['    let mut ledger = Ledger::default();\n', '$&    world.spawn((StableId(7), Bird));\n'],
    ['    if clock.tick.is_multiple_of(5) {\n', '    commands.spawn(Bird);\n$&'],
  ],
  'HashMaps everywhere': [
    [/BTreeMap(?=<|::)/g, 'HashMap'],
    ['BTreeMap, HashMap', 'HashMap'],
    [
      '    for id in 101..101 + number("--villagers").unwrap_or(10) {',
      '    for id in (101..101 + number("--villagers").unwrap_or(10)).collect::<HashSet<_>>() {',
    ],
  ],
};

interface Fault {
  /** It goes before this text, on a line of its own, and `ON` says whether it is switched on. */
  before: string;
  line: string;
  step: number;
  path: string;
  system: string;
}

const inHear = (line: string, path: string): Fault => ({
  before: '        mind.remember(*noise);',
  line: `if ON && clock.tick == 52 { ${line} }`,
  step: 52,
  path: `world.entities[id=102].${path}`,
  system: 'hear',
});
const inGossip = (before: string, line: string, path: string): Fault => ({
  before,
  line: `if ON && clock.tick == 55 { ${line} }`,
  step: 55,
  path: `world.${path}`,
  system: 'gossip',
});

/** In most, an innocent line writes the same component later in the step. */
export const HIDDEN_FAULTS: Record<string, Fault> = {
  counter: inHear('suspicion.0 += 2; ', 'Suspicion'),
  nested: inHear('mind.memory.heard += 1;', 'Mind.memory.heard'),
  variant: inHear('mind.mood = Mood::Wary { of: stranger, since: 3 };', 'Mind.mood.Wary.since'),
  map: inHear('mind.trust.insert("smith".into(), 1);', 'Mind.trust.smith'),
  tree: inHear('mind.debts.remove(&2);', 'Mind.debts[key=2]'),
  set: inHear('mind.topics.insert(999);', 'Mind.topics[key=999]'),
  callback: inHear('mind.topics.retain(|topic| *topic != 31);', 'Mind.topics[key=31]'),
  bypass: inHear('suspicion.bypass_change_detection().0 += 2;', 'Suspicion'),
  draw: inGossip('    let _volume', 'rng.roll(2);', 'resources.SimRng.words_drawn'),
  atomic: inGossip(
    '    ledger.whispers.fetch_add',
    'ledger.whispers.fetch_add(5, Ordering::Relaxed);',
    'resources.Ledger.whispers',
  ),
  twin: inGossip(
    '    if clock.tick.is_multiple_of(5)',
    'commands.spawn(Rumour { from: teller, born: 55 });',
    'entities[Rumour#13]',
  ),
  despawn: inGossip('    let _volume', 'commands.entity(ledger.by_id[&109]).despawn();', 'entities[id=109]'),
  removal: inGossip(
    '    let _volume',
    'commands.entity(ledger.by_id[&103]).remove::<Asleep>();',
    'entities[id=103].Asleep',
  ),
  insertion: inGossip(
    '    let _volume',
    'commands.entity(ledger.by_id[&104]).insert(Asleep);',
    'entities[id=104].Asleep',
  ),
  lent: {
    before: '        if world.resource::<Clock>().tick % 24 == 23 {',
    line: 'if ON && world.resource::<Clock>().tick == 47 { ledger.days += 1; }',
    step: 47,
    path: 'world.resources.Ledger.days',
    system: 'count_days',
  },
  last: {
    before: '    if clock.tick.is_multiple_of(100) {',
    line: 'if ON && clock.tick == 59 { ledger.days = 0; }',
    step: 59,
    path: 'world.resources.Ledger.days',
    system: 'after_snapshot',
  },
};

/** It has them all, and `--fault NAME` switches one on. With `idle`, the villagers do not forget on step 53, and with `silent` nobody whispers on step 55. */
export const FAULTY_SOURCE = edited([
  ...Object.entries(HIDDEN_FAULTS).map(
    ([name, { before, line }]): Edit => [
      before,
      `${line.replace('ON', `is_on("${name}")`)} // planted: ${name}\n${before}`,
    ],
  ),
  ['    ledger.whispers.fetch_add', '    if !(is_on("silent") && clock.tick == 55) { ledger.whispers.fetch_add'],
  ['fetch_add(1, Ordering::Relaxed);', '$& }'],
  ['        if has_turn(id, &clock) {', '        if has_turn(id, &clock) && !(is_on("idle") && clock.tick == 53) {'],
  [/$/, '\nfn is_on(fault: &str) -> bool {\n    std::env::args().any(|arg| arg == fault)\n}\n'],
]);

export const lineWith = (source: string, text: string): number =>
  1 + source.split('\n').findIndex((line) => line.includes(text));
