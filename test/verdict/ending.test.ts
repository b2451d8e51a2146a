import { once } from 'node:events';
import { connect } from 'node:net';
import { expect } from 'vitest';
import { PanicScanner } from '../../store/panic-scanner.ts';
import { isSamePanic, panicsBeyond } from '../../store/panics.ts';
import { it, toy, toyGame } from '../support/fixtures.ts';
import { play } from '../support/player.ts';

const build = (variant) => toy(`--period 5 --variant ${variant}`);
const record = (box, variant) =>
  box.record(['--server', build(variant), '--out', 'tapes/one.srtape'], (port) => play(port, { steps: 20 }));

it('compares who closed, and lets a suite accept a server that now goes on', async ({ box }) => {
  await record(box, 'quits');
  const replay = (variant) => box.json('replay', 'tapes/one.srtape', '--against', build(variant));
  expect(await replay('quits')).toMatchObject({ verdict: 'identical' });
  expect(await replay('sound')).toMatchObject({
    verdict: 'diverged',
    reason: 'The recorded server exited with code 0 after step 7, and this build goes on.',
  });
  await box.run('suite', 'tapes', '--against', build('sound'), '--update');
  expect(await replay('sound')).toMatchObject({ verdict: 'identical', notes: [] });
});

it('keeps a tape of a crash as a test of it through an update', async ({ box }) => {
  await record(box, 'crashes');
  const { tapes } = await box.json('suite', 'tapes', '--against', build('new-field'), '--update');
  expect(tapes).toMatchObject([{ updated: true }]);
  const replay = (variant) =>
    box.json('replay', 'tapes/one.srtape', '--against', build(variant), '--ignore', 'stamina');
  expect(await replay('new-field')).toMatchObject({ verdict: 'identical', gotPastCrash: true });
  expect(await replay('crashes')).toMatchObject({ verdict: 'crashed' });
});

it.for([
  [`console.error("thread 'save' panicked at src/save.rs:9:1:\\nslot is full"); process.exit(0)`, 'crashed'],
  [`console.error("thread 'io' panicked at src/net.rs:9:1:\\nKind(UnexpectedEof)"); process.exit(0)`, 'identical'],
  ['process.exit(3)', 'crashed'],
  ['setInterval(() => {}, 1000)', 'stalled'],
])('judges a server that ends with %s', async ([code, verdict], { box }) => {
  await box.record(['--server', toyGame(box, '')], (port) => play(port, { steps: 5 }));
  const changed = toyGame(box, `export const end = () => { ${code}; };`, 'changed.mjs');
  const flags = verdict === 'stalled' ? ['--stall-timeout', '1s'] : [];
  expect(await box.json('replay', 'latest', '--against', changed, ...flags)).toMatchObject({ verdict });
});

it('finds a panic whose message comes apart from its place, and no panic in a story', () => {
  const found = [];
  const scanner = new PanicScanner((panic) => found.push(panic));
  scanner.add('the guard panicked at the gate:12\n', 1);
  scanner.add('INFO the guard panicked at the gate (src/ai.rs:40)\n', 1);
  scanner.add('{"message":"the guard panicked at dawn","caller":"src/ai.rs:40"}\n', 1);
  scanner.add("thread 'io' (7) panicked at src/save.rs:12:5:\n", 2);
  scanner.add('slot 3 is full\nnote: run with RUST_BACKTRACE\n', 3);
  scanner.end();
  expect(found).toEqual([{ place: 'src/save.rs:12', message: 'slot 3 is full', step: 2 }]);
  const others = [
    { place: 'src/save.rs:40', message: 'slot 9 is full' },
    { place: 'src/save.rs:40', message: 'no such slot' },
    { place: 'src/load.rs:12', message: 'slot 3 is full' },
  ];
  expect(others.map((other) => isSamePanic(found[0], other))).toEqual([true, false, false]);
});

it("lets a reference's panic stand for one place, and not for all in its file", () => {
  const at = (line, step) => ({ place: `src/save.rs:${line}`, message: 'no value', step });
  const newLines = (...seen) => panicsBeyond([at(2, 50)], seen).map(({ place }) => place.split(':')[1]);
  expect([newLines(at(4, 9)), newLines(at(2, 9), at(3, 50)), newLines(at(3, 9), at(4, 50))]).toEqual([
    [],
    ['3'],
    ['3'],
  ]);
});

it.for([
  'ERROR thread panicked at src/save.rs:12:5: boom',
  '{"level":"ERROR","message":"panicked at src/save.rs:12:5:\\nboom"}',
  '{"level":"ERROR","message":"panicked at src/save.rs:12:5","cause":"boom"}',
  '\x1b[31mERROR panicked at src/save.rs:12:5:\x1b[0m\nboom',
  'ERROR panicked at \x1b[35msrc/save.rs\x1b[0m:\x1b[35m12\x1b[0m',
  '{"message":"panicked at \\u001b[1msrc/save.rs:12:5"}',
  'ERROR thread panicked at Some(Location { file: "src/save.rs", line: 12, column: 5 })',
  "ERROR thread 'main' panicked at 'boom': src/save.rs:12",
  'ERROR panicked at src/save.rs line 12',
])('finds the panic that a logger writes as %j', (text) => {
  const found = [];
  const scanner = new PanicScanner(({ place }) => found.push(place));
  scanner.add(`${text}\n`, 1);
  scanner.end();
  expect(found).toEqual(['src/save.rs:12']);
});

it('compares the snapshots that came before a stream broke', async ({ box }) => {
  await box.record(['--server', build('garbles')], async (port) => {
    const socket = connect(port, '127.0.0.1').on(
      'data',
      (chunk) => chunk.includes(Buffer.alloc(8, 0xee)) && socket.end(),
    );
    await once(socket, 'close');
  });
  const replay = (variant) => box.json('replay', 'latest', '--against', build(variant));
  const undecided = { verdict: 'inconclusive', reasonCode: 'unframed', steps: 24 };
  expect([await replay('garbles'), await replay('none'), await replay('tile')]).toMatchObject([
    undecided,
    { ...undecided, reason: expect.stringContaining('The 24 steps before that agree') },
    { verdict: 'diverged', firstDivergence: { step: 11 } },
  ]);
});
