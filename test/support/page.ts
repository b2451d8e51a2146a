// One of the viewer's pages, as a reader sees and works it.
import { pathToFileURL } from 'node:url';
import type { Browser, KeyInput } from 'puppeteer-core';
import { expect, onTestFinished } from 'vitest';
import type { Sandbox } from './sandbox.ts';

export const fileUrl = (box: Sandbox, name: string): string => pathToFileURL(box.path(name)).href;

export async function serve(box: Sandbox, ...args: string[]): Promise<string> {
  return (await box.start('view', ...args).waitFor(/http:\S+/))[0];
}

export async function visit(browser: Browser, url: string) {
  const tab = await browser.newPage();
  onTestFinished(() => (browser.connected ? tab.close() : undefined));
  const [errors, requests]: [unknown[], string[]] = [[], []];
  tab.on('pageerror', (error) => errors.push(error)).on('request', (request) => requests.push(request.url()));
  await tab.goto(url);
  /** The text of each match as it is laid out, or one of its attributes. */
  const all = (selector: string, attribute?: string): Promise<string[]> =>
    tab.evaluate(`Array.from(document.querySelectorAll(${JSON.stringify(selector)}), (found) =>
      ${attribute ? `found.getAttribute('${attribute}')` : 'found.innerText ?? found.textContent'})`) as Promise<
      string[]
    >;
  const eventually = <Value>(read: () => Value) => expect.poll(read, { timeout: 90_000 });
  return {
    tab,
    errors,
    requests,
    all,
    eventually,
    shows: (selector: string, pattern: RegExp | string) =>
      eventually(async () => (await all(selector)).join('\n')).toMatch(pattern),
    async click(selector: string): Promise<void> {
      await eventually(() => all(selector)).not.toEqual([]);
      await tab.click(selector);
    },
    async press(...keys: KeyInput[]): Promise<void> {
      for (const key of keys) await tab.keyboard.press(key);
    },
  };
}
