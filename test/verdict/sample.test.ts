// How many runs are made, on scripted runs.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { Pool } from '../../replayer/pool.ts';
import { makeExtraRuns, TimeBudget } from '../../verdict/extra-runs.ts';
import { exactly, firstSeen, holdsIn, RUNS, sample, untilSeen } from '../../verdict/sample.ts';

const isThird = (number) => number % 3 === 2;
const numbers = async (number) => number;

it.for([
  ['so many runs', exactly(4), [0, 1, 2, 3]],
  ['runs up to the first hit', untilSeen(9), [0, 1, 2]],
  ['a whole batch', untilSeen(9, { batch: 2 }), [0, 1, 2, 3]],
  ['runs up to the second hit', untilSeen(9, { hits: 2 }), [0, 1, 2, 3, 4, 5]],
  ['no more runs than it may', untilSeen(5, { batch: 2, hits: 2 }), [0, 1, 2, 3, 4]],
])('makes %s', async ([, sureness, all]) => {
  const seen = await sample(numbers, isThird, sureness, new Pool(2));
  expect(seen).toEqual({ all, hits: all.filter(isThird), passes: all.filter((number) => !isThird(number)) });
});

it('looks for one hit, and for one exception', async () => {
  const third = async (number) => (isThird(number) ? number : undefined);
  expect([await firstSeen(2, third), await firstSeen(3, third)]).toEqual([undefined, 2]);
  const notThird = async (number) => !isThird(number);
  expect([await holdsIn(2, notThird), await holdsIn(3, notThird)]).toEqual([true, false]);
});

it('has the fewest runs that see a fault in one of four, 99 times in 100', () => {
  expect([0.75 ** RUNS.rare < 0.01, 0.75 ** (RUNS.rare - 1) < 0.01]).toEqual([true, false]);
});

it('makes runs again, one at a time, where a server died at its start beside another', async () => {
  const runner = { failuresAtStart: 0 };
  const pool = new Pool(2, [runner]);
  let running = 0;
  const results = await pool.all(['a', 'b'], async (name) => {
    const isLocked = running++ > 0;
    runner.failuresAtStart += Number(isLocked);
    await nextTurn();
    running--;
    return isLocked ? 'locked out' : name;
  });
  expect([results, pool.jobs]).toEqual([['a', 'b'], 1]);
});

describe('extra runs', () => {
  afterEach(() => vi.restoreAllMocks());
  const [CRASH, STALL] = [{ fault: { kind: 'crashed' } }, { fault: { kind: 'stalled' } }];

  /** A server is a function of the run's number, its entropy and whether another runs beside it. Each run takes `ms`. */
  async function extra(server, { ms = 10, jobs = 2 } = {}) {
    let [now, count, running] = [0, 0, 0];
    vi.spyOn(performance, 'now').mockImplementation(() => now);
    const sound = { pace: 'step', differsFrom: new Map(), durationMs: { start: 0, play: ms } };
    const draw = async ({ entropy = `fresh ${count}` }) => {
      const [number, isBeside, startedAt] = [count++, running++ > 0, now];
      await nextTurn();
      [running, now] = [running - 1, startedAt + ms];
      return { ...sound, entropy, ...server({ number, entropy, isBeside }) };
    };
    const { runs, besideOthers } = await makeExtraRuns([sound], draw, { ms: 4000, wholeMs: 4000 }, new Pool(jobs));
    return [runs.length, runs.filter(({ fault }) => fault).length, besideOthers?.isOften];
  }

  it.for([
    ['stop at the most that are wanted', () => {}, {}, [16, 0, undefined]],
    ['stop when the time is up', () => {}, { ms: 1500 }, [4, 0, undefined]],
    ['are not made where one would not fit', () => {}, { ms: 4500 }, [0, 0, undefined]],
    ['stop at a fault that came alone', ({ number }) => number === 2 && CRASH, { jobs: 1 }, [3, 1, undefined]],
    ['repeat a fault alone, by its entropy', ({ entropy }) => entropy === 'fresh 3' && CRASH, {}, [5, 2, undefined]],
    ['find a fault again that no entropy repeats', ({ number }) => number % 4 === 3 && CRASH, {}, [8, 2, undefined]],
    ['look for a second stall', ({ number }) => number % 4 === 3 && STALL, { jobs: 1 }, [8, 2, undefined]],
    ['blame no build for servers that disturb each other', ({ isBeside }) => isBeside && CRASH, {}, [20, 0, true]],
    ['do not pass over a fault that came once', ({ number }) => number === 1 && CRASH, {}, [35, 0, false]],
  ])('%s', async ([, server, options, expected]) => {
    expect(await extra(server, options)).toEqual(expected);
  });

  it('share their time among tapes, and pass on what is left', () => {
    vi.spyOn(performance, 'now').mockReturnValue(0);
    const budget = new TimeBudget({ tapes: 8, jobs: 2 });
    const first = budget.take();
    expect([first, budget.take()]).toMatchObject([
      { jobs: 1, ms: 1000 },
      { jobs: 1, ms: 1000 },
    ]);
    first[Symbol.dispose]();
    expect(budget.take().ms).toBe(7000 / 6);
    expect(new TimeBudget({ jobs: 8 }).take()).toMatchObject({ jobs: 8, ms: 4000 });
  });
});
