import { cpSync, readdirSync, statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { it } from '../support/fixtures.ts';
import { batch, play } from '../support/player.ts';
import { CLI, GAUNTLET_MAIN, Sandbox } from '../support/sandbox.ts';

/** Starts recording, and resolves once the player has walked for a while. */
async function recordInPlay(box, ...flags) {
  const recorder = box.start(
    'record',
    '--server',
    'gauntlet',
    '--server-args',
    '--seed 7 --port 0',
    '--listen',
    '0',
    ...flags,
  );
  const port = await recorder.port();
  await new Promise((resolve) => {
    void play(port, { steps: 1e9, onStep: (step, send) => (step < 12 ? send(batch(step, 'MoveWest')) : resolve()) });
  });
  return recorder;
}

it('writes a bug folder from which alone the moment can be reproduced', async ({ box }) => {
  const recorder = await recordInPlay(box, '--history-buffer', '5');
  const {
    marks: [{ step, folder, tape }],
  } = await box.json('mark', 'la porte', 'est coincée');
  expect((await recorder.stop()).stderr).toContain(`The bug folder is ${folder}`);
  expect(readdirSync(box.path('recordings')).sort()).toEqual(['bugs', tape].sort());
  expect((await box.run('show', tape)).stdout).toMatch(new RegExp(`Mark +step ${step}: la porte est coincée`));

  await using elsewhere = new Sandbox();
  cpSync(box.path(folder), elsewhere.dir, { recursive: true });
  const lines = (name) => elsewhere.read(name).trimEnd().split('\n');
  expect([elsewhere.read('note.txt'), lines('inputs.jsonl').length]).toEqual(['la porte est coincée\n', step]);
  expect(lines('history.jsonl').map((line) => JSON.parse(line).tick)).toEqual(
    [4, 3, 2, 1, 0].map((back) => step - back),
  );
  const script = elsewhere.read('reproduce.txt').replace(/^sr-tape/gm, `"${process.execPath}" "${CLI}"`);
  const { stdout } = await elsewhere.spawn('sh', '-ec', script).finished;
  expect(stdout).toMatch(new RegExp(`^identical: all ${step + 1} steps[\\s\\S]*Mark at step ${step}`));
  expect(stdout.endsWith(elsewhere.read('snapshot.txt'))).toBe(true);
  expect(await elsewhere.json('diff', 'snapshot.json', 'reproduced')).toMatchObject({ verdict: 'identical' });
});

it.for([
  ['a build of the config', 'current'],
  ['a path', 'server/start.mjs'],
])('can be reproduced from its folder, for %s that needs its own', async ([, build], { box }) => {
  const needed = build === 'current' ? 'start.mjs' : 'server/start.mjs';
  box.write(
    'server/start.mjs',
    `(await import('node:fs')).statSync('${needed}');\nawait import('${pathToFileURL(GAUNTLET_MAIN)}');\n`,
  );
  box.write(
    'sr-tape.yaml',
    JSON.stringify({ builds: { current: { command: `"${process.execPath}" start.mjs`, cwd: 'server' } } }),
  );
  const recorder = await recordInPlay(box, '--server', build);
  const [{ folder }] = (await box.json('mark', 'here')).marks;
  await recorder.stop();
  const script = box.read(`${folder}/reproduce.txt`).replace(/^sr-tape/gm, `"${process.execPath}" "${CLI}"`);
  expect(await box.spawn('sh', '-ec', `cd ${folder}\n${script}`).finished).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^identical/),
  });
});

it('marks on Enter', async ({ box }) => {
  const recorder = await recordInPlay(box, '--bugs', 'found');
  recorder.child.stdin.write('too far west\n');
  const [, folder] = await recorder.waitFor(/The bug folder is (found.*)\n/);
  expect(box.read(`${folder}/note.txt`)).toBe('too far west\n');
});

it('takes a mark over HTTP only with its token', async ({ box }) => {
  const recorder = await recordInPlay(box);
  const file = `recordings/.recorder-${recorder.child.pid}.json`;
  const { url, token } = JSON.parse(box.read(file));
  const post = async (bearer, body) =>
    (await fetch(url, { method: 'POST', headers: { authorization: `Bearer ${bearer}` }, body })).status;
  expect([await post('guess', '{}'), await post(token, '{"note": 5}'), await post(token, '{"note": "F12"}')]).toEqual([
    401, 400, 200,
  ]);
  expect([statSync(box.path(file)).mode & 0o777, (await box.json('show', 'latest')).marks]).toEqual([
    0o600,
    [{ step: expect.any(Number), text: 'F12' }],
  ]);
});

it('says why there is nothing to mark', async ({ box }) => {
  expect(await box.run('mark')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Nothing is being recorded'),
  });
  const recorder = box.start('record', '--server', 'gauntlet', '--listen', '0');
  await recorder.port();
  expect(await box.run('mark')).toMatchObject({ code: 2, stderr: expect.stringContaining('No client is connected') });
  await recorder.stop('SIGKILL');
  expect([(await box.run('mark')).code, readdirSync(box.path('recordings'))]).toEqual([2, []]);
});
