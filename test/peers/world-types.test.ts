// What is read of a value by its DWARF is what the value says of itself.
import { expect } from 'vitest';
import { Random } from '../../base/random.ts';
import { IS_SOAK, it } from '../support/fixtures.ts';
import { inOneOrder, RUST_IMPORTS, rustTypes } from '../support/rust-types.ts';
import { villageIn } from '../support/village.ts';

const TYPES = 120;
const SEEDS = Array.from({ length: IS_SOAK ? 20 : 1 }, (_, index) => index + 1);

/** Each type is a resource, which gets one value at the start and another on step 1. */
function villageOf(roots, definitions) {
  const each = (line) => roots.map(line).join('\n');
  return `${RUST_IMPORTS}
use bevy_ecs::prelude::*;
${definitions.join('\n')}
${each(({ name }, index) => `#[derive(Resource)] struct R${index}(${name});`)}
pub fn settle(world: &mut World) { ${each(({ value }, index) => `world.insert_resource(R${index}(${value()}));`)} }
pub fn systems() -> fn(&mut World) {
  |world| if world.resource::<crate::Clock>().tick == 1 { ${each(({ value }, index) => `world.resource_mut::<R${index}>().0 = ${value()};`)} }
}
pub fn after_snapshot(world: &mut World) {
  let tick = world.resource::<crate::Clock>().tick;
  ${each((_, index) => `println!("debug {tick} R${index} {:?}", world.resource::<R${index}>().0);`)}
}
`;
}

it.for(SEEDS)('reads random types as Debug prints them, with seed %i', async (seed, { box }) => {
  const { any, definitions } = rustTypes(new Random(BigInt(seed)));
  const roots = Array.from({ length: TYPES }, () => any(3));
  const server = await villageIn(box, '0.20').build(villageOf(roots, definitions));
  box.write('idle.jsonl', '\n\n');
  const { verdict, world } = await box.json('replay', 'idle.jsonl', '--against', server, '--world', '--name', 'run');
  // A trait's types are unknown where the program never makes a `dyn` of it.
  const unread = world.unread.filter((type) => /in R\d|^some of/.test(type) && !type.includes('<dyn '));
  expect([verdict, unread]).toEqual(['identical', []]);
  const log = (await box.json('show', 'run', '--log')).log.map(({ text }) => text.trimEnd());
  for (const step of [0, 1]) {
    const { stdout } = await box.run('show', 'run', '--world', '--step', String(step), '--json');
    // JSON.parse would round a long integer.
    const { resources } = JSON.parse(
      stdout.replace(/"[^"]*"|-?\d{15,}/g, (text) => (text[0] === '"' ? text : `"${text}"`)),
    ).world;
    for (const [index, { name, print }] of roots.entries()) {
      const lead = `debug ${step} R${index} `;
      const debug = log.find((line) => line.startsWith(lead)).slice(lead.length);
      expect(inOneOrder(print(resources[`R${index}`])), `R${index}: ${name}`).toBe(inOneOrder(debug));
    }
  }
});
