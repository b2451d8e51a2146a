import { once } from 'node:events';
import { connect, Socket } from 'node:net';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { decode } from '@msgpack/msgpack';
import * as library from 'sr-tape';
import * as testing from 'sr-tape/testing';
import { afterEach, describe, expect, vi } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { it } from '../support/fixtures.ts';
import { batch, framed, play } from '../support/player.ts';
import { payloadsOf, writeTape } from '../support/tapes.ts';

const { diff, openTape, record, replay } = library;
const { fromTape, goldenMatchers, passthrough, respond, setupServer } = testing;

expect.extend(goldenMatchers);

it('exports just what the manual says', () => {
  expect(Object.keys(library).sort()).toEqual(['diff', 'openTape', 'record', 'replay', 'why']);
  expect(Object.keys(testing).sort()).toEqual(['fromTape', 'goldenMatchers', 'passthrough', 'respond', 'setupServer']);
});

it('records, reads, replays and diffs', async ({ box }) => {
  const store = box.path('recordings');
  const recorder = await record({ server: 'gauntlet', listen: '0', once: true, store });
  await play(recorder.port, {
    steps: 20,
    onStep: (step, send) => step === 11 && send(batch(step, 'ToggleStanceDown')),
  });
  const [{ id }] = await recorder.finished;

  await using tape = await openTape(id, { store });
  const steps = [];
  for await (const { step, tick, inputs, snapshot } of tape)
    steps.push({ step, tick, inputs, stance: snapshot.player_stance });
  expect(steps.flatMap(({ inputs }) => inputs)).toEqual([{ tick: 11, action: 'ToggleStanceDown' }]);
  expect(steps.at(-1)).toMatchObject({ step: tape.steps - 1, tick: tape.steps - 1, stance: 'Careful' });
  await expect(await tape.snapshot(10)).toMatchGolden(join(PACKAGE_ROOT, 'golden', 'hub_tick_10.json'));

  const result = await replay(id, { against: 'gauntlet:mover-order', store });
  expect(result).toMatchObject({ verdict: 'diverged', firstDivergence: { step: 15 } });
  expect(result.firstDivergence.changes[1]).toEqual({
    path: 'entities[entity_id=101].x',
    kind: 'changed',
    expected: 33.5,
    actual: Math.fround(33.3),
  });
  expect((await diff(id, result.run, { store, until: 14 })).verdict).toBe('identical');
  await expect(openTape('no-such', { store })).rejects.toMatchObject({ code: 'no-such-tape' });
});

it('refuses arguments that would change a verdict in silence, and takes the forms that the config takes', async ({
  box,
}) => {
  const store = box.path('recordings');
  const [one, other] = await Promise.all([1.5, 1.55].map((x) => writeTape(box.dir, { snapshots: [{ x }] })));
  for (const rules of [{ ignore: 'x' }, { tolerance: 0.1 }])
    expect((await diff(one, other, { store, ...rules })).verdict).toBe('identical');
  await expect(diff(one, null, { store })).rejects.toMatchObject({ code: 'no-such-tape' });
  await expect(diff(one, other, { store, tolerence: ['1'] })).rejects.toThrow('Did you mean "tolerance"?');
  await expect(replay(one)).rejects.toMatchObject({ code: 'bad-flag', message: expect.stringContaining('against') });
});

it('matches golden files, says what differs, and writes only when told to', async ({ box }) => {
  const path = box.path('golden', 'one.json');
  await expect(expect({ tick: 1 }).toMatchGolden(path)).rejects.toThrow(/no such file/);
  vi.stubEnv('CI', '').stubEnv('SR_TAPE_UPDATE', '1');
  await expect({ tick: 1, entities: [{ entity_id: 2, x: 18 }] }).toMatchGolden(path);
  vi.unstubAllEnvs();
  expect(box.read('golden/one.json')).toContain('"x": 18.0');
  await expect(expect({ tick: 1, entities: [{ entity_id: 2, x: 19 }] }).toMatchGolden(path)).rejects.toThrow(
    'entities[entity_id=2].x: 18.0 -> 19.0',
  );
});

