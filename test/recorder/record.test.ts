import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { networkInterfaces } from 'node:os';
import { encode } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { bytesUntilEnd, it, serveHere, TOY_SERVER, toy } from '../support/fixtures.ts';
import { batch, framed, onFrames, play } from '../support/player.ts';
import { payloadsOf } from '../support/tapes.ts';

const hasIpv6 = Object.values(networkInterfaces())
  .flat()
  .some((known) => known.address === '::1');
const walkEast = (step, send) => step % 3 === 0 && step < 9 && send(batch(step, 'MoveEast'));
const greet = (socket) => socket.end(framed(encode({ tick: 0 }))).resume();

it('stores the bytes that each side sent, and what it was recorded against', async ({ box }) => {
  let played = {};
  const tape = await box.record(['--server', TOY_SERVER, '--name', 'walk'], async (port) => {
    played = await play(port, { steps: 20, onStep: walkEast });
  });
  expect(tape).toMatchObject({
    exit: 0,
    name: 'walk',
    inputs: 3,
    complete: true,
    closedBy: 'client',
    protocolVersion: 7,
  });
  expect(await payloadsOf(box.dir, 'walk', 'input')).toEqual(played.sent);
  expect((await payloadsOf(box.dir, 'walk', 'snapshot')).slice(0, 20)).toEqual(played.received);
  const binaryHash = createHash('sha256').update(readFileSync(TOY_SERVER)).digest('hex');
  expect(await box.json('show', 'walk')).toMatchObject({
    os: expect.stringContaining(process.platform),
    server: { command: TOY_SERVER, args: ['--test-mode', '--port', '0'], binaryHash },
  });
  expect((await box.run('show', 'walk', '--log')).stdout).toContain('loading content');
});

it('ends with the id, the wire errors and the replay command', async ({ box }) => {
  const recorder = box.start(
    'record',
    '--server',
    'gauntlet',
    '--server-args',
    '--seed 7 --port 0',
    '--listen',
    '0',
    '--once',
  );
  await play(await recorder.port(), { steps: 12, onStep: (step, send) => step === 1 && send(batch(-128, 'Pause')) });
  const { stdout } = await recorder.finished;
  const [{ id }] = await box.json('list');
  expect(stdout).toMatch(new RegExp(`Recorded ${id}: .*\nerror sign-wrap from the client`));
  expect(stdout).toContain(`Next: sr-tape replay ${id} --against gauntlet --server-args '--seed 7 --port 0'\n`);
});

it('passes a half-close on after the held frames, and counts no step after it', async ({ box }) => {
  let atServer = Buffer.alloc(0);
  const port = await serveHere(async (socket) => {
    socket.write(framed(encode({ tick: 0 })));
    atServer = await bytesUntilEnd(socket);
    socket.end(framed(encode({ tick: 1 })));
  });
  const tape = await box.record(['--upstream', `127.0.0.1:${port}`, '--gate', 'hold'], async (proxy) => {
    const client = connect({ port: proxy, host: '127.0.0.1', allowHalfOpen: true });
    client.once('data', () => client.end(framed(batch(0, 'Pause'))));
    expect(await bytesUntilEnd(client)).toEqual(Buffer.concat([0, 1].map((tick) => framed(encode({ tick })))));
  });
  expect(atServer).toEqual(framed(batch(0, 'Pause')));
  expect(tape).toMatchObject({ steps: 1, closedBy: 'client' });
});

it('stops reading from the server while the client does not read, and then loses nothing', async ({ box }) => {
  const frame = framed(encode({ tick: 0, filler: Buffer.alloc(1_000_000) }));
  const count = 80;
  let written = 0;
  const port = await serveHere(async (socket) => {
    for (; written < count; written++) if (!socket.write(frame)) await once(socket, 'drain');
    socket.end().resume();
  });
  const tape = await box.record(['--upstream', `127.0.0.1:${port}`], async (proxy) => {
    const client = connect(proxy, '127.0.0.1').pause();
    const looks = [];
    // It has stopped once two looks find the same, having taken what the client's socket holds.
    while (!(looks.at(-1) >= 1 && looks.at(-1) === looks.at(-2))) looks.push((await box.json('list'))[0]?.steps);
    expect(written).toBeLessThan(count);
    expect((await bytesUntilEnd(client.resume())).length).toBe(count * frame.length);
  });
  expect(tape).toMatchObject({ steps: count, complete: true });
});

