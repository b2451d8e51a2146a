// `record --resume`, on the step channel and in real time.
import { existsSync } from 'node:fs';
import { expect } from 'vitest';
import { it, serveHere, toy, toyGame } from '../support/fixtures.ts';
import { batch, play } from '../support/player.ts';
import { placeOf, Recorder, snapshotOf } from '../support/playing-on.ts';
import { CLI } from '../support/sandbox.ts';
import { payloadsOf, writeTape } from '../support/tapes.ts';

const linesOf = (...actions) =>
  actions.map((action) => `${action ? JSON.stringify({ tick: 0, action }) : ''}\n`).join('');
const toAndFro = (steps) =>
  linesOf(...Array.from({ length: steps - 1 }, (_, line) => (line % 2 ? 'MoveEast' : 'MoveWest')));

// A block ends after step 255.
it.for([0, 255, 256, 599])('plays on after step %i of JSONL, on a tape that is whole', async (step, { box }) => {
  box.write('walk.jsonl', toAndFro(600));
  const until = step === 599 ? [] : ['--until', String(step)];
  const recorder = new Recorder(box, '--server', 'gauntlet', '--resume', 'walk.jsonl', ...until, '--once');
  const client = await recorder.connect();
  client.press('MoveWest');
  await client.steps(6);
  await client.leave();
  const [tape] = await recorder.tapes();
  expect(tape).toMatchObject({ source: 'walk.jsonl', resumedAfter: step, divergedAt: null, complete: true });
  expect(tape).toMatchObject({ inputs: step + 1, encodedInputs: true });
  expect(tape.durationMs).toBeGreaterThanOrEqual(50 * step);
  expect([client.ticks[0], client.jumps]).toEqual([step + 1, []]);
  const snapshots = await payloadsOf(box.dir, tape.id, 'snapshot');
  expect(snapshots.slice(step + 1, step + 7)).toEqual(client.payloads.slice(0, 6));
  expect(placeOf(client.seen[5]).x).toBe(placeOf(snapshotOf(snapshots[step])).x - 1);
  expect(await box.json('replay', tape.id, '--against', 'gauntlet')).toMatchObject({
    verdict: 'identical',
    steps: tape.steps,
  });
  expect([(await box.run('verify', tape.id)).code, (await box.run('show', tape.id)).stdout]).toEqual([
    0,
    expect.stringMatching(new RegExp(`From +walk.jsonl, played on after its step ${step}\n`)),
  ]);
});

it("plays on from a bug folder's command, with the tape's seed and its mark, for each connection", async ({ box }) => {
  const first = new Recorder(box, '--server', 'gauntlet', '--server-args', '--seed 7 --port 0', '--once');
  const tester = await first.connect();
  await tester.steps(4);
  const [{ step, folder }] = (await first.post('/mark', { note: 'stuck door' })).marks;
  await tester.steps(4);
  await tester.leave();
  await first.tapes();
  const [, words] = /^# sr-tape (record .*)/m.exec(box.read(`${folder}/reproduce.txt`));
  const recorder = box.spawn(
    'sh',
    '-c',
    `cd ${folder}; exec "${process.execPath}" "${CLI}" ${words} --listen 0 --store ../..`,
  );
  for (const _ of [1, 2]) {
    const { received } = await play(await recorder.port(), { steps: 3 });
    expect(received).toEqual(tester.payloads.slice(step + 1, step + 4));
  }
  await recorder.waitFor(/(It plays on from step \d+ of bug.srtape[\s\S]*){2}/);
  expect(await box.json('show', 'latest')).toMatchObject({ marks: [{ step, text: 'stuck door' }], resumedAfter: step });
  expect(await box.json('replay', 'latest', '--against', 'gauntlet', '--until', 'door')).toMatchObject({
    verdict: 'identical',
    steps: step + 1,
  });
});

