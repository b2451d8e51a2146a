// Tapes that end in a crash, a hang or a quit, where timing is not held.
import { once } from 'node:events';
import { connect } from 'node:net';
import { encode } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { it, serveHere, toy } from '../support/fixtures.ts';
import { batch, framed, onFrames, play } from '../support/player.ts';
import { payloadsOf, writeTape } from '../support/tapes.ts';

const STEPS = 14;
const PERIOD_MS = 20;
const FATAL = batch(0, 'TeleportToHub');
const exitWith = (code) => [[STEPS, { type: 'exit', code, signal: null }]];

/** It has a batch on each step, and the fatal one comes after its last snapshot. */
function writeEnding(box, plan = {}) {
  const inputs = Array.from({ length: STEPS }, (_, index) => [index + 1, index + 1 < STEPS ? batch(index) : FATAL]);
  const snapshots = Array.from({ length: STEPS }, (_, tick) => ({ tick }));
  return writeTape(box.dir, { snapshots, inputs, closedBy: 'server', ...plan });
}

/** Reads one batch an update. At tick `from` it is silent and then sends `heap` snapshots more, as in a pause of ours. */
async function serve({ heap = 0, from = 4, waits = false, hangs = () => false, closesAt = -1 }) {
  const port = await serveHere((socket) => {
    let [tick, unread] = [0, []];
    const next = () => setTimeout(update, PERIOD_MS * (tick === from ? 1 + heap : 1));
    const update = () => {
      if (!socket.writable || hangs(unread.shift(), tick)) return;
      if (tick === closesAt) return socket.end();
      socket.write(framed(encode({ tick: tick++ })));
      if (tick > from && tick <= from + heap) update();
      else if (!waits) next();
    };
    onFrames(socket, (payload) => unread.push(payload) && waits && update());
    next();
  });
  return `127.0.0.1:${port}`;
}

const replay = (box, tape, build, ...flags) =>
  box.json('replay', tape, '--against', build, '--stall-timeout', '2', ...flags);

it.for([{ heap: 8 }, { heap: 40 }, { heap: 40, from: 0 }])(
  'sees a hang that late inputs put off, with %o',
  async (pause, { box }) => {
    const build = await serve({ ...pause, hangs: (payload) => payload?.equals(FATAL) });
    expect(await replay(box, await writeEnding(box), build)).toMatchObject({ verdict: 'stalled', exit: 1 });
  },
);

it('passes a mended server although inputs were late', async ({ box }) => {
  const tape = await writeEnding(box, { notes: exitWith(101) });
  expect(await replay(box, tape, await serve({ heap: 8 }))).toMatchObject({ verdict: 'identical', gotPastCrash: true });
});

it('passes a mended server that waits for input, and sends it only what the tape has', async ({ box }) => {
  const onStep = (step, send) => send(step === 3 ? FATAL : batch(step, 'MoveEast'));
  await box.record(['--server', toy('--lockstep --variant fragile')], (port) => play(port, { steps: 9, onStep }));
  expect(await replay(box, 'latest', toy('--lockstep --inputs sent'))).toMatchObject({
    verdict: 'identical',
    gotPastCrash: true,
  });
  expect(box.read('sent')).not.toContain('[]');
});

it('keeps where a run ended past its tape, for --good and for a later replay', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(5));
  const { run } = await replay(box, 'idle.jsonl', toy('--lockstep'));
  const tape = await writeEnding(box, { snapshots: await payloadsOf(box.dir, run, 'snapshot'), inputs: [] });
  // Both of these end after step 7, two steps later than the tape.
  expect(await replay(box, tape, toy(), '--good', toy('--variant quits'))).toMatchObject({ verdict: 'identical' });
  const crashed = await replay(box, tape, toy('--variant crashes'));
  expect(crashed).toMatchObject({ verdict: 'crashed', failure: { step: 8 } });
  expect(await box.json('show', crashed.run)).toMatchObject({ steps: 6, lostSnapshots: 2 });
});

it('sees a hang after which the client sent only an empty batch', async ({ box }) => {
  const inputs = Array.from({ length: STEPS }, (_, index) => [index + 1, batch(index)]);
  const build = await serve({ waits: true, hangs: (_, tick) => tick === STEPS });
  expect(await replay(box, await writeEnding(box, { inputs }), build)).toMatchObject({ verdict: 'stalled' });
});

it.for([
  ['crashed', exitWith(101), { verdict: 'inconclusive', reasonCode: 'exit-unknown' }],
  ['closed', [], { verdict: 'inconclusive', reasonCode: 'exit-unknown' }],
  ['quit', exitWith(0), { verdict: 'identical' }],
])(
  'judges a running server that closes with no input where the recorded one %s',
  async ([, notes, result], { box }) => {
    const tape = await writeEnding(box, { inputs: [], notes });
    expect(await replay(box, tape, await serve({ closesAt: STEPS }))).toMatchObject(result);
  },
);

it('neither blames nor passes a quit that late inputs may have put off', async ({ box }) => {
  const build = await serve({ heap: 8, closesAt: STEPS + 8 });
  expect(await replay(box, await writeEnding(box, { notes: exitWith(0) }), build)).toMatchObject({
    verdict: 'inconclusive',
    reasonCode: 'late-inputs',
  });
});

it.for([
  ['crashes', 'crashed'],
  ['quits', 'recorded'],
])('exports inputs that end as a server does that %s by itself', async ([variant, verdict], { box }) => {
  const build = toy(`--period 5 --variant ${variant}`);
  await box.record(['--server', build], (port) => play(port, { steps: 20 }));
  box.write('inputs.jsonl', (await box.run('inputs', 'latest')).stdout);
  expect(await replay(box, 'inputs.jsonl', toy(`--lockstep --variant ${variant}`))).toMatchObject({ verdict });
});

it('exports the step of a hang also from a tape that a mended build has updated', async ({ box }) => {
  await box.record(['--server', toy('--period 5 --variant hangs'), '--out', 'tapes/one.srtape'], async (port) => {
    const client = connect(port, '127.0.0.1').resume();
    await once(client, 'data');
    await once(client.setTimeout(2000), 'timeout');
    client.destroy();
  });
  const { tapes } = await box.json('suite', 'tapes', '--against', toy('--period 5 --variant new-field'), '--update');
  expect(tapes).toMatchObject([{ updated: true }]);
  expect((await box.run('inputs', 'tapes/one.srtape')).stdout).toBe('[]\n'.repeat(8));
});
