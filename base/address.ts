import { SrTapeError } from './error.ts';

export interface Address {
  host: string;
  port: number;
}

export const LOOPBACK = '127.0.0.1';
export const GAME_PORT = 9876;

/** `host:port` or `[::1]:port`; nothing for other text. */
export function matchAddress(text: string): Address | undefined {
  const [, bracketed, named, port] = /^(?:\[([\w:.%]+)\]|([\w.-]+)):(\d{1,5})$/.exec(text) ?? [];
  const host = bracketed ?? named;
  return host && Number(port) <= 0xffff ? { host, port: Number(port) } : undefined;
}

/** `[host:]port`. A bare port is on loopback. */
export function parseAddress(text: string, flag: string): Address {
  const address = matchAddress(/^:?\d+$/.test(text) ? `${LOOPBACK}:${text.replace(':', '')}` : text);
  if (address) return address;
  throw new SrTapeError('bad-address', `${flag} takes [host:]port, such as 9876 or [::1]:9876, not "${text}".`);
}

export function formatAddress({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}