it('gives each of several connections its own server, tape and file', async ({ box }) => {
  const recorder = box.start('record', '--server', toy('--lockstep'), '--listen', '0', '--out', 'play.srtape');
  const port = await recorder.port();
  const stamps = [100, 101, 102];
  await Promise.all(stamps.map((stamp) => play(port, { steps: 2, onStep: (_, send) => send(batch(stamp, 'Pause')) })));
  await recorder.waitFor(/(Recorded[\s\S]*){3}/);
  expect((await recorder.stop()).code).toBe(0);
  const files = ['play.srtape', 'play-2.srtape', 'play-3.srtape'];
  const inputs = await Promise.all(files.map((file) => payloadsOf(box.dir, box.path(file), 'input')));
  expect(inputs).toEqual(expect.arrayContaining(stamps.map((stamp) => [batch(stamp, 'Pause')])));
});

it.for(['127.0.0.1', ...(hasIpv6 ? ['::1'] : [])])(
  'takes localhost to mean %s too, on both sides',
  async (host, { box }) => {
    const recorder = box.start(
      'record',
      '--upstream',
      `localhost:${await serveHere(greet, host)}`,
      '--listen',
      'localhost:0',
      '--once',
    );
    expect((await play(await recorder.port(), { steps: 2, host })).received).toHaveLength(1);
    const literal = host.includes(':') ? `[${host}]` : host;
    const second = box.start(
      'record',
      '--upstream',
      `${literal}:${await serveHere(greet, host)}`,
      '--listen',
      `${literal}:0`,
      '--once',
    );
    expect((await play(await second.port(), { steps: 2, host })).received).toHaveLength(1);
  },
);

it('turns a client away while the upstream is dead, makes no tape, and goes on listening', async ({ box }) => {
  const gone = box.start('gauntlet', '--port', '0');
  const port = await gone.port();
  await gone.stop();
  const recorder = box.start('record', '--upstream', `127.0.0.1:${port}`, '--listen', '0');
  for (const times of [1, 2]) {
    expect((await play(await recorder.port(), { steps: 1 })).received).toEqual([]);
    await recorder.waitFor(new RegExp(`(nothing is listening there[\\s\\S]*){${times}}`));
  }
  expect(await box.json('list')).toEqual([]);
});

it('seals the tape on Ctrl-C', async ({ box }) => {
  const recorder = box.start('record', '--server', 'gauntlet', '--listen', '0');
  const { received } = await play(await recorder.port(), {
    steps: 10_000,
    onStep: (step) => step === 5 && recorder.child.kill('SIGINT'),
  });
  expect(await recorder.finished).toMatchObject({ code: 0, stdout: expect.stringContaining('Next: sr-tape replay') });
  expect(await box.json('list')).toMatchObject([{ complete: true, steps: received.length }]);
});

it('lets a client talk to a server that waits for it, and replays that', async ({ box }) => {
  const tape = await box.record(['--server', toy('--lockstep'), '--gate', 'hold'], (port) =>
    play(port, { steps: 30, onStep: (step, send) => send(batch(step, 'MoveEast')) }),
  );
  expect(tape).toMatchObject({ steps: 30, serverWaits: true });
  expect(await box.json('replay', tape.id, '--against', toy('--lockstep'))).toMatchObject({
    verdict: 'identical',
    steps: 30,
  });
  expect(await box.json('replay', tape.id, '--against', toy('--lockstep --variant tile'))).toMatchObject({
    verdict: 'diverged',
    firstDivergence: { step: 11 },
  });
});

it.for([
  [['--listen', '0'], /either --upstream .* or --server/],
  [['--upstream', '127.0.0.1:1', '--listen', '1'], /both 127.0.0.1:1/],
  [['--upstream', 'nowhere', '--listen', '0'], /--upstream takes \[host:\]port/],
  [['--server', 'gauntlet', '--listen', '0', '--name', 'latest'], /cannot name a tape/],
  [['--server', 'gauntlet:tile-ordre', '--listen', '0'], /Did you mean "tile-order"/],
])('refuses %j before it listens', async ([flags, message], { box }) => {
  expect(await box.run('record', ...flags)).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
});

it('records and replays a client that speaks first', async ({ box }) => {
  const port = await serveHere((socket) => {
    socket.on('end', () => socket.end());
    onFrames(socket, () => socket.write(Buffer.concat([0, 1, 2].map((tick) => framed(encode({ tick }))))));
  });
  const tape = await box.record(['--upstream', `127.0.0.1:${port}`], async (proxy) => {
    const client = connect(proxy, '127.0.0.1');
    client.write(framed(batch(0, 'Unpause')));
    await once(client, 'data');
    await bytesUntilEnd(client.end());
  });
  expect(await box.json('replay', tape.id, '--against', `127.0.0.1:${port}`)).toMatchObject({
    verdict: 'identical',
    steps: 3,
  });
  expect((await box.run('inputs', tape.id)).stderr).toContain('before the first snapshot have no line');
});
