import { execFileSync } from 'node:child_process';
import { copyFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect } from 'vitest';
import { replay, why } from '../../api/index.ts';
import { openBrowser } from '../support/browser.ts';
import { it } from '../support/fixtures.ts';
import { fileUrl, visit } from '../support/page.ts';
import { RUST_CRATE, RUST_PEER, RUST_TARGET } from '../support/peers.ts';
import { buildDebugPeer, cargoBuild, flagsFor, namedLines, plantedLines, walkOf } from '../support/planted.ts';
import { atRandomMoments, play, seeded } from '../support/player.ts';
import { warmCargo } from '../support/warm-cargo.ts';

let peer = '';
beforeAll(async () => {
  peer = await buildDebugPeer();
});

const withFault = (fault, binary = peer) => `${binary} --update-us 0 ${flagsFor(fault)}`;
function ask(box, build, steps, ...flags) {
  box.write('walk.jsonl', walkOf(steps));
  return box.json('why', 'walk.jsonl', '--against', build, '--no-world', ...flags);
}

it.for([
  ['pointer-seed', 'address'],
  ['library-panic', 'crash'],
  ['urandom', 'randomness'],
  ['query-order', 'hash-order'],
  ['tied-vote', 'hash-order'],
  ['wall-seed', 'clock'],
  ['timer', 'clock'],
])('names the line of %s, with no rebuild', async ([fault, cause], { box }) => {
  const result = await ask(box, withFault(fault), 90);
  expect(result).toMatchObject({ exit: 1, cause, otherCauses: [], moreRemain: false });
  expect(namedLines(result)).toEqual(plantedLines(fault));
  expect(readdirSync(join(box.root, 'cache', 'sr-tape'))).not.toContain('traced');
});

it('makes the same experiments twice, given one --entropy', async ({ box }) => {
  const experiments = async () => (await ask(box, withFault('tied-vote'), 90, '--entropy', 'a')).experiments;
  const first = await experiments();
  expect(first).toContainEqual(expect.objectContaining({ what: 'half of the suspects at a time' }));
  expect(await experiments()).toEqual(first);
});

it('reports a cause at tick 60 that first shows at tick 300, on one screen and on a page', async ({ box }) => {
  box.write('walk.jsonl', walkOf(320));
  const { stdout } = await box.run('why', 'walk.jsonl', '--against', withFault('suspicion'), '--html', 'why.html');
  expect(stdout).toMatch(/^hash-order.*\n.*town\/maps.rs:\d+, in \S+overhear\n +\| let heard: HashSet/);
  expect(stdout).toMatch(/tick 60 .*\n.*suspicion=\d+\n.*suspicion=\d+\nFirst visible at tick 300/);
  expect(stdout).toMatch(/\nMend: .*BTreeMap.*\nNext: sr-tape debug .* --step 60( .*)?\n$/);
  expect(stdout.split('\n').length).toBeLessThanOrEqual(24);

  await using browser = await openBrowser();
  const page = await visit(browser, fileUrl(box, 'why.html'));
  await page.shows('#cause', /^hash-order/);
  await page.shows('#source mark', /^▶ +\d+ +let heard: HashSet<.*\n$/);
  await page.shows('#next', /sr-tape debug .* --step 60/);
});

it("names both of two causes, and a helper's guilty caller", async ({ box }) => {
  const result = await ask(box, withFault('helper-map,os-roll'), 90);
  expect([result, ...result.otherCauses].map((finding) => [finding.cause, namedLines(finding)])).toEqual([
    ['randomness', plantedLines('os-roll')],
    ['hash-order', plantedLines('helper-map')],
  ]);
  expect(result.otherCauses[0].sites[0].calledFrom.function).toMatch(/pick_a_carrier$/);
});

it.for(['runner', 'runner --fixed-io'])(
  'blames no read that paces a %s loop, on a recording',
  async (loop, { box }) => {
    const build = `${peer} --town --loop ${loop}`;
    const { id } = await box.record(['--server', build], (port) =>
      play(port, { steps: 40, onStep: atRandomMoments(seeded(2), 50) }),
    );
    expect(await why(id, { against: build, store: box.path('recordings') })).toMatchObject({
      cause: 'none',
      verdict: 'identical',
    });
    expect(namedLines(await ask(box, `${build} --movement delta`, 40))).toEqual(plantedLines('delta'));
  },
);

