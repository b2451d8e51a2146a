import { type Browser, launch } from 'puppeteer-core';

export const BROWSERS = ['chromium', 'firefox'] as const;

/** Debian's builds. Chromium's sandbox does not start as root or in most containers, and it loads only our own page. */
export function openBrowser(name: (typeof BROWSERS)[number] = 'chromium'): Promise<Browser> {
  const defaultViewport = { width: 1280, height: 900 };
  return name === 'firefox'
    ? launch({ browser: 'firefox', executablePath: process.env.FIREFOX ?? '/usr/bin/firefox-esr', defaultViewport })
    : launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium', args: ['--no-sandbox'], defaultViewport });
}
