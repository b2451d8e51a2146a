import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { encode } from '@msgpack/msgpack';
import { expect } from 'vitest';
import { logMasker, masked, maskedLine } from '../../base/secrets.ts';
import { newHeader } from '../../store/header.ts';
import { unknownOrigin } from '../../store/metadata.ts';
import { noteRecord } from '../../store/note.ts';
import { it } from '../support/fixtures.ts';
import { play } from '../support/player.ts';
import { GAUNTLET_COMMAND } from '../support/sandbox.ts';
import { payloadsOf, storeIn } from '../support/tapes.ts';

const SECRETS = /tok-4f9a|hunter2|sk_live_77|env-only-9/;

/** All that a file holds, with what is compressed in it. */
async function allIn(box, name) {
  const text = readFileSync(box.path(name), 'latin1');
  if (name.endsWith('.srtape'))
    return text + Buffer.concat(await payloadsOf(box.dir, box.path(name))).toString('latin1');
  const packed = Array.from(text.matchAll(/ (H4sI[\w+/=]+)\n/g), ([, data]) => gunzipSync(Buffer.from(data, 'base64')));
  return text + packed.join('');
}

it('lets no secret into a tape, a page, a bug folder or a report', async ({ box }) => {
  box.env.STEAM_API_KEY = 'env-only-9';
  const script = `#!/bin/sh
echo "using $2 for postgres://game:hunter2@db/town, and $STEAM_API_KEY" >&2
echo 'Config { api_key: "sk_live_77", seed: 4 }' >&2
exec ${GAUNTLET_COMMAND} --test-mode --port 0 $FAULT\n`;
  box.write('server', script, 0o755);
  const start = ['--server-args', '--token tok-4f9a'];
  const recorder = box.start('record', '--listen', '0', '--server', './server', ...start, '--bugs', 'out');
  const seen = [];
  const playing = play(await recorder.port(), { steps: 1000, onStep: (step) => seen.push(step) });
  await expect.poll(() => seen.length, { timeout: 60_000 }).toBeGreaterThan(0);
  await box.run('mark', 'here');
  // Replays of this server run in real time, and the marked tape grows for as long as `mark` takes.
  await play(await recorder.port(), { steps: 3 });
  const printed = [await recorder.stop()];
  await playing;
  const faulty = ['--against', 'env FAULT=--fault=entity-order ./server', ...start];
  const reports = ['--html', 'out/suite', '--junit', 'out/junit.xml', '--markdown', 'out/summary.md'];
  for (const command of [
    ['export', 'latest', '--out', 'out/tapes/one.srtape'],
    ['replay', 'latest', ...faulty, '--html', 'out/page.html', '--name', 'run', '--json'],
    ['export', 'run', '--out', 'out/run.srtape'],
    ['suite', 'out/tapes', '--against', 'env FAULT=--fault=entity-order ./server --token tok-4f9a', ...reports],
    ['smoke', './server --token tok-4f9a'],
    ['import', 'http://game:hunter2@[bad/one.srtape'],
  ])
    printed.push(await box.run(...command));
  const files = readdirSync(box.path('out'), { recursive: true }).filter((name) => /\.\w+$/.test(name));
  const texts = await Promise.all(files.map((name) => allIn(box, `out/${name}`)));
  expect(files.filter((_, index) => SECRETS.test(texts[index]))).toEqual([]);
  expect([files.length, JSON.stringify(printed).match(SECRETS)]).toEqual([14, null]);
  for (const name of ['out/page.html', 'out/run.srtape'])
    expect(await allIn(box, name)).toMatch(/--token(","| )\*\*\*/);
  expect(await allIn(box, 'out/tapes/one.srtape')).toContain('using *** for postgres://game:***@db/town, and ***');
});

it('masks an older tape on its way out, and leaves the stored one whole', async ({ box }) => {
  const fields = { name: 'old', role: 'recording', timing: 'window', source: null, server: unknownOrigin('server') };
  const server = { ...unknownOrigin('server'), command: 'server', args: ['--token', 'tok-4f9a'] };
  const writer = storeIn(box.dir).create({ ...newHeader(fields), format: 3, server });
  const at = { step: 0, timeUs: 0 };
  writer.append({ ...at, kind: 'log', data: Buffer.from('using tok-4f9a for postgres://game:hunter2@db\n') });
  writer.append({ ...at, kind: 'snapshot', data: Buffer.from(encode({ tick: 0 })) });
  writer.append(noteRecord({ type: 'close', by: 'client' }, 1, 0));
  await writer.close();
  await box.run('export', 'old', '--out', 'old.srtape');
  await box.run('diff', 'old', 'old', '--html', 'old.html');
  for (const name of ['old.srtape', 'old.html']) {
    const text = await allIn(box, name);
    expect([text.match(SECRETS), text.includes('using *** for postgres://game:***@db')]).toEqual([null, true]);
  }
  expect((await payloadsOf(box.dir, 'old', 'log')).join()).toContain('hunter2');
});

it("takes a tape's arguments, with their secret, from the config", async ({ box }) => {
  const script = `#!/bin/sh\n[ "$2" = tok-4f9a ] && exec ${GAUNTLET_COMMAND} --port 0\n`;
  box.write('server', script, 0o755);
  box.write('sr-tape.yaml', 'builds: { online: { command: server, args: --token tok-4f9a --port 0 } }\n');
  await box.record(['--server', 'online'], (port) => play(port, { steps: 3 }));
  expect(await box.json('replay', 'latest', '--against', './server')).toMatchObject({ verdict: 'identical' });
});

it.for([
  ['token=abc next=1', 'token=*** next=1'],
  ['{"password": "a b", "user": "kim"}', '{"password": "***", "user": "kim"}'],
  ['Authorization: Bearer abc.def', 'Authorization: ***'],
  ['GET /join?access_token=abc&room=2', 'GET /join?access_token=***&room=2'],
  ['args: ["--db-password", "abc", "--port"]', 'args: ["--db-password", "***", "--port"]'],
  ['\x1b[3msecret\x1b[0m\x1b[2m=\x1b[0mabc', '\x1b[3msecret\x1b[0m\x1b[2m=\x1b[0m***'],
  ['password: Some("abc"), user: Some("kim")', 'password: Some("***"), user: Some("kim")'],
  ['password: Some(\n  "abc",\n),', 'password: Some(\n  "***",\n),'],
  ['redis://:p@ss@cache:6379/0', 'redis://:***@cache:6379/0'],
  ['postgres://game:Qk9x/a+Zw==@db/town', 'postgres://game:***@db/town'],
  ['http://[::1]:80/a@b and https://socialplatformwithalongname/@kim', null],
  ['INFO game::token: spawned key=3 tokens=2 at http://host:80/a@b', null],
])('masks the log line %j', ([line, expected]) => {
  expect(masked(line)).toBe(expected ?? line);
});

it.for([
  ['server --api-key=k1k1 --seed 4', 'server --api-key=*** --seed 4'],
  ['env DB_PASS=1234 server --no-auth --port 0', 'env DB_PASS=*** server --no-auth --port 0'],
  ['server --key "two words" --token-file t.txt', 'server --key "***" --token-file t.txt'],
])('masks the command line %j', ([line, expected]) => {
  expect([maskedLine(line), maskedLine(expected)]).toEqual([expected, expected]);
});

it('masks a value that comes in the next piece of a log', () => {
  expect(['token: Some(\n', '  "abc",\n', '"kim"'].map(logMasker())).toEqual(['token: Some(\n', '  "***",\n', '"kim"']);
});
