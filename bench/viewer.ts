import { openBrowser } from '../test/support/browser.ts';
import { seeded } from '../test/support/player.ts';
import type { Sandbox } from '../test/support/sandbox.ts';
import { median } from '../workshop/perf/run.ts';
import { HOUR_STEPS } from './hour.ts';
import { type Scoreboard, timed } from './measure.ts';

const JUMPS = 40;

/** In the page: the time from moving the slider until that step is drawn. */
const jumpTo = (step: number): string => `new Promise((resolve) => {
  const [slider, moment, startedAt] = [document.querySelector('input'), document.querySelector('#moment'), performance.now()];
  new MutationObserver(() => requestAnimationFrame(() => resolve(performance.now() - startedAt))).observe(moment, { characterData: true, childList: true, subtree: true });
  slider.value = ${step};
  slider.dispatchEvent(new Event('input'));
})`;

export async function measureViewer(box: Sandbox, board: Scoreboard): Promise<void> {
  for (const other of ['late', 'always']) await measurePair(box, board, other);
}

/** Two hour-long tapes side by side, while the timeline is still being filled in. */
async function measurePair(box: Sandbox, board: Scoreboard, other: string): Promise<void> {
  const viewer = box.start('view', 'hour', other);
  const [[url], browser] = await Promise.all([viewer.waitFor(/http:\S+/), openBrowser()]);
  try {
    const page = await browser.newPage();
    const opening = await timed(() => page.goto(`${url}&step=0`).then(() => page.waitForSelector('.map')));
    board.add(`Viewer usable, beside ${other}`, `${opening.toFixed(0)} ms`, '', opening < 1000);
    const random = seeded(1);
    const times: number[] = [];
    for (let jump = 0; jump < JUMPS; jump++)
      times.push(Number(await page.evaluate(jumpTo(Math.floor(random() * HOUR_STEPS)))));
    const slowest = Math.max(...times);
    board.add(
      `Viewer jump to any step, beside ${other}`,
      `median ${median(times).toFixed(0)} ms, slowest ${slowest.toFixed(0)} ms`,
      '',
      slowest < 100,
    );
  } finally {
    await Promise.all([browser.close(), viewer.stop()]);
  }
}
