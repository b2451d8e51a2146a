import { expect, it } from 'vitest';
import { firstLogDifference } from '../../differ/logs.ts';

/** Each line is "step text". */
const log = (...lines) =>
  async function* () {
    for (const line of lines) yield { step: Number.parseInt(line, 10), text: line.replace(/^\d+ /, '') };
  };
const compare = (expected, actual, others = {}) =>
  firstLogDifference({ expected, actual, slack: 0, steps: 100, haveSameStatements: false, alike: [], ...others });

it('gives the first step at which a value differs, with both lines', async () => {
  const [before, after] = [5, 8].map((value) => log('1 INFO calm', `62 DEBUG suspicion=${value}`, `70 x is ${value}`));
  expect(await compare(before, after)).toEqual({
    step: 62,
    expected: 'DEBUG suspicion=5',
    actual: 'DEBUG suspicion=8',
  });
  expect(await compare(before, after, { steps: 62 })).toBeUndefined();
});

it('looks past a statement that was added, removed or reworded', async () => {
  const before = log('0 loading content', '1 gone', '3 guard at 4', '9 mood=Calm');
  const after = log(
    '0 loading the content',
    '2 a census of 6',
    '3 the guard is at 4',
    '9 a census of 6',
    '9 mood=Wary',
  );
  expect(await compare(before, after)).toEqual({ step: 9, expected: 'mood=Calm', actual: 'mood=Wary' });
});

it('counts a line that only one run of a build prints, and pairs it with the one in its place', async () => {
  const [before, after] = [log('4 the guard is idle'), log('4 the guard is alert')];
  expect(await compare(before, after, { haveSameStatements: true })).toEqual({
    step: 4,
    expected: 'the guard is idle',
    actual: 'the guard is alert',
  });
});

it('finds a line that comes on another step, unless steps are only known roughly', async () => {
  const [before, after] = [log('3 a bell', '8 a bell', '20 the end'), log('3 a bell', '9 a bell', '20 the end')];
  expect(await compare(before, after)).toEqual({ step: 8, expected: 'a bell', actual: null });
  expect(await compare(before, after, { slack: 2 })).toBeUndefined();
});

it('passes over timestamps, ports, pointers and the order of threads', async () => {
  const before = log(
    '0 LISTENING:40001',
    '0 2026-01-01T00:00:00.1Z INFO from 127.0.0.1:5001 at 0x55d0c0a8e2f0',
    '1 a 1',
    '1 b 2',
  );
  const after = log(
    '0 LISTENING:40002',
    '0 2026-03-02T10:14:03.9Z INFO from 127.0.0.1:5002 at 0x7f31aa00e010',
    '1 b 2',
    '1 a 1',
  );
  expect(await compare(before, after, { haveSameStatements: true })).toBeUndefined();
});

it("passes over a build's version, its commit and the lines of its source", async () => {
  const before = log('0 server v0.1.0 (3a74c00)', '4 src/main.rs:9: heartbeat', '7 hash 3a74c00');
  const after = log('0 server v0.1.1 (e546f91)', '4 src/main.rs:10: heartbeat', '7 hash e546f91');
  expect(await compare(before, after)).toMatchObject({ step: 7 });
});

it('passes over durations where a run was on the real clock', async () => {
  const [real, held] = [log('1 the update took 1.4ms'), log('1 the update took 0ns')];
  expect(await compare(real, held, { ignoresDurations: true })).toBeUndefined();
  expect(await compare(real, held)).toMatchObject({ step: 1 });
});

it("takes a list's whole order for noise, although one item kept its place", async () => {
  const [first, second, third] = ['["a", "b", "c"]', '["b", "a", "c"]', '["c", "a", "b"]'].map((list) =>
    log(`1 tags ${list}`),
  );
  expect(await compare(third, first)).toMatchObject({ step: 1 });
  expect(
    await compare(third, first, { alike: [{ expected: first, actual: second, slack: 0, steps: 9 }] }),
  ).toBeUndefined();
});

it('compares a printed set or map by its items, in any order', async () => {
  const first = log('1 has {"a": 1, "b": 2} and moods={Calm, Wary}');
  expect(await compare(first, log('1 has {"b": 2, "a": 1} and moods={Wary, Calm}'))).toBeUndefined();
  expect(await compare(first, log('1 has {"b": 1, "a": 2} and moods={Calm, Wary}'))).toMatchObject({ step: 1 });
});

it("takes for noise only the value that differs between a build's own runs", async () => {
  const run = (took, suspicion) => log(`1 took=${took}us suspicion=1`, `5 took=${took + 1}us suspicion=${suspicion}`);
  const alike = [{ expected: run(20, 8), actual: run(30, 8), slack: 0, steps: 100 }];
  expect(await compare(run(10, 5), run(20, 8))).toMatchObject({ step: 1 });
  expect(await compare(run(10, 5), run(20, 8), { alike })).toMatchObject({ step: 5 });
});
