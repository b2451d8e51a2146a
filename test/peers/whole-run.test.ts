// Bytes as they arrived, the ending, helper processes, and the recorded binary as the control.
import { cpSync, readdirSync } from 'node:fs';
import { beforeAll, expect } from 'vitest';
import { campaign, recordPlay, recordUntilLogged, setUpCampaign } from '../support/campaign.ts';
import { it, toy } from '../support/fixtures.ts';
import { RUST_PEER, RUST_TARGET } from '../support/peers.ts';
import { buildDebugPeer, namedLines, plantedLines } from '../support/planted.ts';
import { batch, framed, inTwoPieces } from '../support/player.ts';
import { repositoryIn } from '../support/repository.ts';
import { warmCargo } from '../support/warm-cargo.ts';

let debugPeer = '';
beforeAll(async () => {
  debugPeer = await buildDebugPeer();
});

const replay = (box, build, ...flags) => box.json('replay', 'latest', '--against', build, ...flags);
function why(box, build, ...flags) {
  warmCargo(box, RUST_TARGET);
  return box.json('why', 'latest', '--against', build, '--no-world', ...flags);
}
const NAIVE = `${RUST_PEER} --io naive`;

it('fails a tape of a crash in mid-frame while the crash is there, and says when a build gets past it', async ({
  box,
}) => {
  const tape = await recordUntilLogged(box, /panicked/, NAIVE, 20, inTwoPieces([5]));
  await box.run('export', tape.id, '--out', 'tapes/crash.srtape');
  expect(tape).toMatchObject({ closedBy: 'server', serverExit: { code: 101 }, clockSteps: tape.steps });
  expect(await replay(box, NAIVE)).toMatchObject({ verdict: 'crashed', failure: { step: tape.steps, exitCode: 101 } });
  expect(await box.json('suite', 'tapes', '--against', NAIVE)).toMatchObject({ ok: false, exit: 1 });
  expect(await why(box, NAIVE)).toMatchObject({
    cause: 'network',
    step: tape.steps,
    otherCauses: [{ cause: 'crash' }],
  });
  expect(await replay(box, RUST_PEER)).toMatchObject({ verdict: 'identical', gotPastCrash: true });
  expect((await box.run('suite', 'tapes', '--against', RUST_PEER)).stdout).toMatch(/got past the crash.*101/);
});

it('gives the rest of a frame to a build that waits for it', async ({ box }) => {
  const bytes = framed(batch(5, 'MoveEast'));
  const onStep = (step, _, write) => {
    if (step !== 5) return;
    write(bytes.subarray(0, 4));
    // The client has sent it by the time that the proxy sees the crash, or else never: both must pass.
    setTimeout(() => write(bytes.subarray(4)), 70);
  };
  let tape = await recordPlay(box, NAIVE, 20, onStep);
  while (tape.closedBy !== 'server') tape = await recordPlay(box, NAIVE, 20, onStep);
  expect(await replay(box, `${RUST_PEER} --io patient`)).toMatchObject({ verdict: 'identical', gotPastCrash: true });
  await recordPlay(box, RUST_PEER, 30, inTwoPieces([5, 12, 19]));
  expect(await replay(box, `${RUST_PEER} --io patient`)).toMatchObject({ verdict: 'diverged' });
});

it('repeats the loss of an input that came in two pieces', async ({ box }) => {
  const build = `${RUST_PEER} --io lossy`;
  await recordUntilLogged(box, /lost an input/, build, 20, inTwoPieces([3, 9], 7));
  expect(await replay(box, build, '--runs', '3', '--name', 'run')).toMatchObject({ verdict: 'identical' });
  expect(await box.json('replay', 'run', '--against', build)).toMatchObject({ verdict: 'identical' });
  expect(await why(box, build)).toMatchObject({ cause: 'none' });
});

