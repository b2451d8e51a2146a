import { type Browser, chromium } from 'playwright-core';

/** Debian's Chromium. Its sandbox does not start as root or in most containers, and it loads only our own page. */
export function openBrowser(): Promise<Browser> {
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium', chromiumSandbox: false });
}
