import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { fewestThatFail } from '../../search/why/fewest.ts';
import { decidingSets } from '../../search/why/race/orders.ts';
import { seeded } from '../support/player.ts';

describe('the functions whose order decides', () => {
  const random = seeded(5);
  const shuffled = () =>
    [1, 2, 3, 4, 5, 6]
      .map((one) => [random(), one])
      .sort(([left], [right]) => left - right)
      .map(([, one]) => one);
  const setsFor = (outcomeOf) =>
    decidingSets(
      Array.from({ length: 60 }, () => [shuffled(), shuffled(), shuffled()]).map((order) => ({
        order,
        outcome: outcomeOf(order),
      })),
    ).map(({ set }) => set);

  it('are found on an earlier step than the divergence', () => {
    expect(setsFor(([, order]) => Number(order.indexOf(2) < order.indexOf(5)))).toEqual([[2, 5]]);
  });

  it('can be three, of which the first wins', () => {
    expect(setsFor(([order]) => order.find((one) => one > 3))).toEqual([[4, 5, 6]]);
  });

  it('are none where something else decides', () => {
    expect(setsFor(() => Number(random() < 0.5))).toEqual([]);
  });

  it('do not include one that only runs after one outcome', () => {
    const runs = [0, 1, 0, 1].map((outcome) => ({ outcome, order: [outcome ? [9, 1] : [1]] }));
    expect(decidingSets(runs)).toEqual([]);
  });
});

describe('the fewest hunks', () => {
  const all = Array.from({ length: 14 }, (_, index) => index);

  it('are the guilty ones and what they need to build, beside a rename that only builds whole', () =>
    fc.assert(
      fc.asyncProperty(
        fc.shuffledSubarray(all, { minLength: 5, maxLength: 5 }),
        async ([guilty, helper, ...rename]) => {
          const { fewest, decisive } = await fewestThatFail(all, async (some) => {
            const renamed = rename.filter((one) => some.includes(one)).length;
            if (renamed % rename.length !== 0 || (some.includes(guilty) && !some.includes(helper))) return 'unknown';
            return some.includes(guilty) ? 'fails' : 'passes';
          });
          expect([new Set(fewest), decisive]).toEqual([new Set([guilty, helper]), [guilty]]);
        },
      ),
      { seed: 16 },
    ));
});
