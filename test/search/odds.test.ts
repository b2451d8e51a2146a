// The search's statistics, on made-up runs. test/peers/bisect.test.ts has the same cases on real processes.
import { expect, it } from 'vitest';
import { History } from '../../search/bisect/history.ts';
import { CommitSearch } from '../../search/bisect/search.ts';
import { sample } from '../../verdict/sample.ts';
import { seeded } from '../support/player.ts';

const faultAt = (subject, step, value = '1') => ({
  kind: 'difference',
  description: subject,
  subjects: [subject],
  step,
  values: [value],
});

/** `faultsOf` gives a commit's faults, each with its rate. A run shows the earliest that comes. */
async function search(length, seed, faultsOf) {
  const [random, visited] = [seeded(seed), []];
  const rows = Array.from({ length }, (_, index) => [`${index + 1}`, `${index}`]);
  const visit = async (commit, { sureness }) => {
    visited.push(commit);
    const draw = async () => {
      const shown = faultsOf(Number(commit), random).flatMap(([rate, fault]) => (random() < rate ? [fault] : []));
      return { fault: shown.sort((left, right) => left.step - right.step)[0] };
    };
    return { trials: (await sample(draw, ({ fault }) => !!fault, sureness)).all };
  };
  const tester = { visit, costs: { build: 30, run: 1 }, pace: 'auto' };
  const history = new History('0', `${length}`, [], rows);
  const finding = await new CommitSearch({ history, tester, steps: 100, runs: 1, onJudged: () => undefined }).run();
  expect(new Set(visited).size).toBe(visited.length);
  return { ...finding, commit: finding.reason === null ? Number(finding.shown) : null, builds: visited.length };
}

const FLAKES = {
  'no flake': () => [],
  'a flake before it': () => [[0.1, faultAt('y', 5)]],
  'a flake in the same field, at any step': (random) => [
    [0.1, faultAt('x', Math.floor(100 * random()), `${random()}`)],
  ],
};

/** Searches 32 commits, once for each place of the break. */
async function expectRight(faultsOf) {
  let right = 0;
  for (let planted = 1; planted <= 32; planted++) {
    const { commit, confidence } = await search(32, planted, (at, random) => faultsOf(at >= planted, random));
    expect([planted, null]).toContain(commit);
    if (commit !== null) expect(confidence).toBeGreaterThanOrEqual(0.99);
    right += Number(commit === planted);
  }
  expect(right).toBeGreaterThanOrEqual(29);
}

it.for([1, 2, 5, 10].flatMap((odds) => Object.keys(FLAKES).map((flake) => [odds, flake])))(
  'names no wrong commit for a break in one run of %i, with %s',
  ([odds, flake]) =>
    expectRight((isBad, random) => [...FLAKES[flake](random), [Number(isBad) / odds, faultAt('x', 10)]]),
);

it('finds where a flake that every commit has became steady', () =>
  expectRight((isBad) => [[isBad ? 1 : 0.1, faultAt('x', 10)]]));

it('follows a race that shows at any step', () =>
  expectRight((isBad, random) => [[isBad ? 0.6 : 0, faultAt('x', Math.floor(300 * random()), `${random()}`)]]));

it('blames no commit for a flake alone', async () => {
  for (let seed = 1; seed <= 20; seed++)
    expect((await search(16, seed, () => [[0.2, faultAt('x', 10)]])).commit).toBe(null);
});

it('does not take another value in the same place for the fault', async () => {
  const faultsOf = (commit) => [
    [Number(commit >= 5 && commit <= 10), faultAt('x', 10, '9')],
    [Number(commit >= 14), faultAt('x', 10, '11')],
  ];
  expect((await search(16, 1, faultsOf)).commit).toBe(14);
});

it('gives the range in which another fault hides the break, without building all of it', async () => {
  const faultsOf = (commit) => [
    [Number(commit >= 100 && commit < 300), faultAt('y', 2)],
    [Number(commit >= 200), faultAt('x', 10)],
  ];
  const { commit, candidates, builds } = await search(400, 1, faultsOf);
  expect([commit, candidates[0], candidates.at(-1)]).toEqual([null, '100', '300']);
  expect(builds).toBeLessThan(40);
});
