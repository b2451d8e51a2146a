import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { encode } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { bytesUntilEnd, hex, IS_SOAK, it, serveHere, toy } from '../support/fixtures.ts';
import { batch, framed, seeded } from '../support/player.ts';
import { payloadsOf, recordsOf } from '../support/tapes.ts';

const CONNECTIONS = IS_SOAK ? 200 : 12;

/** Writes in pieces as small as a byte, with stalls in mid-frame that outlast the gate's deadline. */
async function dribble(socket, bytes, random) {
  const largest = random() < 0.5 ? 1 : 40;
  for (let offset = 0; offset < bytes.length; ) {
    const end = offset + 1 + Math.floor(random() * largest);
    socket.write(bytes.subarray(offset, end));
    offset = end;
    await (random() < 0.004 ? new Promise((resolve) => setTimeout(resolve, 150)) : nextTurn());
  }
}

function received(socket, size) {
  const chunks = [];
  return new Promise((resolve) => {
    socket.on(
      'data',
      (chunk) => chunks.push(chunk) && Buffer.concat(chunks).length >= size && resolve(Buffer.concat(chunks)),
    );
  });
}

it('loses and mixes nothing on a network that dribbles, stalls, resets and reconnects', async ({ box }) => {
  let accept = () => undefined;
  const port = await serveHere((socket) => accept(socket.on('end', () => socket.end())));
  const recorder = box.start('record', '--upstream', `127.0.0.1:${port}`, '--listen', '0', '--json');
  const sessions = [];
  for (let number = 0; number < CONNECTIONS; number++) {
    const random = seeded(number);
    const accepted = new Promise((resolve) => {
      accept = resolve;
    });
    const client = connect({ port: await recorder.port(), host: '127.0.0.1', noDelay: true }).on(
      'error',
      () => undefined,
    );
    const server = await accepted;
    const snapshots = Array.from({ length: 10 }, (_, tick) => Buffer.from(encode({ tick, session: number })));
    const inputs = Array.from({ length: 6 }, (_, tick) => batch(tick, `Session${number}`));
    // Each stream breaks off in mid-frame.
    const rest = framed(snapshots[0]).subarray(0, 1 + Math.floor(random() * 12));
    const [down, up] = [snapshots, inputs].map((payloads) => Buffer.concat([...payloads.map(framed), rest]));
    const session = async () => {
      const [atClient, atServer] = [received(client, down.length), received(server, up.length)];
      await Promise.all([dribble(server, down, random), dribble(client, up, random)]);
      expect([await atClient, await atServer]).toEqual([down, up]);
      [() => client.end(), () => server.end(), () => client.resetAndDestroy(), () => server.resetAndDestroy()][
        number % 4
      ]();
      return { snapshots, inputs, rest };
    };
    sessions.push(session());
    if (number % 4 === 3) await Promise.all(sessions);
  }
  const sent = await Promise.all(sessions);
  await expect.poll(() => recorder.output.stdout.split('\n').length, { timeout: 60_000 }).toBe(CONNECTIONS + 2);
  for (const [number, { id, complete, closedBy }] of (await box.json('list')).entries()) {
    const { snapshots, inputs, rest } = sent[number];
    expect({ complete, closedBy }).toEqual({ complete: true, closedBy: number % 2 === 0 ? 'client' : 'server' });
    expect(await payloadsOf(box.dir, id, 'snapshot')).toEqual(snapshots);
    expect(await payloadsOf(box.dir, id, 'input')).toEqual(inputs);
    expect(await payloadsOf(box.dir, id, 'client-partial', 'server-partial')).toEqual([rest, rest]);
  }
});

it.for([
  ['a length of 4 GB', Buffer.concat([hex('ffffffff'), Buffer.alloc(3_000_000)]), /claims 4294967295 bytes/],
  ['HTTP', Buffer.from('GET / HTTP/1.1\r\nHost: game\r\n\r\n'), /looks like HTTP/],
  ['a 16-bit prefix', Buffer.concat([hex('0009'), batch(1, 'Pause')]), /profile.prefix: u16be/],
])('forwards %s, keeps its bytes and says so once', async ([, bytes, message], { box }) => {
  const port = await serveHere((socket) => socket.pipe(socket));
  const recorder = box.start('record', '--upstream', `127.0.0.1:${port}`, '--listen', '0', '--once');
  const client = connect(await recorder.port(), '127.0.0.1');
  const echo = bytesUntilEnd(client);
  client.write(bytes);
  await recorder.waitFor(message);
  if (process.platform === 'linux') {
    const peakKb = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${recorder.child.pid}/status`, 'utf8'))[1]);
    expect(peakKb).toBeLessThan(300_000);
  }
  client.end();
  expect((await echo).equals(bytes)).toBe(true);
  expect((await recorder.finished).stderr.match(/client's stream is not framed/g)).toHaveLength(1);
  expect(Buffer.concat(await payloadsOf(box.dir, 'latest', 'client-raw')).equals(bytes)).toBe(true);
  expect(await box.json('lint', 'latest')).toMatchObject({
    exit: 1,
    findings: [{ kind: 'unframed' }, { kind: 'unframed' }],
  });
  expect(await box.json('replay', 'latest', '--against', 'gauntlet')).toMatchObject({
    verdict: 'inconclusive',
    exit: 2,
  });
});

it('forwards and keeps 100,000 nested arrays, and reports the limit', async ({ box }) => {
  const nested = Buffer.concat([Buffer.alloc(100_000, 0x91), hex('c0')]);
  const port = await serveHere((socket) => socket.end(framed(nested)).resume());
  const tape = await box.record(['--upstream', `127.0.0.1:${port}`], async (proxy) => {
    expect((await bytesUntilEnd(connect(proxy, '127.0.0.1'))).equals(framed(nested))).toBe(true);
  });
  expect(tape.findings).toMatchObject([{ kind: 'undecodable', message: expect.stringContaining('limits.depthMax') }]);
  expect(await box.run('show', tape.id, '--step', '0')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('128 deep'),
  });
});

it.for([
  ['u32le', ''],
  ['u16be', 'profile:\n  prefix: u16be\n'],
])('records and replays a game that frames with %s', async ([prefix, config], { box }) => {
  box.write('sr-tape.yaml', config);
  const build = toy(`--prefix ${prefix}`);
  const payload = batch(0, 'MoveEast');
  const length = prefix === 'u32le' ? Buffer.from([payload.length, 0, 0, 0]) : Buffer.from([0, payload.length]);
  const tape = await box.record(['--server', build], async (port) => {
    const client = connect(port, '127.0.0.1');
    await once(client, 'data');
    client.write(Buffer.concat([length, payload]));
    for (let chunks = 0; chunks < 8; chunks++) await once(client, 'data');
    await bytesUntilEnd(client.end());
  });
  expect(tape).toMatchObject({ prefix, inputs: 1 });
  expect(await recordsOf(box.dir, tape.id, 'client-raw', 'server-raw')).toEqual([]);
  expect(await box.json('replay', tape.id, '--against', build)).toMatchObject({ verdict: 'identical' });
});

it('names the right byte order where the config has the wrong one', async ({ box }) => {
  box.write('sr-tape.yaml', 'profile:\n  prefix: u32le\n');
  box.write('idle.jsonl', '\n\n');
  expect(await box.json('replay', 'idle.jsonl', '--against', toy())).toMatchObject({
    verdict: 'inconclusive',
    reason: expect.stringContaining('profile.prefix: u32be'),
  });
});
