import { encode } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { RoomTimer } from '../../workshop/client/room-timer.ts';
import { hex, it, serveHere } from '../support/fixtures.ts';
import { batch, framed, onFrames } from '../support/player.ts';
import { TEST_CLIENT } from '../support/sandbox.ts';
import { writeTape } from '../support/tapes.ts';

/** A server that answers each batch with the next of these payloads, and then closes. */
async function answering(payloads, received = []) {
  const port = await serveHere((socket) => {
    const waiting = payloads.map((payload) =>
      framed(payload instanceof Uint8Array ? payload : encode(payload, { useBigInt64: true })),
    );
    const next = () => (waiting.length > 0 ? socket.write(waiting.shift()) : socket.end());
    onFrames(socket, (payload) => received.push(payload) && next());
    socket.on('end', () => socket.end());
    next();
  });
  return ['--connect', `127.0.0.1:${port}`];
}

const ticks = (count) => Array.from({ length: count }, (_, tick) => ({ tick }));

it('sends a batch in array form after each snapshot, empty on idle ticks, under its own name too', async ({ box }) => {
  const received = [];
  box.write(
    'walk.jsonl',
    '{"tick":0,"action":"MoveNorth"}\n\n[{"tick":2,"action":{"Interact":{"target_entity_id":100,"verb":"Talk"}}}]\n',
  );
  const flags = [
    ...(await answering(ticks(9), received)),
    '--replay',
    'walk.jsonl',
    '--ticks',
    '5',
    '--json',
    '--log',
    'logs/session.txt',
  ];
  expect(await box.spawn(process.execPath, TEST_CLIENT, ...flags).finished).toEqual({
    code: 0,
    stderr: '',
    stdout: ticks(5)
      .map((snapshot) => `${JSON.stringify(snapshot)}\n`)
      .join(''),
  });
  expect(received).toEqual([batch(0, 'MoveNorth'), batch(1), batch(2, { Interact: [100, 'Talk'] }), batch(3)]);
  expect(box.read('logs/session.txt').match(/^=== Tick \d/gm)).toHaveLength(5);
});

it('reports a golden mismatch on stderr, and exits with 1', async ({ box }) => {
  const tile = (x) => ({ x, y: 1, z: 0 });
  const golden = {
    tick: 0,
    entities: [{ entity_id: 2, x: 18 }],
    visible_tiles: [tile(1), tile(2)],
    current_monologue: { text: 'Hm.' },
  };
  box.write('golden/tick0.json', JSON.stringify(golden));
  const server = await answering([
    { tick: 0, entities: [{ entity_id: 2, x: 19 }], visible_tiles: [tile(1)], stamina: 3 },
  ]);
  expect(await box.run('client', ...server, '--golden', 'golden/tick0.json', '--quiet')).toEqual({
    code: 1,
    stdout: '',
    stderr: `GOLDEN FILE MISMATCH: tick0.json
  .entities[entity_id=2].x: expected 18, got 19 (CHANGED)
  .visible_tiles: 2 expected, 1 actual
  .visible_tiles[x=2,y=1,z=0]: expected {"x":2,"y":1,"z":0}, got MISSING
  .current_monologue: expected {"text":"Hm."}, got MISSING
  .stamina: expected ABSENT, got 3
`,
  });
});

it.for([
  ['{"a": 18, "b": 0.10000000149011612, "c": null, "d": 9007199254740993}', 0, ''],
  ['{"a": 1} {"d": 9007199254740993, "c": null, "b": 0.1, "a": 18.0}', 0, ''],
  ['{"a": 18, "b": 0.1, "c": null, "d": 9007199254740992}', 1, 'jq 1.6'],
  ['{"a": 18, "b": 0.10000001, "c": null, "d": 9007199254740993}', 1, '.b: expected'],
  ['{"a": null, "b": 0.1, "c": null, "d": 9007199254740993}', 1, '.a: expected'],
])('compares the golden file %s with exit code %d', async ([golden, code, message], { box }) => {
  box.write('golden.json', golden);
  const server = await answering([hex('84 a161 ca41900000 a162 ca3dcccccd a163 ca7fc00000 a164 cf0020000000000001')]);
  expect(await box.run('client', ...server, '--golden', 'golden.json', '--quiet')).toMatchObject({
    code,
    stderr: expect.stringContaining(message),
  });
});

