import { expect } from 'vitest';
import { diceGame } from '../support/dice.ts';
import { it } from '../support/fixtures.ts';

const from = (first, fault) => (commit) => (commit >= first ? fault : '');

it('steps round a crash that was mended, and reports it', async ({ box }) => {
  const { commits, bisect } = await diceGame(box, 7, (commit) =>
    commit >= 2 && commit <= 5 ? 'panic:3:1' : from(7, 'x:10:1')(commit),
  );
  expect(await bisect()).toMatchObject({
    exit: 0,
    commit: commits[7],
    fault: { step: 10, rate: 1 },
    replay: { verdict: 'diverged' },
    otherFaults: [{ description: expect.stringContaining('src/world.rs:12: no such door'), step: 3 }],
  });
});

it('gives a range, and exits with 2, where a crash hides the break', async ({ box }) => {
  const { commits, bisect } = await diceGame(box, 7, (commit) =>
    commit >= 2 && commit <= 4 ? 'panic:3:1' : from(3, 'x:10:1')(commit),
  );
  expect(await bisect()).toMatchObject({ exit: 2, commit: null, candidates: commits.slice(2, 6) });
});

it('finds a break that shows in one start of ten, and builds each commit once', { timeout: 400_000 }, async ({
  box,
}) => {
  const { commits, bisect, builds } = await diceGame(box, 16, from(5, 'x:10:10'));
  const result = await bisect('--runs', '120');
  expect(result).toMatchObject({ exit: 0, commit: commits[5], replay: { verdict: 'nondeterministic' } });
  expect(result.confidence).toBeGreaterThanOrEqual(0.99);
  expect(builds()).toEqual(result.tested.map(({ commit }) => commit));
});

it('finds a steady break although every commit flakes', async ({ box }) => {
  const { commits, bisect } = await diceGame(box, 16, (commit) => `y:5:10 ${from(12, 'x:10:1')(commit)}`);
  expect(await bisect()).toMatchObject({ exit: 0, commit: commits[12], firstDivergence: { step: 10 } });
});

it('finds a hang that comes in every other run', async ({ box }) => {
  const { commits, bisect } = await diceGame(box, 4, from(2, 'hang:15:2'));
  expect(await bisect('--stall-timeout', '1')).toMatchObject({ commit: commits[2], replay: { verdict: 'stalled' } });
});

it('goes back to where a fault began, if it became steady only later', async ({ box }) => {
  const { commits, bisect } = await diceGame(box, 7, (commit) => (commit >= 6 ? 'x:5:1' : from(2, 'x:5:4')(commit)));
  // With fewer runs, the rarer form could go unseen.
  expect(await bisect('--runs', '40')).toMatchObject({ exit: 0, commit: commits[2] });
});

it('names the range where a commit that does not build hides the first bad one', async ({ box }) => {
  const { commits, bisect } = await diceGame(box, 4, (commit) => (commit === 2 ? 'broken' : from(3, 'x:10:1')(commit)));
  expect(await bisect()).toMatchObject({ exit: 2, commit: null, candidates: commits.slice(2, 4) });
});

it('checks both ends first', async ({ box }) => {
  const { commits, bisect } = await diceGame(box, 3, from(2, 'x:10:1'));
  expect(await bisect('--bad', commits[1])).toMatchObject({
    exit: 2,
    commit: null,
    reason: expect.stringContaining('bad end replays as identical'),
  });
  expect(await bisect('--good', commits[2])).toMatchObject({
    exit: 2,
    reason: expect.stringContaining('may not be reproducible'),
  });
  expect(await bisect('--good', 'main', '--bad', commits[0])).toMatchObject({ exit: 2, error: { code: 'bad-range' } });
  expect(await bisect('--bad', 'nowhere')).toMatchObject({ exit: 2, error: { code: 'no-such-revision' } });
});

it('blames no commit where the break may be older than a fork that does not build', async ({ box }) => {
  const { git, commitWith, bisect } = await diceGame(box, 2, (commit) => ['', 'x:10:1', 'broken'][commit]);
  git('checkout', '--quiet', '-b', 'release');
  commitWith('');
  git('checkout', '--quiet', 'main');
  commitWith('x:10:1');
  expect(await bisect('--good', 'release')).toMatchObject({
    exit: 2,
    commit: null,
    reason: expect.stringContaining('may be older'),
  });
});
