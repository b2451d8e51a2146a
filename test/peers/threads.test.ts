// Threads in a recording, in a replay and in `why`.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { expect } from 'vitest';
import { CROWD, keyPresses, linesOfCrowd, numberIn, recordCrowd, SOUND_CROWDS } from '../support/crowd.ts';
import { it } from '../support/fixtures.ts';
import { batch, play } from '../support/player.ts';

const against = (words) => ['--against', `${CROWD} ${words}`];
const placesOf = ({ sites }) => sites.map(({ file, line }) => `${basename(file)}:${line}`);

it.for(SOUND_CROWDS)('finds nothing wrong with "%s", and the step of a change to it', async (words, { box }) => {
  const tape = await recordCrowd(box, `${words} --timed`, 22);
  expect(tape).toMatchObject({ stderr: '', clockSteps: tape.steps });
  expect(await box.json('replay', tape.id, ...against(`${words} --timed`), '--runs', '3')).toMatchObject({
    verdict: 'identical',
    pace: 'step',
  });
  expect(await box.json('replay', tape.id, ...against(`${words} --timed --changed`), '--first')).toMatchObject({
    verdict: 'diverged',
    firstDivergence: { step: 20 },
  });
});

it.for(['poll-sleep', 'retry', 'quick-poll'])(
  'finds the first step of a changed sleep beside "%s"',
  async (name, { box }) => {
    const { id } = await recordCrowd(box, `${name} --timed --long-nap`, 8);
    expect(await box.json('replay', id, ...against(`${name} --timed --nap`))).toMatchObject({
      verdict: 'diverged',
      firstDivergence: { step: 1 },
    });
  },
);

it('keeps the clock of an update that polls for seconds', async ({ box }) => {
  const { id } = await recordCrowd(box, 'loading-poll --timed', 3);
  expect(await box.json('replay', id, ...against('loading-poll --timed'))).toMatchObject({ verdict: 'identical' });
});

it('delivers an input that came while an update waited for its thread', async ({ box }) => {
  const onStep = (step, send) => setTimeout(() => send(batch(step, 'MoveEast')), 65);
  await box.record(['--server', `${CROWD} long-poll`], (port) => play(port, { steps: 10, onStep }));
  expect(await box.json('replay', 'latest', ...against('long-poll'))).toMatchObject({ verdict: 'identical' });
});

it.for(['spinners', 'early-spinner'])(
  'waits out threads that never block, in "%s", and calls that no stall',
  async (name, { box }) => {
    const { id } = await recordCrowd(box, name, 3);
    expect(await box.json('replay', id, ...against(name), '--stall-timeout', '3s', '--runs', '1')).toMatchObject({
      verdict: 'identical',
      pace: 'step',
      failedRuns: 0,
    });
  },
);

it('does not call it a stall while the server waits for a core', async ({ box }) => {
  const { id } = await recordCrowd(box, 'heavy', 2);
  const [core] = /(?<=Cpus_allowed_list:\s+)\d+/.exec(readFileSync('/proc/self/status', 'utf8'));
  for (let count = 0; count < 8; count++) box.spawn('setsid', 'taskset', '-c', core, 'sh', '-c', 'while :; do :; done');
  const starved = ['--against', `taskset -c ${core} ${CROWD} heavy`, '--stall-timeout', '1s', '--runs', '1'];
  expect(await box.json('replay', id, ...starved)).toMatchObject({ verdict: 'identical', pace: 'step', failedRuns: 0 });
});

it('does not hold up a sleeper that the loop spins for, and marks that on the tape', async ({ box }) => {
  const tape = await recordCrowd(box, 'yield-spin', 10);
  // With the sleeper held up until the loop blocks, there would be no step at all.
  expect(tape).toMatchObject({ outranThreadAt: 0, clockSteps: tape.steps });
  expect(await box.json('replay', tape.id, ...against('yield-spin'))).toMatchObject({
    verdict: 'identical',
    repeats: true,
  });
});

it('lets a thread go that spins with no call, and says that the run may not repeat', async ({ box }) => {
  const { id } = await recordCrowd(box, 'bare-spin', 22);
  expect(await box.json('replay', id, ...against('bare-spin'))).toMatchObject({ verdict: 'identical', repeats: false });
});