it('exits with 2 for a connection or protocol error', async ({ box }) => {
  for (const [flags, message] of [
    [[...(await answering(ticks(2))), '--ticks', '5'], 'closed the connection after 2 snapshots'],
    [await answering([hex('c1')]), 'Snapshot 0 cannot be read'],
    [['--server', 'gauntlet:no-snapshot', '--stall-timeout', '200ms'], 'sent no snapshot'],
    [['--server', 'gauntlet', '--golden', 'absent.json'], 'no such file'],
    [['--server', 'gauntlet', '--json'], 'cannot be used with'],
  ]) {
    expect(await box.run('client', '--quiet', ...flags)).toEqual({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  }
});

it('plays lines from stdin, with a checklist and the WRONG button', async ({ box }) => {
  box.write(
    'list.yaml',
    'items:\n  - { check: Faces west, when: { path: player_facing, equals: West } }\n  - { check: Feels right }\n',
  );
  const client = box.start(
    'client',
    '--server',
    'gauntlet',
    '--interactive',
    '--quiet',
    '--checklist',
    'list.yaml',
    '--checklist-out',
    'done.md',
  );
  client.child.stdin.end('MoveWest\n{nonsense\n{"tick":1,"action":"ToggleStanceDown"}\nwrong too careful\nMoveEast\n');
  const { code, stderr } = await client.finished;
  expect([code, stderr]).toEqual([0, expect.stringMatching(/stdin line 2:2: expected/)]);
  expect(box.read(`${/bug folder is (.*)/.exec(stderr)[1]}/snapshot.txt`)).toMatch(
    /Player \(31,21\) facing West \| Stance: Careful/,
  );
  expect(box.read('done.md')).toMatch(/- \[x\] Faces west, at tick \d+.*\n- \[ \] Feels right \(by hand\)/);
  const { steps } = await box.json('replay', 'latest', '--against', 'gauntlet');
  expect(await box.json('show', 'latest', '--step', String(steps - 1))).toMatchObject({ player_facing: 'East' });
});

it('ticks a checklist off against a tape, with all of an item met in one snapshot', async ({ box }) => {
  const guard = (x, mood) => ({ entity_id: 7, x, mood });
  const id = await writeTape(box.dir, {
    snapshots: [[guard(1.5, 'calm')], [guard(4.5, 'calm'), { entity_id: 8, mood: 'angry' }], []].map(
      (entities, tick) => ({ tick, entities }),
    ),
  });
  const whens = [
    '{ path: "entities[entity_id=7].x", atLeast: 4 }',
    '{ path: entities, equals: 2 }',
    '{ path: "entities[*]", absent: true }',
    '{ path: entities.mood, not: calm }',
    '{ path: "entities[*]", has: { entity_id: 7, mood: angry } }',
  ];
  box.write('list.yaml', `items:\n${whens.map((when) => `  - { check: x, when: ${when} }\n`).join('')}`);
  const { items, exit } = await box.json('checklist', 'list.yaml', id);
  expect([exit, items.map(({ ticked }) => ticked?.step)]).toEqual([1, [1, 1, 2, 1, undefined]]);
  box.write('list.yaml', 'items:\n  - check: x\n    room: Crowd Plazza\n');
  expect((await box.run('checklist', 'list.yaml')).stderr).toMatch(/^list.yaml:3: .*Did you mean "Crowd Plaza"/);
});

it('keeps the best door-to-door time of each room, from stays that count', async ({ box }) => {
  const session = async (stays, counts = () => true) => {
    const timer = await RoomTimer.load(box.path('stats.json'));
    for (const [room, at] of stays) timer.observe(room, at, counts);
    await timer.save();
    return JSON.parse(box.read('stats.json')).rooms;
  };
  expect(
    await session([
      ['Hub', 0],
      ['Plaza', 10],
      ['Plaza', 500],
      ['Hub', 910],
    ]),
  ).toEqual({ Plaza: { bestMs: 900 } });
  expect(
    await session(
      [
        ['Hub', 0],
        ['Plaza', 10],
        ['Hub', 20],
      ],
      () => false,
    ),
  ).toEqual({ Plaza: { bestMs: 900 } });
  expect(
    await session([
      ['Hub', 0],
      ['Plaza', 10],
      ['Hub', 2000],
      ['Plaza', 2100],
      ['Hub', 2400],
    ]),
  ).toEqual({ Plaza: { bestMs: 300 }, Hub: { bestMs: 100 } });
});

it('keeps the best times that another session saved meanwhile', async ({ box }) => {
  const timer = await RoomTimer.load(box.path('stats.json'));
  for (const [index, room] of ['Hub', 'Plaza', 'Lab', 'Hub'].entries()) timer.observe(room, index * 100, () => true);
  box.write(
    'stats.json',
    JSON.stringify({ rooms: { Plaza: { bestMs: 50 }, Lab: { bestMs: 500 }, Gate: { bestMs: 7 } } }),
  );
  await timer.save();
  expect(JSON.parse(box.read('stats.json')).rooms).toEqual({
    Plaza: { bestMs: 50 },
    Lab: { bestMs: 100 },
    Gate: { bestMs: 7 },
  });
});

it('sets no best time for a room that a rewind enters or leaves', async ({ box }) => {
  const timer = await RoomTimer.load(box.path('stats.json'));
  for (const [now, room] of ['Hub', 'Dock', 'rewind', 'Vault', 'Hub', 'Dock'].entries()) {
    if (room === 'rewind') timer.breakOff();
    else timer.observe(room, now, () => true);
  }
  expect(timer.times.filter(({ isNewBest }) => isNewBest).map(({ room }) => room)).toEqual(['Hub']);
});
