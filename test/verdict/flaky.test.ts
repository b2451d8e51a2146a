import { expect } from 'vitest';
import { record } from '../../dist/api/index.js';
import { it, toy } from '../support/fixtures.ts';
import { GAUNTLET_COMMAND } from '../support/sandbox.ts';

/** A build that is the first command on its first start, and so on. From then on it is the last. */
function buildThatIs(box, ...commands) {
  const cases = commands.map(
    (command, index) => `${index + 1 < commands.length ? index + 1 : '*'}) exec ${command} "$@";;`,
  );
  return box.write(
    'server',
    `#!/bin/sh\necho >> starts\ncase $(($(wc -l < starts))) in\n${cases.join('\n')}\nesac\n`,
    0o755,
  );
}

it('calls a build nondeterministic that diverges, then hangs, then passes', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(20));
  await box.run('replay', 'idle.jsonl', '--against', 'gauntlet', '--name', 'tape');
  const build = buildThatIs(
    box,
    `${GAUNTLET_COMMAND} --fault mover-order`,
    `${GAUNTLET_COMMAND} --fault no-snapshot`,
    GAUNTLET_COMMAND,
  );
  expect(await box.json('replay', 'tape', '--against', build, '--stall-timeout', '2')).toMatchObject({
    verdict: 'nondeterministic',
    exit: 1,
    firstDivergence: { step: 15 },
    notes: [expect.stringContaining('One run stalled')],
  });
});

it('counts the runs that crash', async ({ box }) => {
  box.write('crash.jsonl', '{"tick":0,"action":"ToggleStanceUp"}\n{"tick":1,"action":"TeleportToHub"}\n');
  const once = buildThatIs(box, `${GAUNTLET_COMMAND} --fault teleport-crash`, GAUNTLET_COMMAND);
  const replay = (build) => box.json('replay', 'crash.jsonl', '--against', build);
  const crashed = { verdict: 'crashed', runs: 5, reasonCode: null };
  expect(await replay(once)).toMatchObject({ ...crashed, failedRuns: 1, confirmed: false });
  expect(await replay('gauntlet:teleport-crash')).toMatchObject({ ...crashed, failedRuns: 5, confirmed: true });
});

it('does not call JSONL recorded when a run that repeats a late one disagrees with it', async ({ box }) => {
  box.write('walk.jsonl', `${'\n'.repeat(12)}${'{"tick":0,"action":"MoveEast"}\n'.repeat(30)}`);
  // The stutter makes the first run late. All runs part before any input, so no late one can excuse that.
  const build = buildThatIs(box, toy('--variant timed --stutter 20'), toy('--variant timed'));
  expect(await box.json('replay', 'walk.jsonl', '--against', build, '--pace', 'realtime')).toMatchObject({
    verdict: 'nondeterministic',
    selfDivergence: { step: 0 },
  });
});

it('calls a server crashed that aborts while its child holds the socket', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(20));
  expect(await box.json('replay', 'idle.jsonl', '--against', toy('--period 5 --variant orphans'))).toMatchObject({
    verdict: 'crashed',
    failure: { step: 8 },
  });
});

it('ends a recorder whose signal was aborted before it began', async ({ box }) => {
  const options = { upstream: '127.0.0.1:1', listen: '0', store: box.dir, signal: AbortSignal.abort() };
  expect(await (await record(options)).finished).toEqual([]);
});

it("uses the profile's name for the action", async ({ box }) => {
  box.write('sr-tape.yaml', 'profile: { fieldNames: { action: command } }\n');
  box.write('crash.jsonl', '{"tick":0,"command":"ToggleStanceUp"}\n{"tick":1,"command":"TeleportToHub"}\n');
  expect(await box.run('replay', 'crash.jsonl', '--against', 'gauntlet:teleport-crash')).toMatchObject({
    stdout: expect.stringContaining('Inputs before: step 1 ToggleStanceUp; step 2 TeleportToHub\n'),
    stderr: '',
  });
  await box.run('smoke', toy('--period 5 --inputs sent'));
  expect(box.read('sent')).toBe('[[0,"MoveNorth"]]\n');
});
