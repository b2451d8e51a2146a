import { readdirSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { BROWSERS, openBrowser } from '../support/browser.ts';
import { hex, it } from '../support/fixtures.ts';
import { fileUrl, serve, visit } from '../support/page.ts';
import { batch, play } from '../support/player.ts';
import { Sandbox } from '../support/sandbox.ts';
import { writeTape } from '../support/tapes.ts';

const MARKUP = '</script><img src=x onerror="document.title=1"><b id="made">';
const LONG_STEPS = 12_000;
const shared = new Sandbox();
const urls = {};

/** Two tapes that differ only on steps 5, 6, 7001 and 7002. */
function longTape(isOdd) {
  const snapshotAt = (_, tick) => {
    const differs = isOdd && [5, 6, 7001, 7002].includes(tick);
    return {
      tick,
      id: 2n ** 63n + BigInt(differs),
      list: Array(40).fill(+differs),
      text: `${'a'.repeat(80)}${+differs}`,
    };
  };
  const notes = isOdd ? [] : [[11_000, { type: 'mark', text: 'a stuck door' }]];
  const inputs = [[3, hex(isOdd ? '91 c1' : '91 92 01')]];
  return writeTape(shared.dir, { snapshots: Array.from({ length: LONG_STEPS }, snapshotAt), notes, inputs });
}

function markupTape(text) {
  const [notes, logs] = [[[1, { type: 'mark', text: MARKUP }]], [[1, MARKUP]]];
  const snapshots = [{ [MARKUP]: 0 }, { [MARKUP]: 1, current_monologue: { text } }];
  return writeTape(shared.dir, { name: MARKUP, inputs: [[1, batch(0, MARKUP)]], notes, logs, snapshots });
}

beforeAll(async () => {
  const listing = await serve(shared);
  const marked = [await markupTape('plain'), await markupTape(MARKUP)];
  await shared.run('diff', ...marked, '--html', 'markup.html');
  shared.write('tapes/idle.jsonl', '\n'.repeat(35));
  shared.write('tapes/short.jsonl', '\n'.repeat(5));
  await Promise.all([
    shared.run('suite', 'tapes', '--against', 'gauntlet:patrol-rest', '--good', 'gauntlet', '--html', 'suite'),
    shared.run('hunt', '--against', 'gauntlet:teleport-crash', '--first', '--seed', '1', '--html', 'hunt.html'),
  ]);
  Object.assign(urls, {
    listing,
    long: `${listing}#a=${await longTape(false)}&b=${await longTape(true)}`,
    markup: `${listing}#a=${marked[0]}&b=${marked[1]}`,
  });
});
afterAll(() => shared[Symbol.asyncDispose]());

describe.for([BROWSERS[0], BROWSERS[1]])('in %s', (browserName) => {
  let browser = null;
  beforeAll(async () => {
    browser = await openBrowser(browserName);
  });
  afterAll(() => browser.close());

  it('fills in the notes of both sides of a long tape while they are open', async () => {
    const page = await visit(browser, `${urls.long}&tab=Notes`);
    await page.shows('#details', /step 11000 mark: a stuck door\nstep 3 Expected, error: .*\nstep 3 Actual, error: /);
  });

  it('goes to the first step of a thin bar that is clicked, and zooms', async () => {
    const page = await visit(browser, urls.long);
    await page.shows('#summary', /^first divergence at step 5$/);
    const { x, y, width, height } = await (await page.tab.$('[aria-label=Differs]')).boundingBox();
    await page.tab.mouse.click(x + (width * 7001) / LONG_STEPS + 1, y + height / 2);
    await page.shows('#moment', /^Step 7001 /);
    await page.press('+', '+');
    await page.shows('#window', 'Steps 6626–7376');
  });

  it('shows a small difference in a u64, a list and a long string', async () => {
    const page = await visit(browser, urls.long);
    await page.shows('#history', /^id\n[\s\S]*9223372036854775808 .*9223372036854775809\n[\s\S]*Difference: \+1\./);
    await page.press('2');
    await page.click('#details tr[data-path=list] .field');
    await page.shows('#history', /Expected: 40 items .*\n[\s\S]*Difference: 40 changes/);
    await page.press('3');
    await page.shows('#details tr.differs:last-child', /\(74\)… (61 )+30\s.*\(74\)… (61 )+31\s/);
  });

  it('does not call a tolerated difference the first one', async ({ box }) => {
    const tapeOf = (values) => writeTape(box.dir, { snapshots: values.map((x) => ({ x })) });
    const tapes = [await tapeOf([0.5, 0.5, 0.5]), await tapeOf([0.5, 0.501, 0.75])];
    const page = await visit(browser, await serve(box, ...tapes, '--tolerance', '0.01'));
    await page.shows('#history', /first differs on step 2/);
  });

  it('works by keyboard alone, and keeps the step, tab and theme through a reload', async () => {
    const page = await visit(browser, urls.long);
    const focused = () => page.tab.evaluate('document.activeElement.innerText');
    const background = () => page.tab.evaluate('getComputedStyle(document.body).backgroundColor');
    await page.shows('#summary', /^first divergence at step 5$/);
    const light = await background();
    await page.press('N', 'T');
    await page.shows('#moment', /^Step 7001 /);
    for (let presses = 0; presses < 20 && (await focused()) !== 'Bytes'; presses++) await page.press('Tab');
    await page.press('Enter');
    await page.shows('#details', /The bytes differ/);
    expect(await focused()).toBe('Bytes');
    await page.eventually(() => page.tab.evaluate('location.hash')).toMatch(/step=7001&tab=Bytes&theme=dark/);
    await page.tab.reload();
    await page.shows('#moment, #details', /^Step 7001 [\s\S]*The bytes differ/);
    expect(await background()).not.toBe(light);

    await page.click('[title="Right arrow"]');
    await page.press(' ');
    await page.shows('[title=Space]', 'Pause');
    await page.shows('#moment', /^Step (70[2-9]\d|7[1-9]\d\d) /);
    await page.press(' ', 'Home');
    await page.shows('[title=Space], #moment', /^Play\nStep 0 /);
  });

  it('groups the changes of a suite, and leads to a failed tape', async () => {
    const page = await visit(browser, fileUrl(shared, 'suite/index.html'));
    await page.shows('#verdict', /1 passed, 1 failed/);
    await page.shows('#changes', 'entities[entity_id=100].x changed: 1 tape from tick 30');
    await Promise.all([page.tab.waitForNavigation(), page.click('#tapes a')]);
    await page.shows('#moment', /^Step 30 /);
    expect(await page.all('.entity.differs', 'data-id')).toEqual(['100', '101', '100', '101']);
  });

  it("draws a hunt's way, with its finding", async () => {
    const page = await visit(browser, fileUrl(shared, 'hunt.html'));
    await page.shows('#findings', /crashed at step 2[\s\S]*sr-tape replay findings.crash-1.jsonl/);
    expect([await page.all('.pin'), await page.all('.heat-1', 'd')]).toEqual([['1'], [expect.stringMatching(/^M\d/)]]);
  });

  it('fits every page into 700 px', async () => {
    const files = ['suite/index.html', 'suite/idle.html', 'hunt.html'].map((name) => fileUrl(shared, name));
    for (const url of [urls.listing, `${urls.long}&tab=Bytes`, ...files]) {
      const page = await visit(browser, url);
      await page.tab.setViewport({ width: 700, height: 800 });
      await page.shows('#tapes, #findings, .bytes, .change', /\w/);
      expect(await page.tab.evaluate('document.documentElement.scrollWidth'), url).toBeLessThanOrEqual(700);
    }
  });

  it('shows markup from the wire and the log as text, and no map for an unknown game', async () => {
    for (const url of [urls.markup, fileUrl(shared, 'markup.html')]) {
      const page = await visit(browser, url);
      await page.shows('#details', /changed text "plain" → "<\/script><img/);
      for (const [key, selector] of [
        ['2', 'table.even'],
        ['3', '.bytes'],
        ['4', '#details div.tree'],
        ['5', '.logs'],
      ]) {
        await page.press(key);
        await page.shows(selector, '</script><img');
        expect([await page.all('img, #made, .map'), await page.tab.title(), page.errors]).toEqual([[], 'sr-tape', []]);
      }
    }
  });

  it('names a wrong id and a stopped server, and goes on when that is back', async ({ box }) => {
    const id = await writeTape(box.dir, { snapshots: [{ tick: 0 }, { tick: 1 }] });
    const viewer = box.start('view', id);
    const [url, port] = await viewer.waitFor(/http:\S+:(\d+)\S+/);
    const page = await visit(browser, url);
    await page.shows('#moment', /^Step 0 /);
    await viewer.stop();
    await page.press('ArrowRight');
    await page.shows('.problem', `server has stopped. This page goes on when "sr-tape view --listen ${port}"`);
    await serve(box, '--listen', port);
    await page.shows('#moment', /^Step 1 /);
    await page.tab.evaluate('location.hash = "run=nothing"');
    await page.shows('main', /^There is no tape nothing in the store.$/);
  });
});

describe('a tape that is not ordinary', () => {
  let browser = null;
  beforeAll(async () => {
    browser = await openBrowser();
  });
  afterAll(() => browser.close());

  it('says that it is still being recorded, then that it is incomplete, then that it is damaged', async ({ box }) => {
    const recorder = box.start('record', '--listen', '0', '--server', 'gauntlet', '--name', 'live');
    const playing = play(await recorder.port(), { steps: 100_000 }).catch(() => undefined);
    await expect.poll(async () => (await box.json('show', 'live')).steps, { timeout: 90_000 }).toBeGreaterThan(0);
    const page = await visit(browser, await serve(box, 'live'));
    await page.shows('.notice', /^live is still being recorded/);
    await Promise.all([recorder.stop('SIGKILL'), playing]);
    await page.tab.reload();
    await page.shows('.notice', /^live is incomplete/);

    const [id] = readdirSync(box.path('recordings')).filter((name) => !name.startsWith('.'));
    box.write(`recordings/${id}/manifest.json`, 'ruined');
    await page.tab.reload();
    await page.shows('.problem', /damaged/);
    await page.click('h1 a');
    await page.shows('#tapes', /damaged: /);
  });

  it('draws the map from the fields that the profile names', async ({ box }) => {
    box.write('sr-tape.yaml', 'profile:\n  map: { entities: folk, id: name }\n');
    const id = await writeTape(box.dir, { snapshots: [{ tick: 0, folk: [{ name: 'Ada', x: 1, y: 2 }] }] });
    const page = await visit(browser, await serve(box, id));
    await page.shows('.entity title', /Ada.* at \(1.00, 2.00\)/);
  });
});
