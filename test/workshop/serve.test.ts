import { decode } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { batch, play } from '../support/player.ts';
import { CLI } from '../support/sandbox.ts';
import { writeTape } from '../support/tapes.ts';

const storeWalk = (box) =>
  writeTape(box.dir, {
    snapshots: Array.from({ length: 20 }, (_, tick) => ({ tick })),
    inputs: [
      [3, batch(2, 'MoveNorth')],
      [9, batch(8, 'Pause')],
      [13, batch(12, 'Unpause')],
    ],
    notes: [[15, { type: 'mark', text: 'here' }]],
  });

const ticksIn = ({ received }) => received.map((payload) => decode(payload).tick);

/** A terminal gets the status at once, and a log only after five seconds. */
const AS_TERMINAL = 'data:text/javascript,process.stderr.isTTY=true';

/** Serves one step at a time, so that no timing comes into it. */
async function serveInSteps(box, answers) {
  const args = ['serve', await storeWalk(box), '--listen', '0', '--once', '--paused', '--json'];
  const server = box.spawn(process.execPath, '--import', AS_TERMINAL, CLI, ...args);
  const port = await server.port();
  const onStep = (step, send) => {
    if (answers[step]) send(batch(999, answers[step]));
    server.child.stdin.write('\n');
  };
  const playing = play(port, { steps: 100, onStep });
  await server.waitFor(/Paused at step -/);
  server.child.stdin.write('\n');
  expect(ticksIn(await playing)).toEqual([...Array(20).keys()]);
  const { code, stdout } = await server.finished;
  return [
    code,
    JSON.parse(stdout.split('\n')[1]).differences.map(({ recorded, sent }) => [recorded?.action, sent?.action]),
  ];
}

it('steps through a tape, and finds the same inputs the same whatever their stamps', async ({ box }) => {
  expect(await serveInSteps(box, { 2: 'MoveNorth', 8: 'Pause', 12: 'Unpause' })).toEqual([0, []]);
});

it("reports where the client's inputs differ", async ({ box }) => {
  expect(await serveInSteps(box, { 2: 'MoveSouth', 16: 'Pause' })).toEqual([
    1,
    [
      ['MoveNorth', 'MoveSouth'],
      ['Pause', 'Pause'],
      ['Unpause', undefined],
    ],
  ]);
});

it('starts from a mark or a step, for each client', async ({ box }) => {
  const id = await storeWalk(box);
  const port = await box.start('serve', id, '--listen', '0', '--from', 'here', '--speed', 'max').port();
  for (const played of await Promise.all([1, 2].map(() => play(port, { steps: 100 }))))
    expect(ticksIn(played)).toEqual([15, 16, 17, 18, 19]);
  expect(await box.run('serve', id, '--listen', '0', '--from', '20')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no step 20'),
  });
});
