import { existsSync, mkdirSync } from 'node:fs';
import { expect } from 'vitest';
import { loadConfig } from '../../config/load.ts';
import { it, TOY_SERVER } from '../support/fixtures.ts';
import { CLI } from '../support/sandbox.ts';
import { REFUSED_FORMS, SAVED_FORMS } from '../support/saved-forms.ts';

const CLEAN = `# Réglages
store: enregistrés/my tapes
builds:
  main:
    command: server
    args: [--seed, 18446744073709551615, --level, 007]
    env:
      VERBOSE: true
    startTimeout: 2m
  short: cargo run
rules:
  tolerance: 0.01
  unordered: visible_tiles
limits:
profile:
  sleepMs: 50.0
`;

const MEANT = {
  store: 'enregistrés/my tapes',
  builds: {
    main: {
      command: 'server',
      args: ['--seed', '18446744073709551615', '--level', '007'],
      env: { VERBOSE: 'true' },
      startTimeoutMs: 120_000,
    },
    short: { command: 'cargo run' },
  },
  rules: { tolerance: ['0.01'], unordered: ['visible_tiles'] },
  profile: { sleepMs: 50 },
};

const load = (box, content) => loadConfig(box.write('sr-tape.yaml', content));

it.for([['nothing odd', (text) => text], ...SAVED_FORMS])('reads a config with %s', async ([, save], { box }) => {
  expect(await load(box, save(CLEAN))).toEqual(MEANT);
});

it.for(REFUSED_FORMS)('refuses a config with %s', async ([, save], { box }) => {
  await expect(load(box, save(CLEAN))).rejects.toThrow(/sr-tape.yaml is not UTF-8. Save it as UTF-8/);
});

it.for([
  ['builds:\n  main:\n    comand: x\n', /yaml:3: builds.main.comand is not a known key. Did you mean "command"\?/],
  ['store: a\nrules:\n  bytes: maybe\n', /yaml:3: rules.bytes must be true or false/],
  ['rules:\n  ignore:\n    - tick\n    - "a[1"\n', /yaml:4: rules.ignore\[1\] is wrong: "a\[1" is not a path/],
  ['profile:\n  prefix: u24\n', /yaml:2: profile.prefix must be one of auto, u32be/],
  [
    'profile:\n  types:\n    Door:\n      fields:\n        lock: Lock\n',
    /yaml:5: profile.types.Door.fields.lock names the type "Lock"/,
  ],
  ['builds:\n  main:\n    cwd: x\n', /yaml:2: builds.main.command is missing/],
  ['builds:\n  main:\n    cmd: x\n', /yaml:3: .*Did you mean "command"/],
  ['build:\n  main: x\n', /yaml:1: build must be one command line. Named builds go under "builds"/],
  ['rules:\n  ignore: [entities[*].x]\n', /yaml:2: .*Put a path with \[ \] or \* in quotes/],
  ['rules:\n  ignore: **.x\n', /yaml:2: .*Put a path with \[ \] or \* in quotes/],
  ['store: a\nstore: b\n', /yaml:2: Map keys must be unique/],
  ['builds:\n\tmain: x\n', /yaml:2: Tabs are not allowed/],
  ['store: "C:\\games\\tapes"\n', /yaml:1: .*single quotes/],
  ['store: a\nrules:\n  ignore: *.x\n', /yaml:3: .*alias/],
  ['- store\n', /yaml:1: the file must be keys with values/],
])('refuses %j, naming the key and the line', async ([content, message], { box }) => {
  await expect(load(box, content)).rejects.toThrow(message);
});

it('finds the config from a subfolder, and counts its paths from its own', async ({ box }) => {
  box.write(
    'sr-tape.yaml',
    `store: tapes\nbuilds:\n  toy:\n    command: ${TOY_SERVER}\n    cwd: game\n    args: --pids pids --lockstep\n`,
  );
  box.write('deep/idle.jsonl', '\n');
  mkdirSync(box.path('game'));
  const replay = box.spawn(
    'sh',
    '-c',
    'cd deep && exec "$@"',
    'sh',
    process.execPath,
    CLI,
    'replay',
    'idle.jsonl',
    '--against',
    'toy',
  );
  expect((await replay.finished).code).toBe(0);
  expect([existsSync(box.path('game', 'pids')), (await box.json('list')).length]).toEqual([true, 1]);
  box.env.SR_TAPE_STORE = 'elsewhere';
  expect([(await box.json('list')).length, (await box.json('list', '--store', 'tapes')).length]).toEqual([0, 1]);
});
