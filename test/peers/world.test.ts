// Each command with the world, on one repository whose branch makes villagers a little more suspicious.
import { copyFileSync, utimesSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { openBrowser } from '../support/browser.ts';
import { fileUrl, serve, visit } from '../support/page.ts';
import { RUST_PEER } from '../support/peers.ts';
import { repositoryIn } from '../support/repository.ts';
import { Sandbox } from '../support/sandbox.ts';
import { edited, LOUDER, lineWith, SERVER, villageIn, villageWalk } from '../support/village.ts';

const SUSPICION = 'world.entities[id=101].Suspicion';
const SECRET = 'correct-horse-battery';
const box = new Sandbox();
const { commit, git } = repositoryIn(box);
const village = villageIn(box, '0.18');
/** It keeps a secret, and with `--gossipy` lets a HashSet's order decide whom a villager trusts. */
const SOUND = edited([
  ['    days: u32,\n', '$&    #[allow(dead_code)]\n    login: (String, Vec<u8>),\n'],
  [
    'Ledger::default();',
    'Ledger { login: std::env::var("DB_PASSWORD").map(|text| (text.clone(), text.into())).unwrap_or_default(), ..Ledger::default() };',
  ],
  [
    '    let _weather',
    '    if clock.tick == 30 && number("--gossipy").is_some() {\n        mind.memory.heard = (0..1000).collect::<HashSet<u32>>().into_iter().next().unwrap_or(0);\n    }\n$&',
  ],
]);
const FAULTY = edited([LOUDER], SOUND);
const LOUDER_CHANGE = {
  path: SUSPICION,
  kind: 'changed',
  expected: 13,
  actual: 15,
  writtenAt: expect.objectContaining({ file: 'src/village.rs', line: lineWith(FAULTY, '{ 8 } else') }),
};
const BOTH = ['--against', SERVER, '--good', 'main'];
const commits = {};

beforeAll(async () => {
  box.env.DB_PASSWORD = SECRET;
  box.write('walk.jsonl', villageWalk(60));
  await village.build(SOUND);
  commits.good = commit('Settle the village');
  await box.run('replay', 'walk.jsonl', '--against', SERVER, '--name', 'walk');
  await box.run('export', 'walk', '--out', 'tapes/walk.srtape');
  commit('Keep a walk');
  git('checkout', '--quiet', '-b', 'louder');
  await village.build(FAULTY);
  commits.bad = commit('Make footsteps louder');
});
afterAll(() => box[Symbol.asyncDispose]());

it('says what a pass compared, and finds with --world what snapshots hide', async () => {
  expect((await box.run('replay', 'walk', '--against', SERVER)).stdout).toMatch(
    /^identical.*\n.*compared snapshots alone/,
  );
  expect((await box.run('replay', 'walk', '--against', SERVER, '--world')).stdout).toMatch(
    /^identical.*\n.*compared snapshots, and the world between this build's runs\n(.*\n)* {2}Not read: TcpStream in Link/,
  );
  const { code, stdout } = await box.run('replay', 'walk', ...BOTH, '--world');
  expect([code, ...stdout.split('\n').toSpliced(1, 1).slice(0, 4)]).toEqual([
    1,
    'diverged: the world first differs at tick 41 (step 41), and no snapshot shows it',
    `  ${SUSPICION}  changed  13 → 15`,
    `    written at src/village.rs:${lineWith(FAULTY, '{ 8 } else')}, in the system hear`,
    '      | suspicion.0 += if noise.y < 18 { 8 } else { 3 };',
  ]);
});

it('takes rules for paths of the world', async () => {
  const withRule = (...rule) => box.json('replay', 'walk', ...BOTH, '--world', ...rule);
  const ignoring = await withRule('--ignore', 'world.entities[*].Suspicion');
  expect([ignoring.verdict, ignoring.hidden[0].count]).toEqual(['identical', 19]);
  expect((await withRule('--tolerance', 'world.entities.Suspicion=2')).worldDivergence.step).toBe(51);
});

it('finds a build that disagrees with itself where no snapshot shows it, and why does not say that all is well', async () => {
  const flags = ['walk.jsonl', '--against', SERVER, '--server-args', '--gossipy 1'];
  const flake = {
    step: 30,
    changes: [{ path: 'world.entities[id=101].Mind.memory.heard', writtenAt: { line: lineWith(FAULTY, '(0..1000)') } }],
  };
  expect(await box.json('replay', ...flags, '--world', '--runs', '4')).toMatchObject({
    exit: 1,
    verdict: 'nondeterministic',
    worldDivergence: flake,
  });
  expect(await box.json('why', ...flags)).toMatchObject({
    exit: 2,
    cause: 'unknown',
    step: 30,
    worldDivergence: flake,
  });
});

it('names the commit, the hunk and the fewest inputs', async () => {
  const worldDivergence = { step: 41, changes: [LOUDER_CHANGE] };
  expect(await box.json('bisect', 'walk', '--good', commits.good, '--bad', 'louder', '--world')).toMatchObject({
    commit: commits.bad,
    worldDivergence,
  });
  expect(await box.json('why', 'walk', ...BOTH)).toMatchObject({
    cause: 'code-change',
    commit: commits.bad,
    sites: [{ line: lineWith(FAULTY, '{ 8 } else') }],
    worldDivergence,
  });
  const shrunk = await box.json('shrink', 'walk', ...BOTH, '--world', '--out', 'small.jsonl');
  expect(shrunk).toMatchObject({
    fault: 'world.entities[].Suspicion is the first to differ',
    after: { inputs: 3 },
    verified: true,
  });
});

it('checks invariants that read the world, in a replay and in a hunt', async () => {
  const calm = 'world.entities.all(e, !has(e.Suspicion) || e.Suspicion < 15)';
  const [steady, misspelt] = [
    'world.resources.Ledger.days >= worldBefore.resources.Ledger.days',
    'world.entities.all(e, !has(e.Suspicon))',
  ];
  const config = [
    '--config',
    box.write('../invariants.yaml', JSON.stringify({ invariants: { calm, steady, misspelt } })),
  ];
  const checked = await box.json('replay', 'walk', '--against', SERVER, '--invariants', '--world', ...config);
  expect(checked).toMatchObject({
    exit: 1,
    brokenInvariants: [{ invariant: 'calm', step: 41 }],
    unappliedInvariants: [expect.stringContaining('names Suspicon')],
  });
  const unchecked = await box.json('replay', 'walk', '--against', SERVER, '--invariants', ...config);
  expect(unchecked.unappliedInvariants[0]).toMatch(/calm was not checked, since it needs --world/);
  const { findings } = await box.json(
    'hunt',
    'walk',
    ...BOTH,
    '--world',
    '--steps',
    '140',
    '--seed',
    '1',
    '--jobs',
    '1',
    '--out',
    '../findings',
    ...config,
  );
  expect(findings.map(({ description }) => description)).toEqual([expect.stringMatching(/^calm/)]);
});

it('shows the world, a part of it, and who changed a value', async () => {
  const against = ['show', 'walk', '--against', SERVER];
  const { world } = await box.json(...against, '--world', '--step', '41');
  expect([world.resources.Clock, world.entities[1].Mind.mood, world.entities.at(-1)]).toEqual([
    { tick: 41 },
    { Wary: { of: 'entities[id=1]', since: 31 } },
    { label: 'Rumour#9', Rumour: { from: 'entities[id=101]', born: 40 } },
  ]);
  expect((await box.run(...against, '--world', '--step', '41', SUSPICION)).stdout).toBe(
    `The world after tick 41 (step 41)\n${SUSPICION}  15\n`,
  );
  const { history } = await box.json(...against, '--history', SUSPICION, '--step', '11');
  const lineOf = (text) => lineWith(FAULTY, text);
  expect(history.map(({ step, value, writtenAt }) => [step, value, writtenAt?.line])).toEqual([
    [0, 0, lineOf('world.spawn((StableId(id)')],
    ...[1, 11].flatMap((step, turn) => [
      [step, 2 * turn + 3, lineOf('{ 8 } else')],
      [step, 2 * turn + 2, lineOf('suspicion.0 -= 1')],
    ]),
  ]);
  expect((await box.run(...against, '--history', 'entities[id=101].Suspicon')).stderr).toMatch(
    /has no .*Suspicon up to step 59.*"?Suspicion/,
  );
});

it('has a World tab, served and offline', async () => {
  const { run } = await box.json('replay', 'walk', ...BOTH, '--world', '--html', '../world.html');
  const [browser, listing] = [await openBrowser(), await serve(box)];
  for (const url of [`${listing}#run=${run}`, fileUrl(box, '../world.html')]) {
    const page = await visit(browser, url);
    await page.shows('#moment', /^Step 41 .*≠ 1 change/);
    await page.shows(`tr[data-path="${SUSPICION}"]`, /Suspicion ≠\s+13\s+15/);
    await page.shows('#writers mark', '{ 8 } else');
    await page.shows('#history', /\+2/);
    expect([await page.all('.entity.differs', 'data-id'), page.errors]).toEqual([['101', '101'], []]);
    await page.press('ArrowLeft');
    await page.shows('#moment', /^Step 40 .*agrees/);
  }
  await browser.close();
});

it('lets a suite accept a hidden change by its kind, and then holds the build to it', async () => {
  const suite = (...flags) => box.json('suite', 'tapes', ...flags);
  expect(await suite(...BOTH, '--world')).toMatchObject({
    exit: 1,
    changes: [{ kind: 'changed', field: 'world.entities[].Suspicion', firstStep: 41 }],
  });
  const refused = await suite(...BOTH, '--world', '--update', '--accept', 'world.resources');
  expect(refused.tapes[0].refusal).toMatch(/--accept does not name this: world.entities\[\].Suspicion changed/);
  expect(
    (await suite(...BOTH, '--world', '--update', '--accept', 'world.entities[*].Suspicion')).tapes[0].updated,
  ).toBe(true);
  commit('Accept louder footsteps');
  expect((await box.run('dump', 'tapes/walk.srtape')).stdout).toContain(`step 41: ${SUSPICION} = 15\n`);
  expect(await suite(...BOTH, '--world')).toMatchObject({
    exit: 0,
    tapes: [{ result: { world: { comparedWith: 'tape' } } }],
  });
  expect((await suite('--against', 'main', '--world')).tapes[0].result.worldDivergence.changes).toMatchObject([
    { expected: 15, actual: 13, writtenAt: null },
  ]);
  const { stdout } = await box.run('show', 'tapes/walk.srtape', '--world');
  expect([stdout.includes(SECRET), stdout.includes(box.dir), stdout.includes('"login":["***",[42,42,42]]')]).toEqual([
    false,
    false,
    true,
  ]);
  await box.run('export', 'tapes/walk.srtape', '--without', 'world', '--out', '../bare.srtape');
  expect((await box.run('show', '../bare.srtape', '--world')).stderr).toMatch(/holds no world/);
});

it('says what is missing, and exits with 2', async () => {
  const problemOf = async (build, ...flags) => {
    const { exit, error } = await box.json('replay', 'walk', '--against', build, '--world', ...flags);
    expect([exit, error?.code]).toEqual([2, 'no-world']);
    return error.message;
  };
  expect(await problemOf('gauntlet')).toMatch(/does not use Bevy/);
  expect(await problemOf(SERVER, '--pace', 'realtime')).toMatch(/takes stepping/);
  copyFileSync(RUST_PEER, box.path('../other'));
  expect(await problemOf('../other')).toMatch(/not what cargo last built/);
  utimesSync(box.path('src/village.rs'), new Date(), new Date());
  expect(await problemOf(SERVER)).toMatch(/src\/village.rs has changed since it was built/);
});
