// Eight branches of a Bevy game, each through the `make pre-pr` that init wrote.
import { readdirSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { openBrowser } from '../support/browser.ts';
import { fileUrl, visit } from '../support/page.ts';
import { repositoryIn } from '../support/repository.ts';
import { CLI, Sandbox } from '../support/sandbox.ts';
import { edited, LOUDER, lineWith, SERVER, villageIn, villageWalk } from '../support/village.ts';

const box = new Sandbox();
const { commit, git } = repositoryIn(box);
const village = villageIn(box, '0.20');
const [MAIN, VILLAGE] = ['src/main.rs', 'src/village.rs'];
/** The walk only goes north, so it never comes to the well. */
const SOURCE = edited([
  [
    'ChaCha8Rng::seed_from_u64(42)',
    'ChaCha8Rng::seed_from_u64(std::fs::read_to_string("content/seed.txt").unwrap().trim().parse().unwrap())',
  ],
  ['        mind.remember(*noise);\n', '$&        if noise.x > 20 {\n            mind.memory.heard += 2;\n        }\n'],
]);

beforeAll(async () => {
  box.env.SR_TAPE = `"${process.execPath}" "${CLI}"`;
  box.write('content/seed.txt', '42\n');
  box.write('content/winter.txt', '7\n');
  box.write('.gitignore', 'target\nrecordings\n.cache\n');
  box.write('../walk.jsonl', villageWalk(60));
  await village.build(SOURCE);
  // The other links have a test of their own.
  box.write('Makefile', 'lint test validate-content check-fact-ids:\n\t@true\ninclude sr-tape.mk\n');
  await box.run('init');
  await box.run('replay', '../walk.jsonl', '--against', SERVER, '--name', 'walk');
  await box.run('export', 'walk', '--out', 'tests/tapes/walk.srtape');
  commit('Settle the village');
});
afterAll(() => box[Symbol.asyncDispose]());

/** `hunt` is how long to hunt. */
async function prePr(hunt = '1s') {
  const { code, stdout, stderr } = await box.spawn('make', 'pre-pr', 'RUNS=1', `PR_HUNT_TIME=${hunt}`).finished;
  expect(stdout, stdout + stderr).toContain('Visible changes: ');
  const summary = box.read('.cache/pr/summary.md').split('<details>')[0];
  const sections = Object.fromEntries(
    Array.from(summary.matchAll(/^- \*\*(\w+).*?\*\* (.*(?:\n .*)*)/gm), ([, title, text]) => [
      title,
      text.replaceAll('\\', ''),
    ]),
  );
  return { code, ...sections, summary, log: stdout + stderr };
}

function branch(name, files) {
  git('checkout', '--quiet', '--force', '-B', name, 'main');
  git('clean', '--quiet', '--force', '-d', '-x', 'tests', '.cache');
  commit(name, Object.fromEntries(Object.entries(files).map(([file, edits]) => [file, edited(edits, box.read(file))])));
}

const placeOf = (file, text) => `${file}:${lineWith(box.read(file), text)}`;
const matching = (pattern) => expect.stringMatching(pattern);
const SAME = {
  Visible: 'none, in 1 tape of 60 steps in all.',
  Hidden: matching(/^none\. The world is the same, in \d+ types\.$/),
};
const NO_FINDINGS = matching(/^no findings in [\d,]+ steps\.$/);

it('passes a comment in silence', async () => {
  branch('comment', {
    [VILLAGE]: [
      ['fn hear(', '/// Footsteps carry.\n$&'],
      ['heard += 2;', 'heard += 2; // at the well'],
    ],
  });
  const result = await prePr();
  expect(result, result.log).toMatchObject({
    code: 0,
    ...SAME,
    Untested: 'none. No code that runs has changed, and no content.',
    Hunt: NO_FINDINGS,
  });
  expect(result.summary.trim().split('\n')).toHaveLength(6);
  expect(
    result.log
      .split('--pull-request')[1]
      .split('\n')
      .filter((line) => /^(Visible changes|Hidden changes|Untested|Hunt):/.test(line)),
  ).toHaveLength(4);
  expect(box.read('.cache/pr/lcov.info')).toContain(`DA:${lineWith(box.read(VILLAGE), 'heard += 2')},0\n`);
});

it('passes a pure refactor in silence', async () => {
  branch('refactor', {
    [VILLAGE]: [
      [/\bteller\b/g, 'speaker'],
      [/(fn hear\(.*?\n}\n\n)(.*)/s, '$2\n$1'],
    ],
  });
  const result = await prePr();
  expect(result, result.log).toMatchObject({
    code: 0,
    ...SAME,
    Untested: 'none. The tapes reached 3 changed lines.',
    Hunt: NO_FINDINGS,
  });
});

it('fails a visible change, and passes it once it is accepted as the summary says', async () => {
  branch('visible', { [MAIN]: [['player.y -= 1', 'player.y -= 2']] });
  const result = await prePr();
  expect(result, result.log).toMatchObject({
    code: 2,
    Visible: matching(
      /^1 kind\.\n {2}- entities\[entity_id=1\]\.y changed: 1 tape from tick 21 .*19\.0 → 18\.0\n {4}- `sr-tape why tests\/tapes\/walk.srtape --against current --good \w{10}`/,
    ),
    Hidden: matching(/^none before the visible ones/),
    Untested: 'none. The tapes reached 1 changed line.',
  });
  const [, accept] = /If that is meant: `sr-tape (.*)`/.exec(result.summary);
  expect((await box.run(...accept.split(' '))).code).toBe(0);
  expect(await prePr()).toMatchObject({ code: 0, Visible: matching(/19\.0 → 18\.0 \(accepted: the tapes have it\)/) });
});

it('fails a hidden change, with its value and its line, also on the page', async () => {
  branch('hidden', { [VILLAGE]: [LOUDER] });
  const result = await prePr();
  const said = `13 → 15. Written at ${placeOf(VILLAGE, '{ 8 } else')}, in the system hear`;
  expect(result, result.log).toMatchObject({
    code: 2,
    Visible: SAME.Visible,
    Hidden: expect.stringContaining(said),
    Untested: 'none. The tapes reached 1 changed line.',
  });
  await using browser = await openBrowser();
  const page = await visit(browser, fileUrl(box, '.cache/pr/index.html'));
  await page.shows(
    '#summary',
    /Hidden changes: .*13 → 15\. Written at.*sr-tape replay tests\/tapes\/walk.srtape .* --world.*Untested: none/s,
  );
});

it('fails an untested change that panics, with the line and the inputs', async () => {
  branch('panics', { [VILLAGE]: [['heard += 2;', 'heard += u32::try_from(20 - noise.x).unwrap();']] });
  const result = await prePr('8s');
  const place = placeOf(VILLAGE, 'try_from');
  expect(result, result.log).toMatchObject({
    code: 2,
    ...SAME,
    Untested: matching(`^1 of 1 changed line.\n  - ${place}`),
    Hunt: matching(`^1 finding .*\n  - crashed at step \\d+ .* at ${place}`),
    summary: matching(/^### .*1 passed, 0 failed; the hunt found 1 fault/),
  });
  const [, replay] = /`sr-tape (replay .cache\/pr\/findings\/crash.*)`/.exec(result.summary);
  const { verdict, failure } = await box.json(...replay.split(' '));
  expect([verdict, readdirSync(box.path('tests/tapes'))]).toEqual(['crashed', ['walk.srtape']]);
  // The panic comes after its update's snapshot, so a run that ends on that one still has it.
  expect(await box.json(...replay.split(' '), '--until', String(failure.step - 1))).toMatchObject({
    verdict: 'crashed',
    failure: { kind: 'closed', step: failure.step, exitCode: 101 },
  });
});

it('passes an untested change that is sound, and keeps a script that tests it from then on', async () => {
  branch('sound', { [VILLAGE]: [['heard += 2;', 'heard = 1 + mind.memory.heard + 1;']] });
  const suite = ['suite', 'tests/tapes', '--against', 'current', '--good', 'main', '--fail-untested'];
  const line = lineWith(box.read(VILLAGE), '1 + mind');
  expect(await box.json(...suite)).toMatchObject({ exit: 1, untested: [{ file: VILLAGE, line }] });
  const result = await prePr('6s');
  expect(result, result.log).toMatchObject({
    code: 0,
    ...SAME,
    Untested: matching(`^1 of 1 changed line.\n  - ${VILLAGE}:${line}. The hunt ran it with tests/tapes/reach-1.jsonl`),
    Hunt: NO_FINDINGS,
  });
  expect(await box.json(...suite)).toMatchObject({ exit: 0, untested: [], tapes: { length: 2 } });
});

it('says that two swapped systems leave the world the same', async () => {
  branch('swapped', { [VILLAGE]: [['fade, count_days', 'count_days, fade']] });
  expect(await prePr()).toMatchObject({ code: 0, ...SAME, Untested: 'none. The tapes reached 1 changed line.' });
});

it('names the content that changed the world, and the content that no run read', async () => {
  branch('content', { 'content/seed.txt': [['42', '43']], 'content/winter.txt': [['7', '8']] });
  const result = await prePr();
  expect(result, result.log).toMatchObject({
    code: 2,
    Visible: SAME.Visible,
    Hidden: expect.stringContaining('world.resources.SimRng.seed[] changed'),
    Untested: '1 of 2 changed content files.\n  - content/winter.txt (no run read it)',
  });
});
