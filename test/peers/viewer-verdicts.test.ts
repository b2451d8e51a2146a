// The terminal, the served page and the offline file tell one story.
import { statSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { BROWSERS, openBrowser } from '../support/browser.ts';
import { it } from '../support/fixtures.ts';
import { fileUrl, serve, visit } from '../support/page.ts';
import { RUST_PEER } from '../support/peers.ts';
import { Sandbox } from '../support/sandbox.ts';

const timed = (ms) => `${RUST_PEER} --town --movement timer --timer-ms ${ms}`;
/** By name: the verdict, the tape, the build and more flags. The first is what the others replay. */
const RUNS = {
  idle: ['recorded', 'idle.jsonl', 'gauntlet'],
  same: ['identical', 'idle', 'gauntlet'],
  patrol: ['diverged', 'idle', 'gauntlet:patrol-rest'],
  ignoring: ['diverged', 'idle', 'gauntlet:patrol-rest', '--ignore', 'nearby_interactions'],
  beside: ['diverged', 'idle', 'gauntlet', '--good', 'gauntlet:float-drift'],
  tiles: ['nondeterministic', 'idle.jsonl', 'gauntlet:tile-order', '--runs', '2'],
  seed: ['inconclusive', 'idle', 'gauntlet', '--server-args', '--port 0'],
  crash: ['crashed', 'crash.jsonl', 'gauntlet:teleport-crash'],
  stall: ['stalled', 'idle', 'gauntlet:no-snapshot', '--stall-timeout', '1s'],
  hidden: ['diverged', 'idle.jsonl', timed(500), '--good', timed(400)],
};
const box = new Sandbox();
const results = {};
let listing = '';
const urlOf = (name, kind) =>
  kind === 'served' ? `${listing}#run=${results[name].run}` : fileUrl(box, `${name}.html`);

beforeAll(async () => {
  box.write('idle.jsonl', '\n'.repeat(40));
  box.write('crash.jsonl', '{"tick":0,"action":"ToggleStanceUp"}\n{"tick":1,"action":"TeleportToHub"}\n');
  for (const [name, [, tape, build, ...flags]] of Object.entries(RUNS)) {
    const outputs = ['--name', name, '--html', `${name}.html`];
    results[name] = await box.json('replay', tape, '--against', build, ...flags, ...outputs);
  }
  listing = await serve(box);
});
afterAll(() => box[Symbol.asyncDispose]());

describe.for(BROWSERS)('in %s', (browserName) => {
  let browser = null;
  beforeAll(async () => {
    browser = await openBrowser(browserName);
  });
  afterAll(() => browser.close());

  describe.for(['served', 'offline'])('%s', (kind) => {
    it.for(Object.keys(RUNS))('gives the verdict, step and changes of --json for "%s"', async (name) => {
      const { verdict, firstDivergence, failure } = results[name];
      const page = await visit(browser, urlOf(name, kind));
      expect(verdict).toBe(RUNS[name][0]);
      await page.shows('#verdict h2', new RegExp(`^${verdict}\\b`));
      await page.shows('#moment', new RegExp(`^Step ${failure?.step ?? firstDivergence?.step ?? '\\d+'} `));
      if (firstDivergence) {
        const { changes, omittedChanges } = firstDivergence;
        await page.shows('#moment', `≠ ${changes.length + omittedChanges} change`);
        expect(await page.all('.change', 'data-path')).toEqual(expect.arrayContaining(changes.map(({ path }) => path)));
      }
      expect([page.errors, await page.all('.problem, .notice')]).toEqual([[], []]);
      if (kind === 'served') return;
      expect(page.requests.filter((url) => !/^(file|data|blob):/.test(url))).toEqual([]);
      expect(statSync(box.path(`${name}.html`)).size).toBeLessThan(2_000_000);
    });

    it('opens a crash at the fatal input, with the last output', async () => {
      const page = await visit(browser, urlOf('crash', kind));
      await page.shows('#inputs', /^▶ step 2 .*TeleportToHub/);
      await page.shows('#details .here', /the sprint has no path/);
      await page.shows('#next', /sr-tape why crash.jsonl --against gauntlet:teleport-crash/);
    });

    it('leads from the visible divergence to the hidden one, in both logs', async () => {
      const page = await visit(browser, urlOf('hidden', kind));
      await page.shows('.lane title', /step 8: Hidden divergence\nstep \d+: First visible divergence/);
      await page.click('#next button');
      await page.shows('#moment', /^Step 8 /);
      await page.shows('#details .here td:nth-child(2) mark', /changes post/);
    });

    it('keeps the history on the step that is shown, and says by how much a value differs', async () => {
      const page = await visit(browser, urlOf('patrol', kind));
      await page.shows('#history', /Expected: 32.3 .*Actual: 32.5\n[\s\S]*Difference: \+0.200. .* on step 30/);
      await page.press('ArrowLeft');
      await page.shows('#history', /Expected: 32.5 .*Actual: 32.5\n[\s\S]*Difference: 0\./);
      const drift = await visit(browser, urlOf('beside', kind));
      await drift.shows('#history', /Difference: -0.00000191. .* on step 6/);
      await drift.press('3');
      await drift.shows('#details .differs', /ca 41 ef 33 34\s+float32 29.900002\s+\d+\s+ca 41 ef 33 33/);
      expect(await drift.all('#details mark')).toEqual(['34', '33']);
      await drift.press('2');
      await drift.shows('#details .differs[data-path$=".x"]', /x ≠\s+29.900002\s+29.9$/);
    });

    it('marks on both maps what has changed its place in a list', async () => {
      const page = await visit(browser, urlOf('tiles', kind));
      await page.shows('#verdict', /Hint: visible_tiles holds the same items in a new order/);
      await page.shows('.legend', /whose order differs/);
      for (const side of [1, 2])
        expect((await page.all(`#maps figure:nth-child(${side}) .place`)).length).toBeGreaterThan(100);
    });
  });

  it('lists each run with its verdict under its tape, filters them, and pairs any two', async () => {
    const page = await visit(browser, listing);
    const row = (name) => `tr[data-id="${results[name].run}"]`;
    for (const [name, [verdict]] of Object.entries(RUNS)) await page.shows(`${row(name)} .badge`, verdict);
    await page.shows('#tapes', /idle.jsonl[\s\S]*↳\sidle [\s\S]*↳\spatrol /);
    await page.tab.type('[type=search]', 'patrol-rest');
    await page.eventually(() => page.all('#tapes a')).toEqual(['idle', 'ignoring', 'patrol']);
    for (const target of [`${row('ignoring')} input`, `${row('patrol')} input`, '#pair']) await page.click(target);
    await page.shows('#summary', /^the 41 steps compared agree/);
    await page.click('.notice a');
    await page.shows('#verdict', /^diverged: .*step 30/);
  });
});

it('has on its page every line that the terminal had', async () => {
  const flags = ['--against', 'gauntlet:float-drift', '--ignore', 'game_time', '--html', 'lines.html'];
  const { stdout } = await box.run('replay', (await box.json('show', 'idle')).id, ...flags);
  await using browser = await openBrowser();
  const page = await visit(browser, fileUrl(box, 'lines.html'));
  await page.shows('#verdict', 'game_time');
  const [story] = await page.all('#story');
  const lines = stdout.split('\n').map((line) => line.replace(/^Next:/, '').trim());
  expect(lines.filter((line) => !story.includes(line))).toEqual([]);
});