it('does not blame the clock for a change of code, and gives the hidden divergence in replay', async ({ box }) => {
  const timed = (ms) => `${RUST_PEER} --town --movement timer --timer-ms ${ms}`;
  box.write('walk.jsonl', walkOf(60));
  const args = ['walk.jsonl', '--against', timed(500), '--good', timed(400)];
  const hiddenDivergence = { step: 8, tick: 8, expected: expect.stringContaining('changes post'), actual: null };
  expect(await box.json('replay', ...args)).toMatchObject({ verdict: 'diverged', hiddenDivergence });
  expect(await box.json('why', ...args)).toMatchObject({ cause: 'code-change', otherCauses: [], hiddenDivergence });
});

it('keeps an identical verdict, and reports no hidden divergence, for a log that is only noisy', async ({ box }) => {
  box.write('walk.jsonl', walkOf(40));
  const build = `${RUST_PEER} --town`;
  const { run } = await box.json('replay', 'walk.jsonl', '--against', build, '--name', 'tape');
  const result = await box.json('replay', run, '--against', build);
  expect(result).toMatchObject({ verdict: 'identical', hiddenDivergence: null });
  expect(result.runs).toBeGreaterThan(1);
});

it('gives the cause in a stripped binary with no source, and says what would give the line', async ({ box }) => {
  copyFileSync(RUST_PEER, box.path('server'));
  execFileSync('strip', [box.path('server')]);
  for (const [fault, cause] of [
    ['float-sum', 'hash-order'],
    ['os-roll', 'randomness'],
    ['wall-seed', 'clock'],
  ]) {
    expect(await ask(box, withFault(fault, './server'), 60)).toMatchObject({
      exit: 1,
      cause,
      sites: [],
      otherCauses: [],
      missing: [expect.stringContaining("the game's checkout")],
    });
  }
});

it("finds a race, and a map, in a release build through traced builds that leave the user's alone", async ({ box }) => {
  const release = await cargoBuild(RUST_CRATE, RUST_TARGET, '--release', '--features=multi_threaded');
  warmCargo(box, RUST_TARGET);
  const changedAt = () => [release, join(RUST_CRATE, 'Cargo.lock')].map((file) => statSync(file).ctimeMs);
  const before = changedAt();
  for (const [fault, cause] of [
    ['unordered-systems', 'race'],
    ['float-sum', 'hash-order'],
  ]) {
    const result = await ask(box, withFault(fault, `${release} --threads 4`), 50);
    expect([result.cause, namedLines(result)]).toEqual([cause, plantedLines(fault)]);
  }
  expect(changedAt()).toEqual(before);
});

it('leaves what is known after Ctrl-C', async ({ box }) => {
  box.write('walk.jsonl', walkOf(100));
  const running = box.start(
    'why',
    'walk.jsonl',
    '--against',
    `${peer} ${flagsFor('parsed-map')}`,
    '--runs',
    '100000',
    '--json',
  );
  await running.waitFor(/all other maps/);
  const { code, stdout } = await running.stop();
  const result = JSON.parse(stdout);
  expect([code, result.cause, namedLines(result), result.isInterrupted]).toEqual([
    130,
    'hash-order',
    plantedLines('parsed-map'),
    true,
  ]);
});

it('finds a hash order that only the recording had', async ({ box }) => {
  box.write('idle.jsonl', '\n'.repeat(16));
  const [build, store] = [withFault('rare-map'), box.path('recordings')];
  const usual = await replay(box.path('idle.jsonl'), { against: withFault('none'), store, name: 'usual' });
  let rare = usual;
  for (let entropy = 0; rare.verdict !== 'diverged'; entropy++)
    rare = await replay(usual.run, { against: build, store, entropy: String(entropy) });
  const result = await box.json('why', rare.run, '--against', build);
  expect([result.cause, namedLines(result)]).toEqual(['hash-order', plantedLines('rare-map')]);
});
