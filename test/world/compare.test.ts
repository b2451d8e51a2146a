// Worlds that are written by hand, as the shim would send them.
import { ExtData, encode } from '@msgpack/msgpack';
import { describe, expect } from 'vitest';
import { toChange } from '../../differ/change.ts';
import { Rules } from '../../differ/rules.ts';
import { formatJson } from '../../wire/json-write.ts';
import { buildProfile } from '../../wire/profile.ts';
import { compareWorlds } from '../../world/first.ts';
import { it } from '../support/fixtures.ts';
import { storeIn, writeTape } from '../support/tapes.ts';

const type = (kind, ...parts) => ({ kind, name: kind, parts: parts.map(([name, number]) => ({ name, type: number })) });
const TYPES = [
  type('integer'),
  type('entity'),
  type('list', ['', 0]),
  type('struct', ['a', 0], ['b', 0]),
  type('struct', ['c', 0], ['a', 0]),
  type('text'),
];
const ROOTS = { StableId: 0, Score: 0, Friend: 1, Route: 2, Mind: 3, Address: 5 };

const entity = (number) => new ExtData(1, Buffer.from(BigUint64Array.of(BigInt(number)).buffer));

/** Each step is what it changes, by entity. Entity 0 has the resources, and a null takes a component away. */
async function worldTape(box, steps, { roots = ROOTS, port = 4000, wantedInput = false } = {}) {
  const head = {
    types: TYPES,
    roots: Object.entries(roots).map(([name, number]) => ({ name: `game::${name}`, type: number })),
    port,
  };
  const bytesOf = (changes) =>
    Object.entries(changes).flatMap(([owner, values]) =>
      Object.entries(values).flatMap(([name, value]) => {
        const bytes = value === null ? Buffer.alloc(0) : encode(value);
        return [
          Buffer.from(Uint32Array.of(Number(owner), 0, Object.keys(roots).indexOf(name), bytes.length).buffer),
          bytes,
        ];
      }),
    );
  const id = await writeTape(box.dir, {
    snapshots: steps.map((_, tick) => ({ tick })),
    records: [
      [0, 'world-head', Buffer.from(JSON.stringify(head))],
      ...steps.map((changes, step) => [step, 'world', Buffer.concat(bytesOf(changes))]),
    ],
    notes: [
      [
        steps.length,
        {
          type: 'world',
          steps: steps.length,
          roots: [],
          wantedInput,
          startDigest: '',
          digest: JSON.stringify(steps.slice(1)),
          unread: [],
        },
      ],
    ],
  });
  return storeIn(box.dir).open(id);
}

async function differences(box, expected, actual, { rules = {}, ...others } = {}) {
  await using left = await worldTape(box, expected);
  await using right = await worldTape(box, actual, others);
  const first = await compareWorlds(left, right, { profile: buildProfile(), rules: new Rules(rules) });
  const lineOf = ({ path, kind, expected: before, actual: after }) =>
    `${first.comparison.step} ${path} ${kind} ${[before, after].flatMap((value) => (value === undefined ? [] : formatJson(value))).join(' ')}`;
  return first.differences.map(toChange).map(lineOf);
}

