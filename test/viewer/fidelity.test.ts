// What the page is sent agrees with the verdict and the differ, or says that it does not.
import { randomBytes } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { logsAround } from '../../viewer/logs.ts';
import { it } from '../support/fixtures.ts';
import { storeIn, writeTape } from '../support/tapes.ts';

async function viewerOf(box, ...args) {
  const [url] = await box.start('view', ...args).waitFor(/http:\S+/);
  const { origin, hash } = new URL(url);
  return async (route, query = {}) =>
    (await fetch(`${origin}/api/${route}?${new URLSearchParams(query)}&${hash.slice(1)}`)).json();
}

function routeIn(box, file, route) {
  const line = box
    .read(file)
    .split(/[\n>]/)
    .find((text) => text.startsWith(`${route} `));
  return JSON.parse(gunzipSync(Buffer.from(line.slice(route.length + 1), 'base64')));
}

const tapesOf = (box, ...sides) => Promise.all(sides.map((snapshots) => writeTape(box.dir, { snapshots })));
const textsOf = ({ cells }) => cells.map((cell) => cell?.text);

it('says so where the config has changed since the verdict', async ({ box }) => {
  box.write('sr-tape.yaml', 'migrations: { to: 8, rename: { facing: heading } }\n');
  box.write('idle.jsonl', '\n');
  const tape = await writeTape(box.dir, { snapshots: [{ version: 7, facing: 1 }] });
  box.write(
    'server.mjs',
    `import { createServer } from 'node:net';
    const snapshot = Buffer.from('00000013 82a776657273696f6e08 a768656164696e6701'.replaceAll(' ', ''), 'hex');
    const server = createServer((socket) => socket.on('error', () => {}).write(snapshot));
    server.listen(0, '127.0.0.1', () => console.log('LISTENING:' + server.address().port));`,
  );
  const { verdict, run } = await box.json('replay', tape, '--against', 'server.mjs', '--name', 'kept');
  expect([verdict, (await (await viewerOf(box, run))('step', { n: 0 })).caveat]).toEqual(['identical', null]);
  box.write('sr-tape.yaml', 'migrations: []\n');
  expect((await (await viewerOf(box, run))('step', { n: 0 })).caveat).toContain('The verdict counted 0 changes');
});

it('marks the steps that a verdict left out', async ({ box }) => {
  const ticks = (last) => [0, 1, 2, last].map((tick) => ({ tick }));
  await box.run('diff', ...(await tapesOf(box, ticks(3), ticks(4))), '--until', '1', '--html', 'cut.html');
  const { focusStep, notices, story } = routeIn(box, 'cut.html', 'overview');
  expect([focusStep, notices]).toEqual([
    story.steps - 1,
    [{ text: expect.stringMatching(/^The verdict is about the first \d steps? of 4/) }],
  ]);
  expect([0, 3].map((step) => routeIn(box, 'cut.html', `step?n=${step}`).caveat)).toEqual([
    null,
    expect.stringContaining('not about this one'),
  ]);
});

it('stores commands that name the tape by its id, and says why a run stands alone', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(8));
  const flags = ['--against', 'gauntlet', '--good', 'gauntlet', '--name', 'idle'];
  const { run: idle } = await box.json('replay', 'idle.jsonl', ...flags);
  const { run } = await box.json('replay', 'idle', '--against', 'gauntlet:float-drift');
  expect((await box.json('show', run)).result.next[0]).toBe(`sr-tape why ${idle} --against gauntlet:float-drift`);
  expect((await (await viewerOf(box, idle))('overview')).notices).toEqual([
    { text: expect.stringContaining('was not kept') },
  ]);
});

it('pairs and names items as the differ does', async ({ box }) => {
  const entities = (x) => [1, 1, 2].map((id, index) => ({ entity_id: id, x: index === 2 ? x : index }));
  const tapes = await tapesOf(
    box,
    [{ bag: [1, 2, 3], more: [1, 2, 3], entities: entities(5) }],
    [{ bag: [3, 1, 2], more: [4, 3, 1], entities: entities(6) }],
  );
  const ask = await viewerOf(box, ...tapes, '--unordered', 'bag', '--unordered', 'more');
  const [bag, more] = (await ask('tree', { n: 0 })).children;
  expect(bag.children.map(textsOf)).toEqual(['1', '2', '3'].map((text) => [text, text]));
  expect(more.children.filter(({ changes }) => changes === 0).map(textsOf)).toEqual([
    ['1', '1'],
    ['3', '3'],
  ]);
  const { path } = (await ask('step', { n: 0 })).changes.at(-1);
  expect((await ask('history', { n: 0, path })).points.map(textsOf)).toEqual([['5', '6']]);
});

it('shows long values from where they differ', async ({ box }) => {
  const tapes = await tapesOf(box, ...['left', 'right'].map((end) => [{ text: 'a'.repeat(5000) + end }]));
  const ask = await viewerOf(box, ...tapes);
  const [{ expected, actual }] = (await ask('step', { n: 0 })).changes;
  const ends = [expect.stringMatching(/^…a+left"$/), expect.stringMatching(/^…a+right"$/)];
  expect([[expected, actual], textsOf((await ask('tree', { n: 0 })).children[0])]).toEqual([ends, ends]);
});

it('keeps the named line of a long log', async ({ box }) => {
  const logs = Array.from({ length: 2500 }, (_, index) => [0, `line ${index}`]);
  await using tape = await storeIn(box.dir).open(await writeTape(box.dir, { snapshots: [{ tick: 0 }], logs }));
  const [{ sides }] = await logsAround([tape], 0, { step: 0, expected: null, actual: 'line 2300' });
  expect(sides[0].slice(2000)).toEqual([
    { text: '… and 300 more' },
    { text: 'line 2300', isNamed: true },
    { text: '… and 199 more' },
  ]);
});

it('keeps the changes of a step that is too large for the file', async ({ box }) => {
  const entities = Array.from({ length: 3000 }, (_, id) => ({
    entity_id: id,
    x: id,
    y: 0,
    kind: randomBytes(400).toString('hex'),
  }));
  const tapes = await tapesOf(box, ...[1, 2].map((gold) => [{ gold, entities }]));
  await box.run('diff', ...tapes, '--html', 'huge.html');
  expect(routeIn(box, 'huge.html', 'step?n=0')).toMatchObject({
    changes: [{ path: 'gold' }],
    caveat: expect.stringContaining('no room'),
  });
});
