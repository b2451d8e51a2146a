import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { readActions } from '../../gauntlet/actions.ts';
import { Simulation } from '../../gauntlet/simulation.ts';
import { encode } from '../../wire/write.ts';
import { it } from '../support/fixtures.ts';
import { meddlingBuild } from '../support/meddler.ts';
import { batch } from '../support/player.ts';
import { repositoryIn } from '../support/repository.ts';
import { recordsOf, writeTape } from '../support/tapes.ts';

async function writeCorpus(box, lengths) {
  const input = batch(1, 'ToggleStanceDown');
  for (const [name, length] of Object.entries(lengths)) {
    const simulation = new Simulation();
    const snapshots = Array.from(
      { length },
      (_, step) => simulation.update(step === 2 ? readActions(input) : []) ?? encode(simulation.snapshot()),
    );
    const id = await writeTape(box.dir, {
      name: 'kept',
      snapshots,
      inputs: [[2, input]],
      notes: [[3, { type: 'mark', text: '<b>&"here"' }]],
    });
    await box.run('export', id, '--out', `tapes/${name}.srtape`);
  }
}

it('replays every tape, goes on past a damaged one, and writes its reports', async ({ box }) => {
  await writeCorpus(box, { short: 10, 'deep/long <1>': 20 });
  expect(await box.run('suite', 'tapes', '--against', 'gauntlet')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/\n2 passed, 0 failed\n$/),
  });
  box.write('tapes/hurt.srtape', readFileSync(box.path('tapes/short.srtape')).subarray(0, 900));
  expect((await box.run('suite', 'tapes', '--against', 'gauntlet')).code).toBe(2);
  const { code, stdout } = await box.run(
    'suite',
    'tapes',
    '--against',
    'gauntlet:mover-order',
    '--junit',
    'junit.xml',
    '--markdown',
    'pr.md',
    '--html',
    'reports',
  );
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/long <1>.srtape +diverged +20 .*tick 15[\s\S]*1 passed, 1 failed, 1 undecided/),
  ]);
  expect(box.read('junit.xml')).toMatch(
    /tests="3" failures="1" errors="1"[\s\S]*long &#60;1&#62;.srtape[\s\S]*<failure type="diverged"[\s\S]*&#60;b&#62;&#38;&#34;here/,
  );
  expect(box.read('pr.md')).toContain('| tapes/deep/long \\<1\\>.srtape | diverged |');
  expect(box.read('reports/long <1>.html')).toContain('<!doctype html>');
});

it('makes it an error to find no tape', async ({ box }) => {
  box.write('tapes/notes.txt', '');
  expect(await box.json('suite', 'tapes', '--against', 'gauntlet')).toMatchObject({
    exit: 2,
    error: { code: 'no-tapes' },
  });
});

it('runs each tape exactly once in three shards of about equal length', async ({ box }) => {
  await writeCorpus(box, { a: 5, b: 30, c: 10, d: 20, e: 15, f: 10 });
  const shards = await Promise.all(
    [1, 2, 3].map(
      async (index) => (await box.json('suite', 'tapes', '--against', 'gauntlet', '--shard', `${index}/3`)).tapes,
    ),
  );
  expect(
    shards
      .flat()
      .map(({ file }) => file)
      .sort(),
  ).toEqual([...'abcdef'].map((name) => `tapes/${name}.srtape`));
  expect(shards.map((tapes) => tapes.reduce((steps, { result }) => steps + result.steps, 0))).toEqual([30, 30, 30]);
});