describe('entities', () => {
  it('are matched by their ids, also where a value names one', async ({ box }) => {
    const village = (first, second, friend) => [
      { [first]: { StableId: 7, Friend: entity(friend) }, [second]: { StableId: 8, Score: 1 } },
    ];
    expect(await differences(box, village(1, 2, 2), village(2, 1, 1))).toEqual([]);
    expect(await differences(box, village(1, 2, 2), village(2, 1, 2))).toEqual([
      '0 world.entities[id=7].Friend changed "entities[id=8]" "entities[id=7]"',
    ]);
  });

  it('are not taken for the same because the same Entity changes alike', async ({ box }) => {
    const later = { 1: { Score: 5 } };
    const [expected, actual] = [
      [7, 8],
      [8, 7],
    ].map(([first, second]) => [{ 1: { StableId: first, Score: 0 }, 2: { StableId: second, Score: 0 } }, later]);
    expect(await differences(box, expected, actual)).toEqual([
      '1 world.entities[id=7].Score changed 5 0',
      '1 world.entities[id=8].Score changed 0 5',
    ]);
  });

  it('with no id may be twins that go different ways', async ({ box }) => {
    const twins = { 1: { Score: 0 }, 2: { Score: 0 } };
    const story = (one) => [
      { ...twins, 0: { Friend: entity(one) } },
      { [one]: { Score: 3 } },
      { [3 - one]: { Score: null } },
    ];
    expect(await differences(box, story(1), story(2))).toEqual([]);
  });

  it('with no id are matched by what they hold, so one more shifts no other', async ({ box }) => {
    const actual = [{ 1: { Mind: [9, 9] }, 2: { Mind: [1, 2] }, 3: { Mind: [3, 5] } }];
    expect(await differences(box, [{ 1: { Mind: [1, 2] }, 2: { Mind: [3, 4] } }], actual)).toEqual([
      '0 world.entities[Mind#3].Mind.b changed 4 5',
      '0 world.entities[Mind#1] added {"Mind":{"a":9,"b":9}}',
    ]);
  });

  it('with no id are told apart by what names them, and by what they name', async ({ box }) => {
    const owners = (second) => [
      {
        1: { StableId: 7, Friend: entity(3) },
        2: { StableId: 8, Friend: entity(second) },
        3: { Score: 0 },
        4: { Score: 0 },
      },
    ];
    expect(await differences(box, owners(4), owners(3))).toEqual([
      '0 world.entities[id=8].Friend changed "entities[Score#2]" "entities[Score#1]"',
    ]);
    const chain = (score, at) => [
      [at, { Friend: entity(at + 1), Route: [] }],
      [at + 1, { Friend: entity(at + 2) }],
      [at + 2, { Score: score }],
    ];
    const chains = (...scores) => [Object.fromEntries(scores.flatMap((score, index) => chain(score, 10 * index + 1)))];
    expect(await differences(box, chains(1, 2, 3, 3), chains(3, 1, 3, 2))).toEqual([]);
    expect(await differences(box, chains(1, 2, 3), chains(3, 1, 4))).not.toEqual([]);
  });

  it('differ where one run keeps an entity that the other loses', async ({ box }) => {
    const start = { 1: { StableId: 7, Score: 1 } };
    expect(await differences(box, [start, { 1: { StableId: null, Score: null } }], [start, {}])).toEqual([
      '1 world.entities[id=7] added {"StableId":7,"Score":1}',
    ]);
  });
});

it('leaves out what only one build has, and compares the rest', async ({ box }) => {
  const roots = { Bird: 0, Mind: 4, StableId: 0, Route: 0 };
  const expected = [{ 1: { StableId: 7, Mind: [1, 2], Route: [1] } }, { 1: { Mind: [2, 2] } }];
  const actual = [
    { 5: { StableId: 7, Mind: [9, 1], Route: 4, Bird: 1 }, 6: { StableId: 99, Bird: 2 } },
    { 5: { Mind: [8, 3] } },
  ];
  expect(await differences(box, expected, actual, { roots })).toEqual(['1 world.entities[id=7].Mind.a changed 2 3']);
});

it('takes rules, and does not count the port', async ({ box }) => {
  const [expected, actual] = [
    [{ 0: { Route: [1, 2], Score: 4000, Address: 'host:4000' } }],
    [{ 0: { Route: [2, 1], Score: 4001, Address: 'host:4001' } }],
  ];
  expect(await differences(box, expected, actual, { port: 4001 })).toEqual([
    '0 world.resources.Route reordered [1,2] [2,1]',
  ]);
  expect(
    await differences(box, expected, actual, { port: 4001, rules: { unordered: ['world.resources.Route'] } }),
  ).toEqual([]);
  expect(await differences(box, expected, actual, { rules: { ignore: ['world.*.Route', '**.Address'] } })).toEqual([
    '0 world.resources.Score changed 4000 4001',
  ]);
});

it('leaves out the last step of a shorter run only if its server looked for input', async ({ box }) => {
  const [expected, actual] = [
    [{}, { 0: { Score: 1 } }, {}],
    [{}, { 0: { Score: 2 } }],
  ];
  expect(await differences(box, expected, actual)).toEqual(['1 world.resources.Score changed 1 2']);
  expect(await differences(box, expected, actual, { wantedInput: true })).toEqual([]);
});