it('says where a build leaves the tape, and goes on', async ({ box }) => {
  box.write('walk.jsonl', linesOf('MoveWest', 'Pause', 'MoveWest', 'Unpause', '', ''));
  await box.run('replay', 'walk.jsonl', '--against', 'gauntlet', '--name', 'sound');
  const changed = 'gauntlet:moves-while-paused';
  const { stdout } = await box.run('replay', 'sound', '--against', changed);
  expect(stdout).toContain(`sr-tape record --resume sound --until 3 --server ${changed}\n`);
  const recorder = new Recorder(box, '--server', changed, '--resume', 'sound', '--once');
  const client = await recorder.connect();
  await client.steps(3);
  await client.leave();
  expect(await recorder.tapes()).toMatchObject([{ divergedAt: 3, resumedAfter: 6 }]);
  expect(await recorder.running.finished).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(
      /left \w+ at tick \d \(step 3\):\n {2}entities\[entity_id=1\].x +changed +31.5 → 30.5/,
    ),
  });
});

it('reports a crash on the way as replay does, and plays on from just before it', async ({ box }) => {
  const [build, resume] = ['gauntlet:teleport-crash', ['record', '--listen', '0', '--resume']];
  const { stdout: found } = await box.run('hunt', '--against', build, '--first', '--seed', '1', '--steps', '4000');
  const [, file, step] = /sr-tape record --resume (\S+) --until (\d+) --server gauntlet:teleport-crash\n/.exec(found);
  const { verdict, reason, failure } = await box.json('replay', file, '--against', build);
  expect(await box.json(...resume, file, '--server', build)).toMatchObject({ verdict, reason, failure, exit: 1 });
  expect([verdict, failure.step]).toEqual(['crashed', Number(step) + 1]);
  const { stdout, code } = await box.run(...resume, file, '--server', build);
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(new RegExp(`^crashed[^]*--resume ${file} --until ${step} `)),
  ]);
  const client = await new Recorder(box, '--server', build, '--resume', file, '--until', step).connect();
  expect((await client.steps(3)).tick).toBe(Number(step) + 3);
});

it('reports a stall on the way', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(5));
  const flags = ['--server', 'gauntlet:no-snapshot', '--stall-timeout', '500ms', '--listen', '0'];
  expect(await box.json('record', '--resume', 'idle.jsonl', ...flags)).toMatchObject({ verdict: 'stalled', exit: 1 });
});

it('starts a server in real time when its client comes', async ({ box }) => {
  const prefix = 'u32le';
  box.write('walk.jsonl', linesOf('MoveEast', '', 'MoveEast', '', '', '', '', '', '', '', '', ''));
  const build = toy(`--prefix ${prefix}`);
  const recorder = new Recorder(box, '--server', build, '--resume', 'walk.jsonl', '--once');
  const port = await recorder.running.port();
  box.write('keys.jsonl', linesOf(...Array(3).fill('MoveEast'), ...Array(24).fill(''), 'MoveEast'));
  const { stdout } = await box.run(
    'client',
    '--connect',
    `127.0.0.1:${port}`,
    '--replay',
    'keys.jsonl',
    '--ticks',
    '36',
    '--json',
  );
  const seen = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  // The client watches the replay, and only its last key counts.
  expect([seen.slice(0, 17).map(({ tick }) => tick), placeOf(seen[35]).x]).toEqual([[...Array(17).keys()], 3]);
  const [tape] = await recorder.tapes();
  expect(tape).toMatchObject({ resumedAfter: 12, prefix });
  expect(await box.json('replay', tape.id, '--against', build)).toMatchObject({
    verdict: 'identical',
    pace: 'realtime',
  });
});

it('loses no snapshot of a server in real time that is faster than the handover', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(300));
  const recorder = new Recorder(box, '--server', toy('--period 0'), '--resume', 'idle.jsonl', '--once');
  const client = await recorder.connect();
  await client.until(() => client.ticks.at(-1) > 500);
  await client.leave();
  const [tape] = await recorder.tapes();
  const ticks = (await payloadsOf(box.dir, tape.id, 'snapshot')).map((payload) => snapshotOf(payload).tick);
  expect(ticks.slice(20)).toEqual(ticks.slice(20).map((_, index) => 16 + index));
});

