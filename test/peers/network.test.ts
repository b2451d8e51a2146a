// Inputs that come in pieces, and a socket that is full.
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { expect } from 'vitest';
import { CROWD, linesOfCrowd, playWithPause, recordCrowd } from '../support/crowd.ts';
import { it } from '../support/fixtures.ts';
import { RUST_PEER } from '../support/peers.ts';
import { buildDebugPeer, walkOf } from '../support/planted.ts';
import { atRandomMoments, play, seeded } from '../support/player.ts';

const against = (flags) => ['--against', `${CROWD} plain ${flags}`];
const placesOf = ({ sites }) => sites.map(({ file, line }) => `${basename(file)}:${line}`);
const WIDE_STEPS = 60;

/** The client stops reading after ten snapshots, until the server has found its socket full. */
async function recordStoppedClient(box, flags) {
  let steps = 0;
  const untilFull = () => expect.poll(() => existsSync(box.path('full')), { timeout: 120_000 }).toBe(true);
  const tape = await box.record(['--server', `${CROWD} plain --wide ${flags}`], async (port) => {
    steps = await playWithPause(port, WIDE_STEPS, 10, untilFull);
  });
  return { tape, steps };
}

it('records the crash of a write that does not fit, and replays it', async ({ box }) => {
  expect(await recordCrowd(box, 'plain --huge --panics-when-full', 20)).toMatchObject({
    steps: 5,
    serverExit: { code: 101 },
  });
  expect(await box.json('replay', 'latest', ...against('--huge --panics-when-full'))).toMatchObject({
    verdict: 'crashed',
    failure: { stderr: expect.arrayContaining([expect.stringContaining('WouldBlock')]) },
  });
  expect(await box.json('replay', 'latest', ...against('--huge --waits-when-full'))).toMatchObject({
    verdict: 'identical',
    gotPastCrash: true,
  });
  const why = await box.json('why', 'latest', ...against('--huge --panics-when-full'), '--no-world');
  expect([why.cause, placesOf(why)]).toEqual(['network', linesOfCrowd('panics-when-full')]);
});

it('passes on that the client has stopped reading, and replays the broken stream', async ({ box }) => {
  const { steps } = await recordStoppedClient(box, '--gives-up-when-full');
  expect([steps > 10, steps < WIDE_STEPS]).toEqual([true, true]);
  expect(await box.json('replay', 'latest', ...against('--wide --gives-up-when-full'))).toMatchObject({
    verdict: 'crashed',
    steps,
    failure: { kind: 'broken-stream' },
  });
  expect(await box.json('replay', 'latest', ...against('--wide'))).toMatchObject({
    verdict: 'identical',
    steps,
    notes: [expect.stringContaining('This one stayed whole')],
  });
});

it('replays a server that played on while its socket was full', async ({ box }) => {
  const { tape, steps } = await recordStoppedClient(box, '--timed');
  expect([steps, tape.clockSteps]).toEqual([WIDE_STEPS, tape.steps]);
  expect(await box.json('replay', 'latest', ...against('--wide --timed'), '--runs', '2')).toMatchObject({
    verdict: 'identical',
  });
});

it.for([
  ['--panics-when-full', 'closed'],
  ['--gives-up-when-full', 'broken-stream'],
])('finds %s with --network full, and its line', async ([flag, kind], { box }) => {
  await recordCrowd(box, `plain ${flag}`, 12);
  expect(await box.json('replay', 'latest', ...against(flag))).toMatchObject({ verdict: 'identical' });
  const full = [...against(flag), '--network', 'full'];
  expect(await box.json('replay', 'latest', ...full)).toMatchObject({
    verdict: 'crashed',
    network: 'full',
    failure: { kind },
  });
  const why = await box.json('why', 'latest', ...full, '--no-world');
  expect([why.cause, placesOf(why)]).toEqual(['network', linesOfCrowd(flag.slice(2))]);
});

it.for(['', '--waits-when-full', '--tokio-writer', '--polling-reader', '--blocks-for-body'])(
  'passes the sound server "%s" on both networks',
  async (flag, { box }) => {
    await recordCrowd(box, `plain --timed ${flag}`, 24);
    const on = (network) =>
      box.json('replay', 'latest', ...against(`--timed ${flag}`), '--network', network, '--runs', '3');
    expect([await on('split'), await on('full')]).toMatchObject([{ verdict: 'identical' }, { verdict: 'identical' }]);
  },
);

it.for([
  ['--io naive', 'crashed'],
  ['--io lossy', 'diverged'],
  ['--io patient', 'identical'],
  ['--reader-thread', 'identical'],
  ['--loop tokio', 'identical'],
])('gives %s its inputs in pieces, from a tape and from JSONL', async ([flags, verdict], { box }) => {
  const build = `${RUST_PEER} ${flags} --movement delta`;
  await box.record(['--server', build], (port) => play(port, { steps: 20, onStep: atRandomMoments(seeded(2), 50) }));
  box.write('walk.jsonl', walkOf(40));
  for (const source of ['latest', 'walk.jsonl'])
    expect(await box.json('replay', source, '--against', build, '--network', 'split')).toMatchObject({ verdict });
});

it('names the read that loses an input', async ({ box }) => {
  box.write('walk.jsonl', walkOf(40));
  const why = await box.json(
    'why',
    'walk.jsonl',
    '--against',
    `${await buildDebugPeer()} --io lossy`,
    '--network',
    'split',
    '--no-world',
  );
  expect(why).toMatchObject({
    cause: 'network',
    sites: [{ source: expect.stringContaining('rest.read_exact(body)') }],
  });
});

it('tries both in smoke, hunt and suite', async ({ box }) => {
  const [sound, naive] = [`${RUST_PEER} --io patient`, `${RUST_PEER} --io naive`];
  const failed = async (build) =>
    (await box.json('smoke', build)).checks.flatMap(({ name, problem }) => (problem ? [name] : []));
  const both = ['takes inputs that arrive in pieces', 'keeps its stream whole on a full socket'];
  expect([await failed(sound), await failed(naive)]).toEqual([[], both]);

  const hunt = ['hunt', '--against', naive, '--steps', '40', '--no-world'];
  expect((await box.json(...hunt)).findings).toMatchObject(
    ['split', 'full'].map((network) => ({ kind: 'network', network })),
  );
  const [, command] = /^ +sr-tape (replay .*--network full.*)$/m.exec(
    (await box.run(...hunt, '--network', 'full')).stdout,
  );
  expect(command).toContain('findings/network-3.jsonl');
  expect(await box.json('replay', 'findings/network-3.jsonl', '--against', naive, '--network', 'full')).toMatchObject({
    verdict: 'crashed',
  });

  box.write('tapes/walk.jsonl', walkOf(40));
  for (const network of ['split', 'full']) {
    const codeOf = async (build) => (await box.run('suite', 'tapes', '--against', build, '--network', network)).code;
    expect([await codeOf(sound), await codeOf(naive)]).toEqual([0, 1]);
  }
});

it('refuses --network where the shim cannot do it', async ({ box }) => {
  box.write('walk.jsonl', walkOf(40));
  expect(await box.run('replay', 'walk.jsonl', '--against', 'gauntlet', '--network', 'full')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--network cannot work on gauntlet'),
  });
});
