// Tapes that end in a crash, a hang or a quit, where timing is not held.
import { encode } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { it, serveHere, toy } from '../support/fixtures.ts';
import { batch, framed, onFrames, play } from '../support/player.ts';
import { writeTape } from '../support/tapes.ts';

const STEPS = 14;
const FATAL = batch(0, 'TeleportToHub');
const exitWith = (code) => [[STEPS, { type: 'exit', code, signal: null }]];

/** It has a batch on each step, and the fatal one comes after its last snapshot. */
function writeEnding(box, plan = {}) {
  const inputs = Array.from({ length: STEPS }, (_, index) => [index + 1, index + 1 < STEPS ? batch(index) : FATAL]);
  const snapshots = Array.from({ length: STEPS }, (_, tick) => ({ tick }));
  return writeTape(box.dir, { snapshots, inputs, closedBy: 'server', ...plan });
}

/** Reads one batch an update. From tick 4 it sends `heap` snapshots at once, which is how a pause of ours looks. */
async function serve({ heap = 0, waits = false, hangs = () => false, closesAt = -1 }) {
  const port = await serveHere((socket) => {
    let [tick, unread] = [0, []];
    const update = () => {
      if (!socket.writable || hangs(unread.shift(), tick)) return;
      if (tick === closesAt) return socket.end();
      socket.write(framed(encode({ tick: tick++ })));
      if (tick > 4 && tick <= 4 + heap) update();
      else if (!waits) setTimeout(update, 50);
    };
    onFrames(socket, (payload) => unread.push(payload) && waits && update());
    update();
  });
  return `127.0.0.1:${port}`;
}

const replay = (box, tape, build) => box.json('replay', tape, '--against', build, '--stall-timeout', '2');

it.for([1, 8, 60])('sees a hang that inputs put off by coming %i steps late', async (heap, { box }) => {
  const build = await serve({ heap, hangs: (payload) => payload?.equals(FATAL) });
  expect(await replay(box, await writeEnding(box), build)).toMatchObject({ verdict: 'stalled', exit: 1 });
});

it.for([{ heap: 8 }, { waits: true }])('passes a mended server with %o in one run', async (server, { box }) => {
  const tape = await writeEnding(box, { notes: exitWith(101) });
  expect(await replay(box, tape, await serve(server))).toMatchObject({ verdict: 'identical', gotPastCrash: true });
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

it('takes a quit that late inputs put off for the recorded one', async ({ box }) => {
  const build = await serve({ heap: 8, closesAt: STEPS + 8 });
  expect(await replay(box, await writeEnding(box, { notes: exitWith(0) }), build)).toMatchObject({
    verdict: 'identical',
    notes: expect.not.arrayContaining([expect.stringContaining('went on')]),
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
