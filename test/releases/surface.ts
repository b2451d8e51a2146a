// What a program can rely on in a release, found by using it. Each fact is one line of text.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { CONTENT_PACK } from '../support/content-pack.ts';
import { play } from '../support/player.ts';
import { repositoryIn } from '../support/repository.ts';
import { GAUNTLET_COMMAND, type Sandbox, TEST_CLIENT } from '../support/sandbox.ts';

/** Every command, argument, flag and choice that the help names. */
export async function usageFacts(box: Sandbox, words: string[] = []): Promise<string[]> {
  const { stdout } = await box.run(...words, '--help');
  const facts = usageIn(stdout, ['sr-tape', ...words].join(' '));
  const commands = stdout.split('\nExample:')[0].split('\nOptions:')[1];
  for (const [, name] of commands.matchAll(/^ {2}(?!help)([a-z]+) /gm))
    facts.push(...(await usageFacts(box, [...words, name])));
  if (words.length > 0) return facts;
  const client = await box.spawn(process.execPath, TEST_CLIENT, '--help').finished;
  return [...facts, ...usageIn(client.stdout, 'settled-reach-test-client')];
}

function usageIn(help: string, command: string): string[] {
  const options = help.replace(/\n {5,}/g, ' ').matchAll(/^ {2}(?:-\w, )?(--[\w-]+)( <)?(.*)/gm);
  return [
    command,
    ...Array.from(options).flatMap(([, flag, takesValue, rest]) => [
      `${command} ${flag}${takesValue ? ' VALUE' : ''}`,
      ...(/choices: (.*)/.exec(rest)?.[1].match(/"\w+"/g) ?? []).map((choice) => `${command} ${flag} ${choice}`),
    ]),
  ];
}

/** Each key's path and type. Verdicts and error codes are given in full. */
function keysOf(value: unknown, path: string): string[] {
  if (Array.isArray(value)) return [`${path}: list`, ...value.flatMap((item) => keysOf(item, `${path}[]`))];
  if (/\.(verdict|error\.code)$/.test(path)) return [`${path} = ${value}`];
  // A value that was absent may become known.
  if (value === null) return [path];
  if (typeof value !== 'object') return [path, `${path}: ${typeof value}`];
  return [path, ...Object.entries(value).flatMap(([key, item]) => keysOf(item, `${path}.${key}`))];
}

const CONFIG = `store: recordings
builds:
  sound: { command: gauntlet, args: [--test-mode, --port, 0], cwd: ., env: { RUST_LOG: warn }, startTimeout: 30s }
build: chmod +x server
server: server
rules: { ignore: [wall_clock], ignoreAdded: false, unordered: [doors], tolerance: ["speed=0.1"], bytes: false }
limits: { frameBytesMax: 16777216, depthMax: 128 }
profile:
  prefix: auto
  sleepMs: 50
  version: 7
  types: { Door: { fields: { id: u64 }, key: [id] }, PlayerAction: { variants: { Knock: null } } }
  rooms: [{ name: Dock, from: [0, 0], to: [15, 15] }]
fixtures: { rustType: Vec<Input>, generators: [] }
golden: { dir: golden, against: sound, scenarios: { idle: { inputs: idle.jsonl, ticks: [20] } } }
content: { districtFile: district, folders: { npc: npcs } }
`;

