// Going back and rebuilding, with the client connected throughout.
import { readdirSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { it, toy, toyGame } from '../support/fixtures.ts';
import { batch, framed } from '../support/player.ts';
import { placeOf, Recorder } from '../support/playing-on.ts';
import { isAlive } from '../support/processes.ts';
import { repositoryIn } from '../support/repository.ts';
import { GAUNTLET_MAIN } from '../support/sandbox.ts';
import { payloadsOf } from '../support/tapes.ts';

/** The Gauntlet, as a file that a build can change. */
const sourceOf = (seed, more = '') => `import fs from 'node:fs';
fs.appendFileSync('pids', process.pid + '\\n');
${more}
process.argv.push('--seed', '${seed}');
await import('${pathToFileURL(GAUNTLET_MAIN)}');
`;
/** It ends once the test has written `next.mjs`, and fails if that is empty. */
const BUILD =
  'while [ ! -e next.mjs ]; do sleep 0.02; done; [ -s next.mjs ] || { rm next.mjs; echo "error[E0308]" >&2; exit 101; }; mv next.mjs server.mjs';

const pidsIn = (box) => box.read('pids').trim().split('\n').map(Number);
const nextJump = async (client) => {
  const { length } = client.jumps;
  await client.until(() => client.jumps.length > length);
  return client.seen[client.jumps[length]];
};
const verdictsOf = (box, tapes, build) =>
  Promise.all(tapes.map(async ({ id }) => (await box.json('replay', id, '--against', build)).verdict));

it('goes back to the mark and by some seconds, each time on a new tape', async ({ box }) => {
  const recorder = new Recorder(box, '--server', 'gauntlet', '--once', '--out', 'play.srtape');
  const client = await recorder.connect();
  await client.steps(2);
  expect(await recorder.post('/back-to-mark')).toMatchObject({ status: 409, error: { code: 'no-such-mark' } });
  const start = placeOf(client.seen[0]).x;
  client.press('MoveWest');
  await client.until(() => placeOf(client.seen.at(-1)).x < start);
  const [mark] = (await recorder.post('/mark', { note: 'here' })).marks;
  for (const standbys of [0, 1]) {
    client.press('MoveWest');
    await client.until(() => placeOf(client.seen.at(-1)).x < start - 1);
    await client.steps(2);
    await recorder.standby(standbys);
    recorder.type('m');
    const first = await nextJump(client);
    expect([first.tick, placeOf(first).x]).toEqual([mark.step + 1, start - 1]);
  }
  await client.steps(25);
  const [now, jumped] = [client.ticks.at(-1), nextJump(client)];
  const back = await recorder.post('/back', { seconds: 1 });
  expect([back.status, back.firstDivergence, (await jumped).tick]).toEqual([200, null, back.step + 1]);
  expect([back.step > mark.step, back.step < now]).toEqual([true, true]);
  recorder.type('T');
  expect((await nextJump(client)).tick).toBeLessThan(back.step);
  await client.leave();
  const tapes = await recorder.tapes();
  const ids = tapes.map(({ id }) => id);
  expect(tapes.map(({ source }) => source)).toEqual([null, ids[0], ids[0], ids[2], ids[3]]);
  expect(tapes.map(({ closedBy }) => closedBy)).toEqual([...Array(4).fill('recorder'), 'client']);
  expect([back.tape, tapes[1].marks, tapes[4].file]).toEqual([ids[3], 1, 'play-5.srtape']);
  expect(await verdictsOf(box, tapes, 'gauntlet')).toEqual(Array(5).fill('identical'));
  expect(readdirSync(box.path('recordings')).sort()).toEqual([...ids, 'bugs'].sort());
});

it('rebuilds and returns, with none of the keys of the wait, and plays on if the build fails', async ({ box }) => {
  box.write('server.mjs', sourceOf(1));
  const recorder = new Recorder(box, '--server', 'server.mjs', '--build', BUILD, '--once');
  const client = await recorder.connect();
  const start = placeOf(await client.steps(3)).x;
  box.write('next.mjs', '');
  expect(await recorder.post('/rebuild')).toMatchObject({
    status: 409,
    error: { code: 'build-failed', message: expect.stringContaining('error[E0308]') },
  });
  box.write('next.mjs', sourceOf(1, "if (process.env.SR_TAPE_STEP) process.argv.push('--fault', 'no-such');"));
  expect(await recorder.post('/rebuild')).toMatchObject({ error: { code: 'exited-at-start' } });
  await client.steps(3);
  expect(client.jumps).toEqual([]);

  const moved = recorder.post('/rebuild');
  await client.steps(10);
  client.press('MoveWest');
  await client.until(() => placeOf(client.seen.at(-1)).x < start);
  const half = framed(batch(0, 'MoveWest'));
  client.socket.write(half.subarray(0, 7));
  await client.steps(2);
  box.write('next.mjs', sourceOf(2));
  const first = await nextJump(client);
  client.socket.write(Buffer.concat([half.subarray(7), framed(batch(0, 'MoveEast'))]));
  await client.until(() => placeOf(client.seen.at(-1)).x !== start);
  expect([first.tick, placeOf(first).x, placeOf(await client.steps(3)).x]).toEqual([
    (await moved).step + 1,
    start,
    start + 1,
  ]);
  await client.leave();
  const [old, rebuilt] = await recorder.tapes();
  expect(await payloadsOf(box.dir, rebuilt.id, 'input')).toEqual([batch(0, 'MoveEast')]);
  expect(rebuilt.server.binaryHash).not.toBe(old.server.binaryHash);
  expect(recorder.running.output.stderr).toMatch(/Play goes on as it was[\s\S]*on a new binary.*writes are private/);
  expect(pidsIn(box).filter(isAlive)).toEqual([]);
  expect(await verdictsOf(box, [rebuilt], 'server.mjs')).toEqual(['identical']);
});

it('keeps the client of a server that dies during the wait, and lets it go if the rewind then fails', async ({
  box,
}) => {
  box.write('server.mjs', sourceOf(1));
  const recorder = new Recorder(box, '--server', 'server.mjs', '--build', BUILD, '--once');
  const client = await recorder.connect();
  const killDuringRebuild = async (tapes, next) => {
    await client.steps(2);
    const moved = recorder.post('/rebuild');
    await client.steps(10);
    process.kill(pidsIn(box).at(-1), 'SIGKILL');
    await recorder.running.waitFor(new RegExp(`("closedBy":"server"[^]*){${tapes}}`));
    box.write('next.mjs', next);
    return (await moved).status;
  };
  expect([await killDuringRebuild(1, sourceOf(1)), await killDuringRebuild(2, '')]).toEqual([200, 409]);
  expect([(await recorder.tapes()).length, client.jumps.length]).toEqual([2, 1]);
});

it('gives up a rewind for a later one, and when its client leaves', async ({ box }) => {
  box.write('server.mjs', sourceOf(1));
  const recorder = new Recorder(box, '--server', 'server.mjs', '--build', `echo $$ >>pids; ${BUILD}`, '--once');
  const client = await recorder.connect();
  await client.steps(2);
  const first = recorder.post('/rebuild');
  await client.until(() => pidsIn(box).length === 2);
  expect([(await recorder.post('/back')).status, (await first).error.code]).toEqual([200, 'replaced']);
  recorder.type('r');
  await client.until(() => pidsIn(box).length === 4);
  await client.leave();
  expect([(await recorder.tapes()).length, pidsIn(box).filter(isAlive)]).toEqual([2, []]);
});

it('changes servers only between two snapshots', async ({ box }) => {
  // It is inside a snapshot at nearly all times.
  box.write(
    'server.mjs',
    `import { createServer } from 'node:net';
     const server = createServer({ noDelay: true }, async (client) => {
       client.on('error', () => {}).on('close', () => process.exit()).resume();
       for (let tick = 0; ; tick++) {
         client.write(Buffer.from([0, 0, 0, 9, 0x81, 0xa4, ...Buffer.from('tick')]));
         await new Promise((resolve) => setTimeout(resolve, 20));
         client.write(Buffer.from([0xcd, tick >> 8, tick]));
       }
     }).listen(0, '127.0.0.1', () => console.log('LISTENING:' + server.address().port));`,
  );
  const recorder = new Recorder(box, '--server', 'server.mjs', '--once');
  const client = await recorder.connect();
  for (const jumps of [1, 2, 3]) {
    await client.steps(4);
    expect((await recorder.post('/back')).status).toBe(200);
    await client.until(() => client.jumps.length === jumps);
  }
  expect(client.jumps.map((index) => client.ticks[index])).toEqual([1, 1, 1]);
});

it('finds the end of a snapshot although the client is far behind', async ({ box }) => {
  box.write(
    'server.mjs',
    `import { createServer } from 'node:net';
     const server = createServer((client) => {
       client.on('error', () => {}).on('close', () => process.exit()).resume();
       let tick = 0;
       const next = () => {
         const head = [0, 1, 0, 20, 0x82, 0xa4, ...Buffer.from('tick'), 0xcd, tick >> 8, tick++, 0xa4, ...Buffer.from('rest'), 0xc6, 0, 1, 0, 1];
         client.write(Buffer.concat([Buffer.from(head), Buffer.alloc(65537)]), () => setTimeout(next, 1));
       };
       next();
     }).listen(0, '127.0.0.1', () => console.log('LISTENING:' + server.address().port));`,
  );
  const recorder = new Recorder(box, '--server', 'server.mjs', '--once');
  const client = await recorder.connect();
  await client.steps(1);
  client.socket.pause();
  // Its sockets and the recorder's queue are full once the tape stands still.
  const stepsNow = async () => (await box.json('show', 'latest')).steps;
  for (let steps = -1, now = 0; now !== steps; now = await stepsNow()) steps = now;
  const rewound = recorder.post('/back', { seconds: 1000 });
  // Longer than a server that has stopped is waited for.
  await sleep(6500);
  client.socket.resume();
  expect((await rewound).status).toBe(200);
  await client.until(() => client.jumps.length > 0);
});

it('gives no server that has waited at the mark, if its binary has changed or it has died', async ({ box }) => {
  box.write('server.mjs', sourceOf(1));
  box.write('idle.jsonl', '\n'.repeat(5));
  const recorder = new Recorder(box, '--server', 'server.mjs', '--resume', 'idle.jsonl', '--once');
  const client = await recorder.connect();
  const goBack = () => Promise.all([nextJump(client), recorder.post('/back-to-mark')]);
  await recorder.standby(1);
  await client.steps(2);
  box.write('server.mjs', sourceOf(2));
  await goBack();
  await recorder.standby(2);
  await client.steps(2);
  process.kill(pidsIn(box).at(-1), 'SIGKILL');
  await client.steps(10);
  await goBack();
  await client.leave();
  const [first, ...later] = await recorder.tapes();
  expect(later.map(({ server }) => server.binaryHash === first.server.binaryHash)).toEqual([false, false]);
  expect(pidsIn(box).filter(isAlive)).toEqual([]);
});

it('does not start again from step 0 for a player who asks for the mark twice', async ({ box }) => {
  const waits = "while (fs.existsSync('starts')) await new Promise((resolve) => setTimeout(resolve, 10));";
  box.write('server.mjs', sourceOf(1, waits));
  box.write('idle.jsonl', '\n');
  const recorder = new Recorder(box, '--server', 'server.mjs', '--resume', 'idle.jsonl', '--once');
  await recorder.running.port();
  box.write('starts', '');
  const client = await recorder.connect();
  await client.until(() => pidsIn(box).length === 2);
  const first = recorder.post('/back-to-mark');
  await client.steps(5);
  const second = recorder.post('/back-to-mark');
  await Promise.race([first, second]);
  await client.steps(10);
  expect(pidsIn(box)).toHaveLength(2);
  rmSync(box.path('starts'));
  expect([(await first).status, (await second).status].sort()).toEqual([200, 409]);
});

it('goes back to the saves that the session began with, also one that was not read since', async ({ box }) => {
  const game = toyGame(
    box,
    `export let state = 'unread';
     const read = () => { state = fs.readFileSync('saves/slot', 'utf8'); fs.writeFileSync('saves/slot', state + '!'); };
     setInterval(() => state === 'unread' && fs.existsSync('pids') && fs.readFileSync('pids', 'utf8').includes(process.pid) && read(), 5);
     fs.appendFileSync('starts', process.pid + '\\n');`,
  );
  box.write('saves/slot', 'first');
  const recorder = new Recorder(box, '--server', game, '--once');
  const client = await recorder.connect();
  const load = async () => {
    box.write('pids', box.read('starts'));
    await client.until(() => client.seen.at(-1)?.state?.startsWith('first'));
    return client.seen.at(-1).state;
  };
  expect(await load()).toBe('first');
  for (const _ of [1, 2]) {
    await client.steps(30);
    await recorder.post('/back', { seconds: 1000 });
    await client.until(() => client.seen.at(-1).state === 'unread');
  }
  expect([await load(), box.read('saves/slot')]).toEqual(['first', 'first!']);
});

it('rebuilds a revision at the commit that its name has now', async ({ box }) => {
  const { commit, git } = repositoryIn(box);
  const files = { 'sr-tape.yaml': 'server: server.mjs\n', '.gitignore': 'recordings\n', 'idle.jsonl': '\n' };
  const commits = [commit('first', { ...files, 'server.mjs': sourceOf(1) })];
  const recorder = new Recorder(box, '--server', 'main', '--resume', 'idle.jsonl', '--once');
  const client = await recorder.connect();
  await client.steps(2);
  commits.push(commit('second', { 'server.mjs': sourceOf(2) }));
  for (const route of ['/back-to-mark', '/rebuild', '/back-to-mark']) {
    expect((await recorder.post(route)).status).toBe(200);
    await client.steps(2);
  }
  await client.leave();
  expect((await recorder.tapes()).map(({ server }) => commits.indexOf(server.gitCommit))).toEqual([0, 0, 1, 1]);
  expect(git('status', '--short')).toBe('');
});

it('cannot go back on a server that it did not start', async ({ box }) => {
  const server = box.spawn('sh', '-c', `exec ${toy()}`);
  const recorder = new Recorder(box, '--upstream', `127.0.0.1:${await server.port()}`);
  expect(await recorder.post('/back')).toMatchObject({ status: 409, error: { code: 'not-recording' } });
  const client = await recorder.connect();
  await client.steps(1);
  expect([await recorder.post('/back'), await recorder.post('/back', { seconds: '9' })]).toMatchObject([
    { status: 409, error: { code: 'cannot-restart' } },
    { status: 400 },
  ]);
  expect((await client.steps(2)).tick).toBeGreaterThan(1);
});

it('leaves the tape and the marks to the recorder that the test client plays through', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(50));
  const recorder = new Recorder(box, '--server', 'gauntlet', '--resume', 'idle.jsonl', '--once');
  const client = box.start(
    'client',
    '--connect',
    `127.0.0.1:${await recorder.running.port()}`,
    '--interactive',
    '--quiet',
  );
  client.child.stdin.write('MoveWest\nwrong too far\n');
  await client.waitFor(/Marked tick 5\d/);
  client.child.stdin.end();
  const [tape] = await recorder.tapes();
  expect([(await client.finished).code, await box.json('list')]).toMatchObject([0, [{ id: tape.id, marks: 1 }]]);
});

it('notes the hash of the binary that each connection really played', async ({ box }) => {
  box.write('server.mjs', sourceOf(1));
  const recorder = new Recorder(box, '--server', 'server.mjs');
  for (const _ of [1, 2]) {
    const client = await recorder.connect();
    await client.steps(2);
    await client.leave();
    box.write('server.mjs', sourceOf(2));
  }
  await recorder.running.stop();
  const [first, second] = await recorder.tapes();
  expect(second.server.binaryHash).not.toBe(first.server.binaryHash);
});