it('gives the last snapshot to the client of a server that waits for its answer', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(3));
  const recorder = new Recorder(box, '--server', toy('--lockstep'), '--resume', 'idle.jsonl', '--once');
  // It answers nothing of the replay that it watches, as a client that has just connected has not.
  const client = await recorder.connect((_, self) => self.seen.length > 4 && self.press('MoveEast'));
  await client.steps(7);
  expect([client.ticks.slice(0, 7), placeOf(client.seen[6]).x]).toEqual([[0, 1, 2, 3, 3, 4, 5], 2]);
});

it('migrates the inputs, and keeps them as the new build got them', async ({ box }) => {
  const snapshots = [0, 1, 2, 3].map((tick) => ({ version: 6, tick }));
  const notes = [[0, { type: 'protocol', version: 6 }]];
  const id = await writeTape(box.dir, { snapshots, inputs: [[2, batch(1, 'StepWest')]], notes });
  box.write('sr-tape.yaml', 'migrations: [{ to: 7, actions: { StepWest: MoveWest } }]');
  const recorder = new Recorder(box, '--server', 'gauntlet', '--resume', id, '--once');
  const client = await recorder.connect();
  expect(await client.steps(1)).toMatchObject({ tick: 4, player_facing: 'West' });
  await client.leave();
  const [tape] = await recorder.tapes();
  expect(tape).toMatchObject({ protocolVersion: 7, encodedInputs: true });
  expect(await payloadsOf(box.dir, tape.id, 'input')).toEqual([batch(1, 'MoveWest')]);
});

it('gives the server the saves of the tape, and keeps its writes private', async ({ box }) => {
  const game = toyGame(
    box,
    `export const state = Number(fs.readFileSync('saves/slot', 'utf8'));
     export const end = () => { fs.writeFileSync('saves/slot', String(state + 1)); process.exit(0); };`,
  );
  box.write('saves/slot', '5');
  const { id } = await box.record(['--server', game], (port) => play(port, { steps: 5 }));
  const recorder = new Recorder(box, '--server', game, '--resume', id, '--once');
  const client = await recorder.connect();
  await client.steps(30);
  await client.leave();
  const [tape] = await recorder.tapes();
  expect([client.seen.at(-1).state, box.read('saves/slot'), tape.divergedAt]).toEqual([5, '6', null]);
  expect(await box.json('replay', tape.id, '--against', game)).toMatchObject({
    verdict: 'identical',
    saves: ['saves/slot'],
  });
});

it('does not write a later tape over the file that it resumes', async ({ box }) => {
  await box.record(['--server', 'gauntlet', '--out', 'play-2.srtape'], (port) => play(port, { steps: 3 }));
  const before = box.read('play-2.srtape');
  const recorder = new Recorder(
    box,
    '--server',
    'gauntlet',
    '--resume',
    'play-2.srtape',
    '--out',
    'play.srtape',
    '--once',
  );
  const client = await recorder.connect();
  await client.steps(1);
  await recorder.post('/back');
  await client.leave();
  expect([await recorder.tapes(), box.read('play-2.srtape') === before]).toMatchObject([
    [{ file: 'play.srtape' }, { file: null, failure: expect.stringContaining('also the input') }],
    true,
  ]);
});

it('refuses what it cannot resume, before it starts a server', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(5));
  const [port, server] = [await serveHere(() => undefined), ['--server', toy('--pids pids')]];
  const refusalOf = async (...flags) => (await box.json('record', '--listen', '0', ...flags)).error;
  const resume = ['--resume', 'idle.jsonl'];
  expect([
    await refusalOf(...server, ...resume, '--until', '6'),
    await refusalOf(...server, ...resume, '--until', 'door'),
    await refusalOf(...server, '--until', '3'),
    await refusalOf(...server, '--resume', 'lost'),
    await refusalOf(...server, ...resume, '--listen', String(port)),
    await refusalOf(...resume, '--upstream', `127.0.0.1:${port}`),
  ]).toMatchObject([
    { code: 'no-such-step', message: 'There is no step 6: idle.jsonl has steps 0 to 5.' },
    { code: 'no-such-mark' },
    { code: 'bad-flag', message: '--until needs a tape to --resume.' },
    { code: 'no-such-tape' },
    { code: 'cannot-listen' },
    { code: 'cannot-restart' },
  ]);
  expect(existsSync(box.path('pids'))).toBe(false);
});
