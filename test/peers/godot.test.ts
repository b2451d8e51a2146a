import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { it } from '../support/fixtures.ts';
import { appliedSteps, RUST_PEER, runGodot, THREADED_PEER } from '../support/peers.ts';
import { framed } from '../support/player.ts';
import { payloadsOf } from '../support/tapes.ts';

const playGodot = (box, ticks, variables = {}) =>
  box.record(['--server', `${RUST_PEER} --dump server`], (port) =>
    runGodot('client.gd', {
      PEER_PORT: String(port),
      PEER_TICKS: String(ticks),
      PEER_DUMP: box.path('client'),
      ...variables,
    }),
  );

it('records 300 ticks of Godot against Rust, byte for byte, and replays them', async ({ box }) => {
  const { id } = await playGodot(box, 300, { PEER_SIGN_BUG: '1' });
  const [clientSent, clientGot, serverSent, serverGot] = [
    'client.sent',
    'client.received',
    'server.sent',
    'server.received',
  ].map((name) => readFileSync(box.path(name)));
  expect(clientGot.length).toBeGreaterThan(300 * 10_000);
  expect(serverSent.subarray(0, clientGot.length).equals(clientGot)).toBe(true);
  expect(serverGot).toEqual(clientSent);

  expect(await box.json('replay', id, '--against', `${RUST_PEER} --dump server`)).toMatchObject({
    verdict: 'identical',
    pace: 'step',
  });
  expect(await box.json('replay', id, '--against', `${RUST_PEER} --fault guard-jumps`)).toMatchObject({
    verdict: 'diverged',
    firstDivergence: {
      tick: 37,
      changes: [{ path: 'entities[entity_id=102].x', kind: 'changed', expected: 8.75, actual: 9.75 }],
    },
  });

  expect(await box.json('replay', id, '--against', THREADED_PEER, '--until', '40')).toMatchObject({
    verdict: 'identical',
  });

  const { findings, exit } = await box.json('lint', id);
  expect(exit).toBe(1);
  expect(findings).toMatchObject([
    { kind: 'sign-wrap', direction: 'client', meant: 128, bytes: 'd080', count: 1 },
    { kind: 'overlap', direction: 'server', bytes: 'cd0100' },
    { kind: 'overlap', direction: 'client', bytes: 'd10100' },
  ]);
  const log = (await box.run('show', id, '--log')).stdout;
  expect([appliedSteps(log).length, log.match(/dropped a batch/g).length]).toEqual([74, 1]);

  await box.run('inputs', id, '--out', 'played.jsonl');
  const { run } = await box.json('replay', 'played.jsonl', '--against', RUST_PEER);
  expect(await box.json('diff', id, run, '--bytes')).toMatchObject({ verdict: 'identical' });
});

it('finds no error in what Godot sends with Bug #4 switched off', async ({ box }) => {
  const { id } = await playGodot(box, 140);
  expect(await box.json('lint', id)).toMatchObject({ exit: 0, findings: [] });
});

it('plays the recorded bytes to Godot, which answers with the recorded inputs', async ({ box }) => {
  const tape = join(PACKAGE_ROOT, 'recordings', 'godot.srtape');
  const server = box.start('serve', tape, '--listen', '0', '--once', '--json');
  await runGodot('client.gd', {
    PEER_PORT: String(await server.port()),
    PEER_TICKS: '100',
    PEER_DUMP: box.path('client'),
  });
  const recorded = Buffer.concat((await payloadsOf(box.dir, tape, 'snapshot')).slice(0, 100).map(framed));
  expect(readFileSync(box.path('client.received')).equals(recorded)).toBe(true);
  const { differences } = JSON.parse((await server.finished).stdout.split('\n')[1]);
  // A busy machine can make an input late, but not different. Godot has quit before the answer to tick 100.
  expect(
    differences.filter(({ recorded: input, sent }) => input?.action !== sent?.action && !(input?.step > 100)),
  ).toEqual([]);
});
