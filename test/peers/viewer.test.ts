import { statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { openBrowser } from '../support/browser.ts';
import { it } from '../support/fixtures.ts';
import { batch } from '../support/player.ts';
import { Sandbox } from '../support/sandbox.ts';
import { writeTape } from '../support/tapes.ts';

const shared = new Sandbox();
const browser = await openBrowser();
const urls = {};

async function serve(box, ...args) {
  return (await box.start('view', ...args).waitFor(/http:\S+/))[0];
}

beforeAll(async () => {
  shared.write('tour.jsonl', (await shared.run('gauntlet', '--tour', '290')).stdout);
  await shared.run('replay', 'tour.jsonl', '--against', 'gauntlet', '--name', 'tour');
  const { run } = await shared.json(
    'replay',
    'tour',
    '--against',
    'gauntlet:moves-while-paused',
    '--html',
    'bug.html',
    '--name',
    'leaky',
  );
  Object.assign(urls, { served: await serve(shared, run), offline: pathToFileURL(shared.path('bug.html')).href });
});
afterAll(() => Promise.all([browser.close(), shared[Symbol.asyncDispose]()]));

async function open(url) {
  const page = await browser.newPage();
  const [errors, requests] = [[], []];
  page.on('pageerror', (error) => errors.push(error)).on('request', (request) => requests.push(request.url()));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  await page.goto(url);
  const shows = (selector, pattern) =>
    expect.poll(() => page.locator(selector).first().innerText(), { timeout: 60_000 }).toMatch(pattern);
  return { page, shows, errors, requests };
}

describe.for(['served', 'offline'])('the viewer, %s', (kind) => {
  it('opens at the first divergence, with both maps, the changes, the inputs and a plot', async () => {
    const { page, shows, errors, requests } = await open(urls[kind]);
    await shows('#moment', /^Step 209 · tick 207 · ≠ 125 changes/);
    expect(await page.locator('.map .entity.differs[data-id="1"] title').allTextContents()).toEqual([
      'Player 1 at (40.50, 28.50), Visible',
      'Player 1 at (40.50, 29.50), Visible',
    ]);
    const signs = [expect.stringMatching(/^≠+$/), '≠1', '≠141'];
    expect(await page.locator('.map > .sign').allTextContents()).toEqual([...signs, ...signs]);
    await shows('[data-path="entities[entity_id=1].y"]', /^≠ changed y 28.5 → 29.5/);
    await shows('#inputs', /▶ step 209 .*MoveSouth/);
    await page.locator('[data-path="entities[entity_id=1].y"] button').click();
    await shows('#history', /entities\[entity_id=1\].y[\s\S]*Expected: 28.5.*Actual: 29.5/);
    expect([errors, page.url()]).toEqual([[], expect.stringContaining('step=209')]);
    if (kind === 'offline')
      expect([requests, statSync(shared.path('bug.html')).size < 2_000_000]).toEqual([[urls.offline], true]);
  });

  it('works from the keyboard, and from the step in the URL', async () => {
    const { page, shows } = await open(`${urls[kind]}${kind === 'served' ? '&' : '#'}step=200`);
    await shows('#moment', /^Step 200 .* = agrees/);
    await shows('#summary', /first divergence at step 209/);
    for (const [key, selector, pattern] of [
      ['n', '#moment', /^Step 209 /],
      ['ArrowLeft', '#details', /runs agree on this step/],
      ['3', '#details .overlap', /cd 01 \w\w\s+uint16\s+\d+ ◆ overlap int16\/uint16/],
      ['2', '#details', /player_facing "Southeast"/],
      [' ', '#moment', /^Step (2[2-9]\d) /],
    ]) {
      await page.keyboard.press(key);
      await shows(selector, pattern);
    }
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.keyboard.press('t');
    expect(await background()).not.toBe(light);
  });
});

it('opens the file for a crash at the fatal input, with the last output of the server', async () => {
  await shared.run('replay', 'tour', '--against', 'gauntlet:teleport-crash', '--html', 'crash.html');
  const { shows } = await open(pathToFileURL(shared.path('crash.html')).href);
  await shows('#verdict', /^crashed: The server exited with code 101[\s\S]*the sprint has no path/);
  await shows('#inputs', /▶ step 284 .*TeleportToHub/);
});

it('lists each tape with its runs, and opens one', async () => {
  const { page, shows } = await open(urls.served.split('#')[0]);
  await shows('#tapes', /tour[\s\S]*↳ leaky/);
  await page.getByText('↳ leaky').click();
  await shows('#moment', /^Step 209 /);
});

it('shows markup from the wire as text, and a tree without a map for an unknown game', async ({ box }) => {
  const markup = '</script><img src=x onerror="document.title=1"><b id="made">';
  const plan = (text) => ({
    name: markup,
    inputs: [[1, batch(0, markup)]],
    notes: [[1, { type: 'mark', text: markup }]],
    snapshots: [{ [markup]: 0 }, { [markup]: 1, current_monologue: { text } }],
  });
  const ids = [await writeTape(box.dir, plan('plain')), await writeTape(box.dir, plan(markup))];
  await box.run('diff', ...ids, '--html', 'report.html');
  for (const url of [await serve(box, ...ids), pathToFileURL(box.path('report.html')).href]) {
    const { page, shows, errors } = await open(url);
    await shows('#details', /changed text "plain" → "<\/script><img/);
    for (const key of ['2', '3', '4']) {
      await page.keyboard.press(key);
      await shows('#details', /<\/script><img/);
    }
    expect([await page.locator('img, #made, .map').count(), await page.title(), errors]).toEqual([0, 'sr-tape', []]);
  }
});