describe('the interceptor', () => {
  const GAME = { port: 9876, host: 'game.invalid' };
  const server = setupServer(respond('game.invalid:9876', (connection) => connection.send({ tick: 'first' })));
  const ticksFrom = async (steps, onStep = undefined) =>
    (await play(GAME.port, { host: GAME.host, steps, onStep })).received.map((bytes) => decode(bytes).tick);
  const firstTick = async () => {
    const socket = connect(GAME);
    const [bytes] = await once(socket, 'data');
    socket.destroy();
    return decode(bytes.subarray(4)).tick;
  };

  afterEach(async () => {
    server.resetHandlers();
    await server.close();
  });

  it('answers from a tape of any length, with no port open', async ({ box }) => {
    const id = await writeTape(box.dir, {
      snapshots: Array.from({ length: 600 }, (_, tick) => ({ tick, filler: 'x'.repeat(5000) })),
    });
    server.listen({ store: box.path('recordings') });
    server.use(fromTape('game.invalid:9876', id, { from: 5 }));
    expect(await ticksFrom(1000)).toEqual([...Array(600).keys()].slice(5));
  });

  it('answers from a handler, the newest first, until they are reset', async () => {
    server.listen();
    server.use(
      respond('game.invalid:9876', (connection) => {
        connection.send({ tick: 0 });
        connection.onBatch(([{ action }]) =>
          action === 'Pause' ? connection.close() : connection.send({ tick: action }),
        );
      }),
    );
    expect(await ticksFrom(9, (step, send) => send(batch(step, ['MoveEast', 'Pause'][step])))).toEqual([0, 'MoveEast']);
    server.resetHandlers();
    expect(await firstTick()).toBe('first');
  });

  it('keeps a batch that is written before the connection opens, until the handler listens', async () => {
    server.listen();
    server.use(
      respond('game.invalid:9876', async (connection) => {
        await nextTurn();
        connection.onBatch(([{ action }]) => connection.send({ tick: action }));
      }),
    );
    const socket = connect(GAME);
    socket.write(framed(batch(0, 'Pause')));
    const [bytes] = await once(socket, 'data');
    socket.destroy();
    expect(decode(bytes.subarray(4))).toEqual({ tick: 'Pause' });
  });

  it("takes each form of connect, and gives the client a handler's error", async () => {
    server.listen();
    const socket = new Socket();
    await new Promise((resolve) => socket.connect(GAME.port, GAME.host, resolve));
    expect(decode((await once(socket, 'data'))[0].subarray(4))).toEqual({ tick: 'first' });
    await once(socket.end(), 'close');
    server.use(fromTape('game.invalid:9876', 'no-such.srtape'));
    expect((await once(connect(GAME), 'error'))[0]).toMatchObject({ code: 'no-such-tape' });
  });

  it('fails a connection that no handler is for, and lets it pass once closed', async ({ box }) => {
    const port = await box.start('gauntlet', '--port', '0').port();
    server.listen();
    const [socket, inner] = [new Socket(), setupServer()];
    for (const _ of ['first try', 'second try']) {
      const closed = new Promise((resolve) => socket.once('close', resolve));
      expect((await once(socket.connect(port, '127.0.0.1'), 'error'))[0]).toMatchObject({
        code: 'unhandled-connection',
      });
      await closed;
    }
    inner.listen();
    await server.close();
    await inner.close();
    expect((await play(port, { steps: 2 })).received).toHaveLength(2);
  });

  it('records a connection that passes through', async ({ box }) => {
    const port = await box.start('gauntlet', '--test-mode', '--port', '0').port();
    server.listen({ store: box.path('recordings') });
    server.use(passthrough(`localhost:${port}`, { record: { name: 'passed' } }));
    const { sent, received } = await play(port, {
      steps: 12,
      onStep: (step, send) => step === 3 && send(batch(step, 'MoveEast')),
    });
    await server.close();
    expect([
      await payloadsOf(box.dir, 'passed', 'input'),
      (await payloadsOf(box.dir, 'passed', 'snapshot')).slice(0, 12),
    ]).toEqual([sent, received]);
    expect(await box.json('replay', 'passed', '--against', 'gauntlet')).toMatchObject({ verdict: 'identical' });
  });
});