it('accepts a change with --update, keeping inputs, name and marks; but not in CI or from an unsound build', async ({
  box,
}) => {
  await writeCorpus(box, { short: 10, long: 20 });
  const bytesOf = (name) => readFileSync(box.path(`tapes/${name}.srtape`)).toString('hex');
  const [before, inputs] = [[bytesOf('short'), bytesOf('long')], (await box.run('inputs', 'tapes/long.srtape')).stdout];
  const update = (build) => box.run('suite', 'tapes', '--against', build, '--update');
  expect(await update('gauntlet:tile-order')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Nothing was updated'),
  });
  box.env.CI = '1';
  expect((await update('gauntlet:mover-order')).code).toBe(2);
  expect([bytesOf('short'), bytesOf('long')]).toEqual(before);
  box.env.CI = undefined;
  expect(await update('gauntlet:mover-order')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/updated[\s\S]*entities\[entity_id=100\].x +changed/),
  });
  expect([bytesOf('short'), (await box.run('inputs', 'tapes/long.srtape')).stdout]).toEqual([before[0], inputs]);
  expect(await box.json('show', 'tapes/long.srtape')).toMatchObject({
    name: 'kept',
    steps: 20,
    complete: true,
    marks: [{ step: 3, text: '<b>&"here"' }],
  });
  expect((await box.run('suite', 'tapes', '--against', 'gauntlet:mover-order')).code).toBe(0);
});

it('stores an input that the replay had to move on its true step', async ({ box }) => {
  const [simulation, input] = [new Simulation(), batch(1, 'MoveWest')];
  const snapshots = Array.from(
    { length: 20 },
    (_, step) => simulation.update(step === 3 ? readActions(input) : []) ?? encode(simulation.snapshot()),
  );
  const doubt = { type: 'doubt', input: 0, latestStep: 3, reason: 'late' };
  await box.run(
    'export',
    await writeTape(box.dir, { snapshots, inputs: [[2, input]], notes: [[2, doubt]] }),
    '--out',
    'a.srtape',
  );
  expect((await box.run('suite', 'a.srtape', '--against', 'gauntlet:mover-order', '--update')).code).toBe(0);
  expect(await recordsOf(box.dir, box.path('a.srtape'), 'input')).toMatchObject([{ step: 3 }]);
});

it('takes JSONL, finds a flake in it, and names each file that it skips', async ({ box }) => {
  box.write('tapes/walk.jsonl', '\n{"tick":1,"action":"MoveWest"}\n\n');
  box.write('tapes/walk.srtape.orig', '');
  const suite = (...flags) => box.json('suite', 'tapes', '--against', ...flags);
  expect(await Promise.all([suite('gauntlet'), suite('gauntlet:tile-order')])).toMatchObject([
    { exit: 0, skipped: [{ file: 'tapes/walk.srtape.orig', reason: 'not a tape' }] },
    { exit: 1, tapes: [{ verdict: 'nondeterministic' }] },
  ]);
});

it('holds a tape to the checklist beside it, also against an update', async ({ box }) => {
  await writeCorpus(box, { a: 20 });
  const before = readFileSync(box.path('tapes/a.srtape'));
  const endingAt = (tick) =>
    box.write(
      'tapes/a.checklist.yaml',
      `items:\n  - { check: It ends, atEnd: true, when: { path: tick, equals: ${tick} } }\n`,
    );
  endingAt(19);
  expect(await box.json('suite', 'tapes', '--against', 'gauntlet')).toMatchObject({ exit: 0, skipped: [] });
  endingAt(18);
  const results = [['gauntlet'], ['gauntlet:mover-order', '--update']].map((flags) =>
    box.json('suite', 'tapes', '--against', ...flags),
  );
  expect(await Promise.all(results)).toMatchObject([
    { exit: 1, tapes: [{ verdict: 'identical', problems: ['Its checklist is not met: It ends'] }] },
    { exit: 1, tapes: [{ updated: false, refusal: 'it would not meet its checklist' }] },
  ]);
  expect(readFileSync(box.path('tapes/a.srtape'))).toEqual(before);
});

it('fails a tape that matches its build only because none of its inputs does anything', async ({ box }) => {
  box.write('dead.jsonl', '\n{"tick":1,"action":"Unpause"}\n\n');
  await box.run('replay', 'dead.jsonl', '--against', 'gauntlet', '--name', 'dead');
  await box.run('export', 'dead', '--out', 'dead.srtape');
  expect(await box.json('suite', 'dead.srtape', '--against', 'gauntlet')).toMatchObject({
    exit: 1,
    tapes: [{ verdict: 'identical', deadInputs: [{ action: 'Unpause' }] }],
  });
});