const COMMANDS = `
list
show sealed
show sealed --step 3
show sealed --tick 3
show killed --log
show nothing
inputs sealed --out inputs.jsonl
lint sealed
lint godot.srtape
verify sealed
verify cut.srtape
recover cut.srtape
export sealed --out tapes/sealed.srtape
import godot.srtape --name imported
rm imported
prune
replay sealed --against sound
replay sealed --against gauntlet:mover-order --until 20 --name other
replay sealed --against gauntlet:tile-order --first
replay idle.jsonl --against gauntlet --name idle
replay idle.jsonl --against gauntlet --runs 2
replay idle.jsonl --against gauntlet:mover-order --good gauntlet
replay crash.jsonl --against gauntlet:teleport-crash
replay idle --against gauntlet:no-snapshot --stall-timeout 1
replay idle --against gauntlet --server-args=--port=0
replay idle --against nothing --git-bisect
replay missing.jsonl --against gauntlet
diff sealed tapes/sealed.srtape
diff sealed other
diff sealed other --until 10
diff sealed killed
bisect idle --good main~1 --bad main
bisect idle --good main --bad main~1
shrink crash.jsonl --against gauntlet:teleport-crash --out small.jsonl
why crash.jsonl --against gauntlet:teleport-crash
hunt --against gauntlet:entity-order --good gauntlet --steps 20 --seed 1 --jobs 1
suite tapes --against gauntlet --until 20
suite tapes --against gauntlet:mover-order --until 20
golden update
golden diff
golden diff --against gauntlet:mover-order
diff golden/idle_tick_20.json idle
smoke gauntlet
perf run idle --against gauntlet --runs 1
perf update fast.txt
perf compare fast.txt
perf compare slow.txt
content content
checklist list.yaml idle
fixtures harvest godot.srtape --out harvested
fixtures boundaries --out boundaries
fixtures boundaries --check boundaries/godot
fixtures check
mark
init
`;

/** The exit code and the JSON keys of each command, on the sample tapes and with every key of the config. */
export async function resultFacts(box: Sandbox): Promise<string[]> {
  const server = (flags) => ({ server: `#!/bin/sh\nexec ${GAUNTLET_COMMAND} ${flags} "$@"\n` });
  const { commit } = repositoryIn(box);
  commit('sound', { ...CONTENT_PACK, ...server(''), 'sr-tape.yaml': CONFIG });
  commit('faulty', server('--fault mover-order'));
  cpSync(join(PACKAGE_ROOT, 'fixtures', 'tapes', 'v1'), box.path('recordings'), { recursive: true });
  cpSync(join(PACKAGE_ROOT, 'recordings', 'godot.srtape'), box.path('godot.srtape'));
  box.write('cut.srtape', readFileSync(box.path('recordings', 'sealed.srtape')).subarray(0, -200));
  box.write('idle.jsonl', '\n'.repeat(20));
  box.write('crash.jsonl', '{"tick":0,"action":"ToggleStanceUp"}\n{"tick":1,"action":"TeleportToHub"}\n');
  box.write('fast.txt', 'PERF_RESULT: walk median=1 min=1 max=1 runs=5\n');
  box.write('slow.txt', 'PERF_RESULT: walk median=1.2 min=1 max=2 runs=5\n');
  box.write('list.yaml', 'items: [{ check: It ticks, when: { path: tick, equals: 3 } }]\n');
  const facts = [];
  for (const command of COMMANDS.trim().split('\n')) {
    const { code, stdout } = await box.run(...command.split(' '), '--json');
    facts.push(`${command} | exit ${code}`, ...keysOf(JSON.parse(stdout), `${command} | `));
  }
  const recorded = await box.record(['--server', 'gauntlet'], (port) => play(port, { steps: 3 }));
  return [...facts, ...keysOf(recorded, 'record | ')];
}

/** The names that each entry point exports, with its types. */
export async function exportFacts(): Promise<string[]> {
  const { exports, bin } = JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8'));
  const facts = [
    ...Object.keys(bin).map((name) => `bin ${name}`),
    ...Object.keys(exports).map((name) => `entry ${name}`),
  ];
  for (const entry of ['.', './testing']) {
    const values = Object.entries(await import(join(PACKAGE_ROOT, exports[entry].default)));
    const declarations = readFileSync(join(PACKAGE_ROOT, exports[entry].types), 'utf8');
    const types = Array.from(declarations.matchAll(/^export (?:(?:type|interface) (\w+)|(?:type )?\{([^}]*)\})/gm));
    facts.push(
      ...values.map(([name, value]) => `${entry} exports the ${typeof value} ${name}`),
      ...types
        .flatMap(([, name, list]) => name ?? list.match(/\w+(?=\s*(,|$))/g) ?? [])
        .map((name) => `${entry} declares ${name}`),
    );
  }
  return facts;
}
