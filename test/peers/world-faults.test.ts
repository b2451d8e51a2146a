// Faults that no snapshot shows, on two versions of Bevy.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { Sandbox } from '../support/sandbox.ts';
import {
  edited,
  FAULTY_SOURCE,
  HIDDEN_FAULTS,
  lineWith,
  SOUND_CHANGES,
  VILLAGE_SOURCE,
  villageIn,
  villageWalk,
} from '../support/village.ts';

describe.for(['0.18', '0.20'])('on Bevy %s', (bevy) => {
  const box = new Sandbox();
  const builds = {};
  // The newer one has Bevy's threads and one that reads, and no App.
  const args = bevy === '0.18' ? '' : '--bare 1 --reader 1';
  const compare = (build, fault = '') =>
    box.json(
      'replay',
      'walk.jsonl',
      '--against',
      build,
      '--good',
      builds.good,
      '--world',
      '--server-args',
      `${args} --fault ${fault}`,
    );

  beforeAll(async () => {
    box.write('walk.jsonl', villageWalk(60));
    builds.good = await villageIn(box, bevy, 'good').build();
    builds.bad = await villageIn(box, bevy, 'bad').build(FAULTY_SOURCE);
  });
  afterAll(() => box[Symbol.asyncDispose]());

  const names = bevy === '0.18' ? Object.keys(HIDDEN_FAULTS) : ['nested', 'draw', 'twin', 'removal', 'lent', 'last'];
  it.for(names)('names the step, the path and the line of "%s"', async (name) => {
    const { step, path, system } = HIDDEN_FAULTS[name];
    const { exit, verdict, firstDivergence, worldDivergence } = await compare(builds.bad, name);
    expect([exit, verdict, firstDivergence, worldDivergence.step, worldDivergence.tick]).toEqual([
      1,
      'diverged',
      null,
      step,
      step,
    ]);
    const line = lineWith(FAULTY_SOURCE, `// planted: ${name}`);
    expect(worldDivergence.changes[0]).toMatchObject({
      // Which of two twins is the one too many cannot be told.
      path: name === 'twin' ? expect.stringMatching(/^world.entities\[Rumour#1[23]\]$/) : path,
      writtenAt: { file: 'bad/src/village.rs', line, system: `settled_reach_server::village::${system}` },
    });
  });

  it('blames no line of its own for a write that a build leaves out', async () => {
    const { changes } = (await compare(builds.bad, 'idle')).worldDivergence;
    expect(changes[0]).toMatchObject({
      path: 'world.entities[id=103].Suspicion',
      writtenAt: null,
      expectedWrittenAt: { file: 'good/src/village.rs', line: lineWith(VILLAGE_SOURCE, 'suspicion.0 -= 1') },
    });
  });

  it('names a write that is left out where no other line writes the value', async () => {
    const [change] = (await compare(builds.bad, 'silent')).worldDivergence.changes;
    expect(change).toMatchObject({
      writtenAt: null,
      expectedWrittenAt: { line: lineWith(VILLAGE_SOURCE, 'fetch_add') },
    });
  });

  it('finds nothing in a build that has every sound change, and says what it left out', async () => {
    const sound = await villageIn(box, bevy, 'sound').build(edited(Object.values(SOUND_CHANGES).flat()));
    expect(await compare(sound)).toMatchObject({
      exit: 0,
      verdict: 'identical',
      world: {
        comparedWith: 'good',
        steps: 60,
        onlyExpected: [],
        onlyActual: ['Bird', 'Hunger', 'Ledger.nights'],
        unread: ['TcpStream in Link', 'SocketAddr in Settings', 'Instant in Settings'],
      },
    });
  });
});
