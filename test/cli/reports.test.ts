// Reports that must not mislead.
import { expect } from 'vitest';
import { hex, it, toy } from '../support/fixtures.ts';
import { CLI } from '../support/sandbox.ts';
import { writeTape } from '../support/tapes.ts';

it.for(['-d.srtape', 'red\x1b[31m.srtape'])('ends with commands that paste, for the tape %j', async (name, { box }) => {
  box.write('idle.jsonl', '\n');
  await box.run('export', (await box.json('replay', 'idle.jsonl', '--against', 'gauntlet')).run, '--out', `./${name}`);
  const { stdout } = await box.run('replay', '--against', 'gauntlet:entity-order', '--', name);
  expect(stdout).not.toContain('\x1b');
  const pasted = /sr-tape (shrink .*)/.exec(stdout)[1];
  expect(await box.spawn('sh', '-c', `"${process.execPath}" "${CLI}" ${pasted}`).finished).toMatchObject({ code: 0 });
});

it('gives no hint of another seed where the servers were started alike, or the protocol is new', async ({ box }) => {
  const tapeOf = (snapshot, args) => writeTape(box.dir, { snapshots: [snapshot], server: { args } });
  const hintsFor = async (snapshot, args) => {
    const { hints } = await box.json(
      'diff',
      await tapeOf({ version: 7, x: 1 }, ['--test-mode']),
      await tapeOf(snapshot, args),
    );
    return hints.map(({ cause }) => cause);
  };
  expect(await hintsFor({ version: 7, x: 2 }, [])).toEqual(['different-start']);
  expect(await hintsFor({ version: 7, x: 2 }, ['--test-mode'])).toEqual([]);
  expect(await hintsFor({ version: 8, x: 2 }, null)).toEqual([]);
});

it('gives no position for an entity that the profile cannot name', async ({ box }) => {
  const id = await writeTape(box.dir, { snapshots: [{ tick: 1, entities: [[102, 8.5, 3.5]] }] });
  const { stdout } = await box.run('show', id, '--step', '0', '--text');
  expect(stdout).toMatch(/\?:\? +\(\?\).* d=\?/);
  expect(stdout).not.toMatch(/\(-?\d+,-?\d+\)|00:00/);
});

it('lints a string whose length counts characters as an error, and an unknown action as a note', async ({ box }) => {
  const lint = async (bytes) =>
    box.json('lint', await writeTape(box.dir, { snapshots: [{ tick: 0 }], inputs: [[0, hex(bytes)]] }));
  expect(await lint('91 92 01 81 a8 496e746572616374 92 64 a4 43 61 66 c3 a9')).toMatchObject({
    exit: 1,
    findings: [
      { kind: 'shape', path: '[].action.Interact.verb', message: expect.stringContaining('not UTF-8') },
      { kind: 'trailing-bytes' },
    ],
  });
  expect(await lint('91 92 01 a5 44616e6365')).toMatchObject({ exit: 0, findings: [{ kind: 'unknown-variant' }] });
});

it('lets the profile replace a type', async ({ box }) => {
  box.write('sr-tape.yaml', 'profile: { types: { Interact: { replace: true, fields: { door: u8 } } } }\n');
  box.write('old.jsonl', '{"tick":0,"action":{"Interact":{"door":1,"target_entity_id":2}}}\n');
  expect((await box.run('inputs', 'old.jsonl')).stderr).toContain(
    '"target_entity_id" is not a known field of Interact',
  );
});

it('names the limit and the line for a batch that no frame holds', async ({ box }) => {
  box.write('big.jsonl', `\n{"tick":1,"action":{"UsePerceptionMode":"${'x'.repeat(30e6)}"}}\n`);
  expect((await box.run('replay', 'big.jsonl', '--against', 'gauntlet')).stderr).toMatch(
    /^big.jsonl:2: .* 16777216 \(limits.frameBytesMax\)/,
  );
});

it.for(['LOCALHOST', '127.1', '0.0.0.0', '[::ffff:127.0.0.1]'])(
  'refuses to record itself as %s',
  async (host, { box }) => {
    const result = await box.json('record', '--listen', '127.0.0.1:39876', '--upstream', `${host}:39876`);
    expect(result).toMatchObject({ exit: 2, error: { code: 'upstream-loop' } });
  },
);

it('updates no tape whose verdict is inconclusive', async ({ box }) => {
  box.write('idle.jsonl', '');
  const against = ['--against', toy(), '--pace', 'realtime'];
  const { run } = await box.json('replay', 'idle.jsonl', ...against, '--server-args', '--port 0 --period 49');
  await box.run('export', run, '--out', 'campaign.srtape');
  const before = box.read('campaign.srtape');
  expect(await box.json('suite', 'campaign.srtape', ...against, '--update')).toMatchObject({
    exit: 2,
    tapes: [{ verdict: 'inconclusive', updated: false }],
  });
  expect(box.read('campaign.srtape') === before).toBe(true);
});

it('lets --tolerance widen what a golden file allows a position', async ({ box }) => {
  box.write('sr-tape.yaml', 'golden: { against: gauntlet, scenarios: { hub: { ticks: [0] } } }\n');
  await box.run('golden', 'update');
  const snapshot = JSON.parse(box.read('golden/hub_tick_0.json'));
  snapshot.entities[0].x += 0.1;
  box.write('golden/hub_tick_0.json', JSON.stringify(snapshot));
  expect([
    (await box.run('golden', 'diff')).code,
    (await box.run('golden', 'diff', '--tolerance', '0.5')).code,
  ]).toEqual([1, 0]);
});
