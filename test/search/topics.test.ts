// What a hunt takes to belong together, from what followed each deed.
import { expect } from 'vitest';
import { readSource } from '../../coverage/source.ts';
import { Aim } from '../../search/hunt/aim.ts';
import { lastOf } from '../../search/hunt/stages/deeds.ts';
import { Stages } from '../../search/hunt/stages/stages.ts';
import { Topics } from '../../search/hunt/stages/topics.ts';
import { it } from '../support/fixtures.ts';

const GAME = `fn boiler(verb: &str, tank: &mut Tank) {
    match verb {
        "Fill" => tank.fill(),
        "Light" if tank.is_full() => tank.light(),
        _ => {}
    }
}
`;
const VERBS = ['Fill', 'Light', 'Drain', 'Talk'];
const deeds = Object.fromEntries([...VERBS, 'walk'].map((verb, index) => [verb, { id: index + 1, action: { verb } }]));

/** One step in twenty is a verb, each in turn. `effectsOf` names what follows a deed: the tank changes, or a point is reached. */
async function topicsAfter(box, effectsOf, hasRun = () => true) {
  box.write('game.rs', GAME);
  const aim = new Aim(await readSource({ root: box.dir, crate: box.dir, files: [box.path('game.rs')] }), []);
  const [stages, topics] = [new Stages(), new Topics()];
  const [tank, boiler, level] = [stages.groupOf('Tank'), stages.groupOf(aim.functionOf(0)), stages.fieldWith(1)];
  for (let step = 0; step < 1000; step++) {
    const verb = step % 20 === 0 ? VERBS[(step / 20) % VERBS.length] : 'walk';
    topics.count(deeds[verb]);
    for (const effect of effectsOf(verb, step))
      topics.noteEffect(deeds[verb], ...(effect === 'tank' ? [level, tank] : [effect, boiler]));
  }
  const all = topics.all(aim, hasRun);
  const verbsOf = (group) => all.get(group)?.deeds.map(({ action }) => action.verb);
  return { tank: verbsOf(tank), boiler: verbsOf(boiler), promise: tank.promise };
}

it('takes no verb for the cause of what comes with time, unless the verb mostly brings it', async ({ box }) => {
  const { tank } = await topicsAfter(box, (verb, step) => (verb === 'Drain' || step % 70 === 0 ? ['tank'] : []));
  expect(tank).toEqual(['Drain']);
});

it('adds a verb that the function names, although it has had no effect', async ({ box }) => {
  expect((await topicsAfter(box, (verb) => (verb === 'Fill' ? [1] : []))).boiler).toEqual(['Fill', 'Light']);
});

it('expects more of a type whose function has code that never ran', async ({ box }) => {
  const effectsOf = (verb) => (verb === 'Fill' ? [1, 'tank'] : []);
  const [run, unrun] = [await topicsAfter(box, effectsOf), await topicsAfter(box, effectsOf, (point) => point < 2)];
  expect([run.promise, unrun.promise > 1]).toEqual([1, true]);
});

it('counts a deed that is repeated once, and does it up to three times again', () => {
  const past = { deeds: [1, 2, 9, 3, 3, 3, 3, 9, 4, 5].map((id) => ({ id })), length: 9 };
  expect(lastOf(past, ({ id }) => id !== 9, 3).map(({ id }) => id)).toEqual([2, 3, 3, 3, 4]);
});
