// The page's data: from the server, or from the file itself.
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../base/error.ts';

const packed = document.getElementById('data')?.textContent;
const EMBEDDED = packed ? new Map(packed.split('\n').map((line) => line.split(' ') as [string, string])) : undefined;

export const IS_OFFLINE = EMBEDDED !== undefined;

export const NO_ROOM = 'This file had no room for that. "sr-tape view" shows it.';

const RETRY_MS = 1000;

class Unreachable extends Error {}

/** False for what an offline file lacks. */
export function has(route: string): boolean {
  return EMBEDDED?.has(route) ?? true;
}

export async function get<Result>(route: string, choice = ''): Promise<Result> {
  if (EMBEDDED) {
    const text = EMBEDDED.get(route);
    if (text === undefined) throw new Error(NO_ROOM);
    const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
  }
  const response = await fetch(`/api/${route}${route.includes('?') ? '&' : '?'}${choice}`).catch(() => {
    const again = `"sr-tape view --listen ${location.port}"`;
    throw new Unreachable(`The viewer's server has stopped. This page goes on when ${again} starts it again.`);
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export interface Answer<Value> {
  /** Until the newest comes, the one before it. So a value must say itself what it is about. */
  value?: Value;
  problem?: string;
}

interface Timing<Value> {
  /** Waits this long for the key to stop changing. */
  delayMs?: number;
  /** How soon to ask again, if at all. */
  repeatMs?(value: Value): number | undefined;
}

/** Loads when `key` changes. One request at a time, always for the newest key, so that scrubbing builds no queue. */
export function useAnswer<Value>(
  key: string | undefined,
  load: () => Promise<Value>,
  timing: Timing<Value> = {},
): Answer<Value> {
  const [answer, setAnswer] = useState<Answer<Value>>({});
  const [isBusy, timer] = [useRef(false), useRef<number>(undefined)];
  const latest = useRef({ key, load, timing });
  latest.current = { key, load, timing };
  const ask = async (): Promise<void> => {
    const asked = latest.current;
    if (isBusy.current || asked.key === undefined) return;
    isBusy.current = true;
    let againMs: number | undefined;
    try {
      const value = await asked.load();
      setAnswer({ value });
      againMs = asked.timing.repeatMs?.(value);
    } catch (error) {
      setAnswer({ problem: messageOf(error) });
      againMs = error instanceof Unreachable ? RETRY_MS : undefined;
    }
    isBusy.current = false;
    askIn(latest.current.key === asked.key ? againMs : (latest.current.timing.delayMs ?? 0));
  };
  const askIn = (ms: number | undefined): void => {
    clearTimeout(timer.current);
    if (ms === 0) void ask();
    else if (ms !== undefined) timer.current = setTimeout(ask, ms);
  };
  useLayoutEffect(() => askIn(timing.delayMs ?? 0), [key]);
  useEffect(
    () => () => {
      latest.current = { ...latest.current, key: undefined };
    },
    [],
  );
  return answer;
}