it.for([
  ['slow-answer', 1],
  ['slow-helper', 1],
  ['slow-signal', 1],
  ['slow-tokio-task', 1],
  ['quick-helper', 0],
])('lets the real clock decide the timeout of "%s" while it records', async ([name, timesOut], { box }) => {
  let numbers = [];
  await box.record(['--server', `${CROWD} ${name}`], async (port) => {
    numbers = (await play(port, keyPresses(9))).received.map(numberIn);
  });
  // A pause of the machine can turn one.
  expect(numbers.sort()[4]).toBe(timesOut);
});

it.for([
  ['barrier', 'fixed order', 2],
  ['after-a-nap', 'fixed order', 2],
  ['lost-update', 'fixed order', 2],
  ['load-then-store', 'fixed order', 2],
  ['first-come', 'fixed order', 1],
  ['tokio-tasks', 'fixed order', 1],
  ['rayon-sum', 'on one thread', 1],
  ['parallel-commands', 'on one thread', 1],
  ['polled-task', 'on a fixed tick', 1],
  ['timeout', 'no timeout', 2],
])('finds the race "%s", repeats it, and names its lines', async ([name, mend, count], { box }) => {
  box.env.SR_TAPE_EXTRA_SECONDS = '60';
  const { id } = await recordCrowd(box, name, name === 'first-come' ? 14 : 8);
  const found = await box.json('replay', id, ...against(name));
  expect(found).toMatchObject({ verdict: 'nondeterministic', repeats: true });
  const again = await box.json('replay', found.run, ...against(name), '--entropy', found.entropy, '--runs', '5');
  expect(again).toMatchObject({ verdict: 'identical', agreedRuns: 5 });
  const why = await box.json('why', id, ...against(name), '--no-world');
  expect(why).toMatchObject({ cause: 'race', mend: expect.stringContaining(mend), otherCauses: [] });
  expect([placesOf(why), why.sites.length]).toEqual([linesOfCrowd(name), count]);
});

it.for(['timed-search', 'relayed-search'])(
  'makes a thread late beside a loop that sleeps: "%s"',
  async (name, { box }) => {
    box.write('idle.jsonl', '\n'.repeat(8));
    expect(await box.json('replay', 'idle.jsonl', ...against(name), '--runs', '2')).toMatchObject({
      verdict: 'nondeterministic',
    });
  },
);

it.for(['timed-search', 'long-search --gives-up-waiting'])(
  'makes a thread late beside a loop that waits for input: "%s"',
  async (name, { box }) => {
    const words = `${name} --paced-by-reader`;
    const onStep = (step, send) => setTimeout(() => send(batch(step, 'MoveEast')), 65);
    await box.record(['--server', `${CROWD} ${words}`], (port) => play(port, { steps: 8, onStep }));
    expect(await box.json('replay', 'latest', ...against(words), '--runs', '2')).toMatchObject({
      verdict: 'nondeterministic',
    });
  },
);

it('makes no thread late for moving the clock of a loop that never rests', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(8));
  expect(await box.json('replay', 'idle.jsonl', ...against('joined-search --sleepless'), '--runs', '2')).toMatchObject({
    verdict: 'identical',
    runs: 2,
  });
});

it.for(['fastrand', 'hashbrown', 'urandom', 'heap-address'])(
  'varies "%s" with the entropy, and repeats it',
  async (name, { box }) => {
    box.write('idle.jsonl', '\n');
    const runWith = async (entropy) =>
      (await box.json('replay', 'idle.jsonl', ...against(name), '--entropy', entropy)).run;
    const [one, other] = [await runWith('a'), await runWith('b')];
    // The environment lies above the stack, whose address seeds some maps.
    box.env.LONGER = 'x'.repeat(100);
    expect(await box.json('diff', one, other)).toMatchObject({ verdict: 'diverged' });
    expect(await box.json('replay', one, ...against(name), '--entropy', 'a', '--runs', '4')).toMatchObject({
      verdict: 'identical',
    });
  },
);

it('shows in a free run what the others hold still, and says that it may not repeat', async ({ box }) => {
  box.write('idle.jsonl', '\n');
  const held = await box.json('replay', 'idle.jsonl', ...against('static-address'), '--entropy', 'a');
  const result = await box.json('replay', held.run, ...against('static-address'), '--runs', '3');
  expect(result).toMatchObject({
    verdict: 'nondeterministic',
    repeats: false,
    entropy: expect.stringMatching(/^free-/),
  });
  expect(result.notes).toContainEqual(expect.stringContaining('--entropy may not repeat it'));
});
