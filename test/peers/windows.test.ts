import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { batch, play } from '../support/player.ts';
import { Client } from '../support/playing-on.ts';
import { repositoryIn } from '../support/repository.ts';
import { GAUNTLET_MAIN } from '../support/sandbox.ts';
import { NODE_EXE, onZ, windowsIn } from '../support/wine.ts';

it('records, replays, plays on, exports and removes, with a build named without its .exe', async ({ box }) => {
  using windows = await windowsIn(box);
  box.write('my game/debug/.keep', '');
  symlinkSync(NODE_EXE, box.path('my game/debug/server.exe'));
  const [server, store] = ['my game\\debug\\server', ['--store', 'my game\\old tapes']];
  const argsOf = (flags = '') => ['--server-args', `"${onZ(GAUNTLET_MAIN)}" --test-mode --port 0 ${flags}`];
  const recorder = windows.start(
    'record',
    '--server',
    server,
    ...argsOf(),
    '--listen',
    '0',
    '--once',
    '--name',
    'walk',
    ...store,
  );
  await Promise.race([recorder.exit, expect.poll(recorder.output, { timeout: 120_000 }).toMatch(/LISTENING:\d+\n/)]);
  expect(recorder.output(), recorder.errors()).toMatch(/LISTENING:\d+\n/);
  const onStep = (step, send) => step === 3 && send(batch(step, 'MoveEast'));
  await play(Number(/LISTENING:(\d+)/.exec(recorder.output())[1]), { steps: 24, turnsMin: 1, onStep });
  expect(await recorder.exit, recorder.errors()).toBe(0);

  const file = 'my game\\shared tapes\\a walk.srtape';
  expect(await windows.json('export', 'walk', '--out', file, ...store)).toMatchObject({ exit: 0 });
  expect(await box.json('verify', 'my game/shared tapes/a walk.srtape')).toMatchObject({ exit: 0 });
  expect(await windows.json('replay', file, '--against', server, ...argsOf(), ...store)).toMatchObject({
    exit: 0,
    verdict: 'identical',
    pace: 'step',
  });
  expect(
    await windows.json('replay', 'walk', '--against', server, ...argsOf('--fault mover-order'), ...store),
  ).toMatchObject({
    exit: 1,
    firstDivergence: { step: 15 },
  });
  const resumed = windows.start(
    'record',
    '--resume',
    file,
    '--server',
    server,
    ...argsOf(),
    '--listen',
    '0',
    '--once',
    ...store,
  );
  await Promise.race([resumed.exit, expect.poll(resumed.output, { timeout: 120_000 }).toMatch(/LISTENING:\d+\n/)]);
  const client = new Client(Number(/LISTENING:(\d+)/.exec(resumed.output())?.[1]));
  await client.steps(3);
  const endpoint = readdirSync(box.path('my game/old tapes')).find((name) => name.startsWith('.recorder'));
  const { url, token } = JSON.parse(box.read(`my game/old tapes/${endpoint}`));
  await fetch(new URL('/back-to-mark', url), { method: 'POST', headers: { authorization: `Bearer ${token}` } });
  await client.until(() => client.jumps.length > 0);
  await client.leave();
  expect([await resumed.exit, client.ticks[0] >= 24, client.ticks[client.jumps[0]]], resumed.errors()).toEqual([
    0,
    true,
    client.ticks[0],
  ]);
  const latest = await box.json('replay', 'latest', '--against', 'gauntlet', '--store', 'my game/old tapes');
  expect(latest).toMatchObject({ verdict: 'identical' });
  const { exit, removed } = await windows.json('rm', 'walk', ...store);
  expect([exit, existsSync(box.path('my game/old tapes', removed[0]))]).toEqual([0, false]);
});

it('bisects with a batch file as the build, and a server named without its .exe', async ({ box }) => {
  using windows = await windowsIn(box);
  const { commit } = repositoryIn(box);
  const source = (...flags) =>
    `process.argv.push(...${JSON.stringify(flags)});\nawait import('file:///Z:${GAUNTLET_MAIN}');\n`;
  const first = commit('first', {
    '.gitignore': 'recordings\ntarget\n*.jsonl\n',
    'sr-tape.yaml': `build: .\\make.cmd
server: current
builds:
  current: { command: target\\debug\\game server, args: [server.mjs, --test-mode, --port, '0'] }
`,
    'make.cmd': `if not exist target\\debug mkdir target\\debug\r\ncopy "${onZ(NODE_EXE)}" "target\\debug\\game server.exe"\r\n`,
    'server.mjs': source(),
  });
  const planted = commit('faulty', { 'server.mjs': source('--fault', 'mover-order') });
  commit('last');
  box.write('idle.jsonl', '\n'.repeat(24));
  await box.json('replay', 'idle.jsonl', '--against', 'gauntlet', '--name', 'tape');
  const result = await windows.json('bisect', 'tape', '--good', first, '--bad', 'main');
  expect(result, result.reason ?? result.error?.message).toMatchObject({
    exit: 0,
    commit: planted,
    firstDivergence: { step: 15 },
  });
});
