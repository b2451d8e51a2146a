import { once } from 'node:events';
import { expect } from 'vitest';
import { SILENT } from '../../base/reporter.ts';
import { HuntClock } from '../../search/hunt/clock.ts';
import { it } from '../support/fixtures.ts';

const hunt = (box, build, steps, ...flags) =>
  box.json('hunt', '--against', build, '--steps', String(steps), '--seed', '1', '--jobs', '2', ...flags);

it('finds nothing in a sound build, repeats for a seed, and keeps scripts to go on from', async ({ box }) => {
  const [first, second] = await Promise.all(['a', 'b'].map((keep) => hunt(box, 'gauntlet', 1200, '--keep', keep)));
  expect(first).toMatchObject({
    exit: 0,
    steps: 1200,
    findings: [],
    reached: { rooms: expect.arrayContaining(['Hub']) },
  });
  expect([first.states, box.read(first.kept[0])]).toEqual([second.states, box.read(second.kept[0])]);
});

it('tells two faults apart, and writes the fewest inputs for each', async ({ box }) => {
  const { exit, findings } = await hunt(box, 'gauntlet:teleport-crash,moves-while-paused', 2000);
  expect([exit, findings.map(({ kind, inputs, isMinimal }) => [kind, inputs, isMinimal]).sort()]).toEqual([
    1,
    [
      ['crashed', 2, true],
      ['invariant', 2, true],
    ],
  ]);
  const { tapes } = await box.json(
    'suite',
    'findings',
    '--against',
    'gauntlet:teleport-crash,moves-while-paused',
    '--invariants',
  );
  expect(tapes).toMatchObject([{ verdict: 'crashed' }, { problems: [expect.stringContaining('still-while-paused')] }]);
});

it('names the seed of the map on which it found a difference', async ({ box }) => {
  const flags = ['--good', 'gauntlet', '--server-args', '--generate --port 0', '--vary-seed'];
  const { findings } = await hunt(box, 'gauntlet:entity-order', 200, ...flags);
  expect(findings).toMatchObject([
    { kind: 'diverged', serverArgs: expect.stringMatching(/^--generate --seed \d+ --port 0$/) },
  ]);
});

it('keeps what it has found when it is interrupted', async ({ box }) => {
  const running = box.start('hunt', '--against', 'gauntlet:tile-order', '--for', '10m', '--jobs', '1', '--json');
  await running.waitFor(/Found findings.flake-1.jsonl, nondeterministic: visible_tiles/);
  const { code, stdout } = await running.stop();
  const { findings, unconfirmed, interrupted } = JSON.parse(stdout);
  expect([code, interrupted, [...findings, ...unconfirmed]]).toMatchObject([130, true, [{ kind: 'nondeterministic' }]]);
});

it('plays a tape whole, and cannot tell where the good build dies', async ({ box }) => {
  box.write(
    'long.jsonl',
    `${'\n'.repeat(350)}{"tick":0,"action":"ToggleStanceUp"}\n{"tick":0,"action":"TeleportToHub"}\n`,
  );
  expect(await hunt(box, 'gauntlet', 1010, 'long.jsonl', '--good', 'gauntlet:teleport-crash')).toMatchObject({
    exit: 2,
    goodFailure: expect.stringContaining('at step 352'),
  });
});

it('cuts work short when its share of the time is up, and begins none after the end', async () => {
  const project = { reporter: SILENT };
  const untilAborted = ({ reporter: { signal } }) => once(signal, 'abort').then(() => signal.throwIfAborted());
  const clock = new HuntClock(1);
  expect(await new HuntClock(60_000).limit(project, 1e-4, untilAborted)).toBe(false);
  expect(await clock.limit(project, 1, () => expect.unreachable())).toBe(false);
  expect(await new HuntClock().limit(project, 0.5, async () => undefined)).toBe(true);
  await expect(new HuntClock().limit(project, 1, () => Promise.reject(new Error('broken')))).rejects.toThrow('broken');
});

it('says that the good build has a fault too', async ({ box }) => {
  const flags = ['--good', 'gauntlet:teleport-crash', '--first'];
  const { findings } = await hunt(box, 'gauntlet:teleport-crash', 2000, ...flags);
  expect(findings).toMatchObject([{ kind: 'crashed', isAlsoInGood: true }]);
});