it.for(['--reader-thread', '--loop tokio', '--one-frame'])(
  'replays frames in pieces and in bursts to %s',
  async (flags, { box }) => {
    const pieces = inTwoPieces([3, 8], 2);
    const burst = Buffer.concat(['MoveNorth', 'MoveWest', 'MoveSouth'].map((move) => framed(batch(12, move))));
    await recordPlay(box, `${RUST_PEER} ${flags}`, 20, (step, send, write) =>
      step === 12 ? write(burst) : pieces(step, send, write),
    );
    expect(await replay(box, `${RUST_PEER} ${flags}`, '--runs', '2')).toMatchObject({
      verdict: 'identical',
      pace: 'step',
    });
  },
);

it('does not pass the recorded binary on a crash that it cannot repeat', async ({ box }) => {
  await recordUntilLogged(box, /panicked/, NAIVE, 20, inTwoPieces([5]));
  expect(await replay(box, NAIVE, '--pace', 'realtime')).toMatchObject({
    verdict: 'inconclusive',
    reasonCode: 'recorded-binary',
    reason: expect.stringContaining('exited with code 101'),
  });
});

it.for(['helper-poll', 'helper-thread'])('gives a helper process its time, with %s', async (fault, { box }) => {
  setUpCampaign(box);
  // The guard moves by the clock, so a wait of another length would show.
  const build = campaign(`--fault ${fault} --movement delta`);
  await recordPlay(box, build, 12);
  const hasFinished = async (tape) => (await box.json('show', tape, '--step', '6')).entities.at(-1).x;
  expect(await replay(box, build, '--runs', '3')).toMatchObject({ verdict: 'identical', pace: 'step' });
  box.write('idle.jsonl', '\n'.repeat(8));
  expect(await box.json('replay', 'idle.jsonl', '--against', build, '--runs', '3', '--name', 'idle')).toMatchObject({
    verdict: 'identical',
  });
  expect([await hasFinished('latest'), await hasFinished('idle')]).toEqual([1, 1]);
});

it("fails a thread's panic that the reference lacks, in a replay and in a hunt", async ({ box }) => {
  setUpCampaign(box);
  const [sound, faulty] = [campaign(), campaign('--fault worker-panic')];
  const teleport = (step, send) => step === 4 && send(batch(step, 'TeleportToHub'));
  await recordPlay(box, sound, 12, teleport);
  expect(await replay(box, faulty)).toMatchObject({
    verdict: 'crashed',
    failure: { kind: 'panicked', panic: { message: 'the hub has no chunk to load' } },
  });
  expect(namedLines(await why(box, faulty))).toEqual(plantedLines('worker-panic'));
  expect(await replay(box, faulty, '--good', faulty)).toMatchObject({ verdict: 'identical' });
  const { findings } = await box.json('hunt', 'latest', '--against', faulty, '--steps', '50', '--first');
  expect(findings).toMatchObject([{ kind: 'crashed', inputs: 1 }]);
  await recordPlay(box, faulty, 12, teleport);
  await box.run('export', 'latest', '--out', 'quiet.srtape', '--without', 'log');
  for (const tape of ['latest', 'quiet.srtape'])
    expect(await box.json('replay', tape, '--against', faulty)).toMatchObject({
      verdict: 'identical',
      notes: [expect.stringContaining('panicked at')],
    });
});

it('compares the exit code once the client has gone', async ({ box }) => {
  setUpCampaign(box);
  const faulty = campaign('--fault exit-panic');
  await recordPlay(box, campaign(), 6);
  expect(await replay(box, faulty)).toMatchObject({ verdict: 'crashed', failure: { kind: 'at-exit', exitCode: 101 } });
  await recordPlay(box, faulty, 6);
  expect(await replay(box, faulty)).toMatchObject({
    verdict: 'identical',
    notes: [expect.stringContaining('code 101')],
  });
});