it('does not update a tape whose server was started another way', async ({ box }) => {
  const server = { command: 'server', args: ['--campaign', '--port', '0'] };
  const snapshots = [{ version: 7, tick: 0 }];
  await box.run('export', await writeTape(box.dir, { snapshots, server }), '--out', 'a.srtape');
  expect((await box.json('suite', 'a.srtape', '--against', 'gauntlet', '--update')).tapes).toMatchObject([
    { updated: false },
  ]);
});

it('does not update a tape whose file was replaced while it ran', async ({ box }) => {
  await writeCorpus(box, { a: 20, newer: 5 });
  const newer = readFileSync(box.path('tapes/newer.srtape'));
  const build = meddlingBuild(box, 'mover-order', 'tapes/newer.srtape', 'tapes/a.srtape');
  expect(await box.json('suite', 'tapes/a.srtape', '--against', build, '--update')).toMatchObject({
    exit: 1,
    tapes: [{ updated: false, refusal: expect.stringContaining('changed while') }],
  });
  expect(readFileSync(box.path('tapes/a.srtape'))).toEqual(newer);
});

it('keeps the old content of an updated tape that git does not hold, where no suite takes it', async ({ box }) => {
  await writeCorpus(box, { committed: 17 });
  const [old, { commit }] = [readFileSync(box.path('tapes/committed.srtape')), repositoryIn(box)];
  commit('tapes', { 'tapes/modified.srtape': 'older' });
  box.write('tapes/modified.srtape', old);
  const { exit, tapes } = await box.json(
    'suite',
    '.',
    '--against',
    'gauntlet:mover-order',
    '--update',
    '--markdown',
    'pr.md',
  );
  expect([exit, tapes.map(({ kept }) => kept && readFileSync(box.path(kept)).equals(old))]).toEqual([0, [null, true]]);
  expect(box.read('pr.md')).toContain(tapes[1].kept);
  expect(await box.json('suite', '.', '--against', 'gauntlet:mover-order')).toMatchObject({
    exit: 0,
    tapes: { length: 2 },
  });
  expect(await box.json('verify', tapes[1].kept)).toMatchObject({ ok: true, steps: 17 });
});

it('names the kept tape outside a repository', async ({ box }) => {
  await writeCorpus(box, { a: 17 });
  const old = readFileSync(box.path('tapes/a.srtape'));
  const { stdout } = await box.run('suite', 'tapes', '--against', 'gauntlet:mover-order', '--update');
  expect(readFileSync(box.path(/old one is kept as (\S+)/.exec(stdout)[1]))).toEqual(old);
});

it("points out a checklist's path that no snapshot has, in suite, checklist and client", async ({ box }) => {
  await writeCorpus(box, { a: 5 });
  const list = 'tapes/a.checklist.yaml';
  box.write(
    list,
    `items:
  - { check: Gone, when: { path: gaurd, absent: true } }
  - { check: Alone, when: { path: "entities[*]", has: { kind: Npc, knid: Npc }, absent: true } }
  - { check: Not yet, when: { path: tick, equals: 3, absent: true } }
`,
  );
  const [suite, checklist, client] = await Promise.all([
    box.json('suite', 'tapes', '--against', 'gauntlet'),
    box.json('checklist', list, 'tapes/a.srtape'),
    box.run('client', '--server', 'gauntlet', '--ticks', '2', '--quiet', '--checklist', list),
  ]);
  const notes = [/yaml:2: no snapshot has gaurd\./, /yaml:3: no snapshot has knid at entities\[\*\]\./].map((note) =>
    expect.stringMatching(note),
  );
  expect([suite.tapes[0].notes, checklist.notes, client.stderr.match(/.*no snapshot has.*/g)]).toEqual([
    notes,
    notes,
    notes,
  ]);
});

it('does not point out a path that comes after its item is ticked off', async ({ box }) => {
  box.write('list.yaml', 'items:\n  - { check: Gone, when: { path: guard, absent: true } }\n');
  const id = await writeTape(box.dir, { snapshots: [{}, {}, { guard: 1 }, {}] });
  expect(await box.json('checklist', 'list.yaml', id)).toMatchObject({ items: [{ ticked: { step: 0 } }], notes: [] });
});
