// A free-running server that shares no code with the product, and misbehaves in the way that --variant names.
import { spawn } from 'node:child_process';
import { appendFileSync, opendirSync } from 'node:fs';
import { createServer } from 'node:net';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { decode, encode } from '@msgpack/msgpack';

const text = { type: 'string' };
const flag = { type: 'boolean' };
const options = {
  variant: text,
  port: text,
  period: text,
  pids: text,
  prefix: text,
  inputs: text,
  stutter: text,
  game: text,
  'test-mode': flag,
  lockstep: flag,
};
const { values: flags } = parseArgs({ options });
const is = (variant) => flags.variant === variant;
const prefixSize = flags.prefix?.startsWith('u16') ? 2 : 4;
const order = flags.prefix?.endsWith('le') ? 'LE' : 'BE';

// A test's own module. Snapshots show its `state`, and its `end` takes the place of the exit.
const game = flags.game ? await import(pathToFileURL(flags.game)) : {};

if (flags.pids) {
  const helper = spawn(process.execPath, ['-e', 'setInterval(() => {}, 1000)'], { stdio: 'ignore' });
  appendFileSync(flags.pids, `${process.pid}\n${helper.pid}\n`);
}

function firstIn(path) {
  const folder = opendirSync(path);
  const { name } = folder.readSync();
  folder.closeSync();
  return name;
}

function snapshotAt(step, x, secret) {
  const entities = [1, 102, 103].map((id) => ({ entity_id: id, x: id === 1 ? x : 8.5, y: 2.5 }));
  if (is('heals') && step === 7) entities[1].x = 9.5;
  if (is('order') && step >= 13) entities.reverse();
  const tileKind = is('tile') && step >= 11 ? 'Wall' : 'Floor';
  return {
    version: 7,
    // The clock stands still from step 16 to step 20.
    tick: step <= 16 ? step : Math.max(16, step - 4),
    seed: flags['test-mode'] ? 42 : 0,
    state_hash: 2n ** 64n - (is('last-bit') && step >= 9 ? 2n : 1n),
    player_facing: is('after-pause') && step >= 22 ? 'South' : 'North',
    entities,
    visible_tiles: [0, 1, 2].map((tileX) => ({ x: tileX, y: 0, z: 0, tile_kind: tileX === 1 ? tileKind : 'Floor' })),
    weather: { wind: is('unknown-field') && step >= 15 ? 4 : 3 },
    ...(step >= 22 && { secret }),
    ...('state' in game && { state: game.state }),
    ...(is('timed') && { updateMs: Math.random() }),
    ...(is('random-later') && step >= 20 && { dice: Math.random() }),
    ...(is('lists') && { first: firstIn('rooms') }),
    ...(is('new-field') && { stamina: 10 }),
    ...(is('random') && step >= 5 && { dice: Math.random() }),
  };
}

function serve(client) {
  let [step, x, unread, delayed] = [0, 0, Buffer.alloc(0), []];
  const arrived = [];
  // The steps of all pauses, which stay out of sight for a while.
  const secret = [];
  const update = () => {
    let actions = arrived.splice(0);
    if (is('late-input')) [actions, delayed] = [delayed, actions];
    if ((is('crashes') && step === 8) || (is('fragile') && actions.includes('TeleportToHub'))) {
      console.error("thread 'main' panicked at src/world.rs:12:5");
      process.exit(101);
    }
    if (is('orphans') && step === 8) {
      spawn('sleep', ['600'], { stdio: ['ignore', 'ignore', 'ignore', client] });
      process.kill(process.pid, 'SIGKILL');
    }
    if (is('quits') && step === 8) process.exit(0);
    if (actions.includes('Pause')) secret.push(step);
    if ((is('hangs') && step === 8) || (is('brittle') && actions.includes('TeleportToHub')))
      return console.error('waiting for a lock');
    x += actions.filter((action) => action === 'MoveEast').length;
    if (is('garbles') && step === 24) client.write(Buffer.alloc(8, 0xee));
    const payload = encode(snapshotAt(step++, x, secret), { useBigInt64: true });
    const prefix = Buffer.alloc(prefixSize);
    prefix[`writeUInt${order}`](payload.length, 0, prefixSize);
    client.write(Buffer.concat([prefix, payload]));
    // A stutter is a long sleep and then none, as when a server catches up.
    const stutter = [400, 0][step - Number(flags.stutter)];
    if (!flags.lockstep) setTimeout(() => setImmediate(update), stutter ?? Number(flags.period ?? 50));
  };
  client.on('data', (chunk) => {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= prefixSize) {
      const end = prefixSize + unread[`readUInt${order}`](0, prefixSize);
      if (unread.length < end) break;
      const inputs = decode(unread.subarray(prefixSize, end));
      if (flags.inputs) appendFileSync(flags.inputs, `${JSON.stringify(inputs)}\n`);
      arrived.push(...inputs.map((input) => input.action ?? input[1]));
      unread = unread.subarray(end);
      if (flags.lockstep) update();
    }
  });
  client.on('error', () => undefined).on('close', () => is('hangs') || is('brittle') || (game.end ?? process.exit)(0));
  update();
}

console.error('loading content');
if (is('dies-at-start')) process.exit(3);
const server = createServer({ noDelay: true, allowHalfOpen: is('brittle') }, serve).listen(
  Number(flags.port ?? 0),
  '127.0.0.1',
  () => {
    if (!is('mute')) console.log(`log line\nLISTENING:${server.address().port}\nanother log line`);
  },
);