it('names the variable, and never the code, where a copy of the recorded binary differs', async ({ box }) => {
  setUpCampaign(box);
  await recordPlay(box, campaign('--fault log-draws'), 30);
  cpSync(RUST_PEER, box.path('copy'));
  const build = campaign('--fault log-draws', './copy');
  box.env.RUST_LOG = 'debug';
  expect(await replay(box, build)).toMatchObject({
    verdict: 'inconclusive',
    reasonCode: 'recorded-binary',
    startDifferences: [{ kind: 'variable', name: 'RUST_LOG', expected: null, actual: 'debug' }],
  });
  const { stdout } = await box.run('replay', 'latest', '--against', build);
  expect([/RUST_LOG was not set/.test(stdout), /sr-tape why/.test(stdout), /bisect/.test(stdout)]).toEqual([
    true,
    true,
    false,
  ]);
  const cause = { cause: 'environment', summary: expect.stringContaining('RUST_LOG'), moreRemain: false, exit: 1 };
  expect(await why(box, build)).toMatchObject(cause);
  expect(await why(box, campaign('--fault log-draws', debugPeer))).toMatchObject(cause);
  box.env.RUST_LOG = undefined;
  expect(await why(box, `env RUST_LOG=debug ${build}`)).toMatchObject(cause);
});

it('varies the order of a folder, repeats it by entropy, and names the line', async ({ box }) => {
  setUpCampaign(box);
  const build = campaign('--fault folder-order', debugPeer);
  await recordPlay(box, build, 6);
  const [{ entries }] = (await box.json('show', 'latest')).listings;
  expect(entries.toSorted()).toEqual(readdirSync(box.path('content/npcs')).sort());
  expect(await replay(box, build)).toMatchObject({ verdict: 'identical' });
  const { verdict, entropy, firstDivergence } = await replay(box, build, '--runs', '20');
  expect(verdict).toBe('nondeterministic');
  expect(await replay(box, build, '--entropy', entropy)).toMatchObject({ verdict, entropy, firstDivergence });
  const result = await why(box, build);
  expect([result.cause, namedLines(result)]).toEqual(['file-order', plantedLines('folder-order')]);
  await recordPlay(box, campaign(), 6);
  expect(await replay(box, campaign(), '--runs', '8')).toMatchObject({ verdict: 'identical' });
});

it('finds that the order of a folder matters in a server that the probe does not reach', async ({ box }) => {
  for (const name of 'abcdef') box.write(`rooms/${name}`, '');
  box.write('idle.jsonl', '\n');
  const result = await box.json('why', 'idle.jsonl', '--against', toy('--lockstep --variant lists'));
  expect(result).toMatchObject({ cause: 'file-order', sites: [] });
});

it('names the line of content that matters, among edits that do not', async ({ box }) => {
  setUpCampaign(box);
  cpSync(RUST_PEER, box.path('server'));
  repositoryIn(box).commit('Content', { '.gitignore': 'server\nsaves\nrecordings\n' });
  await recordPlay(box, campaign('', './server'));
  const edited = box.read('content/world.yaml').replace('pause: 3', 'pause: 5').replace('limit: 60', 'limit: 61');
  box.write('content/world.yaml', `# The town\n${edited}`);
  box.write('content/npcs/baker.yaml', `${box.read('content/npcs/baker.yaml')}# bakes\n`);
  for (const build of [campaign('', './server'), campaign('', debugPeer)])
    expect(await why(box, build)).toMatchObject({
      cause: 'file',
      summary: expect.not.stringContaining('baker'),
      sites: [{ file: 'content/world.yaml', line: 5, source: 'patrol_pause: 5' }],
      moreRemain: false,
    });
});

it('blames neither the code nor one file where several differ whose old bytes are gone', async ({ box }) => {
  setUpCampaign(box);
  await recordPlay(box, campaign());
  box.write('content/world.yaml', box.read('content/world.yaml').replace('pause: 3', 'pause: 5'));
  expect(await why(box, campaign())).toMatchObject({ cause: 'file', sites: [] });
  box.write('content/npcs/baker.yaml', `${box.read('content/npcs/baker.yaml')}# bakes\n`);
  for (const build of [campaign(), campaign('', debugPeer)]) {
    const { cause, missing } = await why(box, build);
    expect([cause, missing.join()]).toEqual([
      'unknown',
      expect.stringMatching(/baker.yaml.*world.yaml|world.yaml.*baker.yaml/),
    ]);
  }
});
