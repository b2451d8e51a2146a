// All that the reader has chosen. The page is drawn from it, and the URL holds it.
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Range } from '../model.ts';

export const TABS = ['Changes', 'Snapshot', 'Bytes', 'Notes', 'Logs', 'World'] as const;
export type Tab = (typeof TABS)[number];

export interface State {
  /** `run=…`, `a=…` or `a=…&b=…`. Empty for the listing. */
  choice: string;
  step?: number;
  tab?: Tab;
  /** The path that is plotted. */
  plot?: string;
  zoom?: Range;
  theme?: 'light' | 'dark';
  filter?: string;
  isPlaying?: boolean;
}

export type Update = (change: Partial<State> | ((state: State) => Partial<State>)) => void;

export interface Stateful {
  state: State;
  update: Update;
}

/** Browsers limit how often the URL may change. */
const URL_INTERVAL_MS = 100;

function stateInUrl(): State {
  const query = new URLSearchParams(location.hash.slice(1));
  const text = (name: string): string | undefined => query.get(name) ?? undefined;
  const [, from, to] = /^(\d+),(\d+)$/.exec(text('zoom') ?? '') ?? [];
  return {
    choice: new URLSearchParams([...query].filter(([name]) => ['run', 'a', 'b'].includes(name))).toString(),
    step: /^\d+$/.test(text('step') ?? '') ? Number(text('step')) : undefined,
    tab: TABS.find((tab) => tab === text('tab')),
    plot: text('plot'),
    zoom: Number(from) < Number(to) ? [Number(from), Number(to)] : undefined,
    theme: (['light', 'dark'] as const).find((theme) => theme === text('theme')),
    filter: text('filter'),
  };
}

export function hashOf({ choice, isPlaying: _, ...rest }: State): string {
  const query = new URLSearchParams(choice);
  for (const [name, value] of Object.entries(rest))
    if (value !== undefined && value !== '') query.set(name, String(value));
  return `#${query}`;
}

export function usePageState(): Stateful {
  const [state, setState] = useState(stateInUrl);
  const url = useRef({ writtenAt: Number.NEGATIVE_INFINITY, hash: location.hash });
  useEffect(() => {
    const follow = (): void => {
      url.current.hash = location.hash;
      setState(stateInUrl());
    };
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  useLayoutEffect(() => {
    const write = (): void => {
      // A link has just been followed, and its event is on the way.
      if (location.hash !== url.current.hash) return;
      history.replaceState(null, '', hashOf(state));
      url.current = { writtenAt: performance.now(), hash: location.hash };
    };
    const waitMs = url.current.writtenAt + URL_INTERVAL_MS - performance.now();
    const timer = waitMs > 0 ? setTimeout(write, waitMs) : void write();
    return () => clearTimeout(timer);
  }, [state]);
  const update: Update = (change) =>
    setState((old) => ({ ...old, ...(typeof change === 'function' ? change(old) : change) }));
  return { state, update };
}

/** By the key's name, with letters in lower case. */
export function useKeys(actions: Record<string, (event: KeyboardEvent) => void>): void {
  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent): void => {
      const isTyping = event.target instanceof Element && event.target.matches('input:not([type=range]), select');
      const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey || isTyping) return;
      action(event);
      event.preventDefault();
    };
    addEventListener('keydown', listen);
    return () => removeEventListener('keydown', listen);
  });
}
