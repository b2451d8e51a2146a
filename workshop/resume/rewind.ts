/** Where to take a client: to the last mark, some time back, or to where it is, on a new build. */
export type Rewind = { to: 'mark' } | { to: 'earlier'; ms: number } | { to: 'rebuilt' };

const BACK_MS = 10_000;

/** Each with its key, which is the same in the recorder's terminal and in `client --live`, and its route. */
export const REWINDS: { key: string; route: string; rewind: Rewind }[] = [
  { key: 'm', route: '/back-to-mark', rewind: { to: 'mark' } },
  { key: 't', route: '/back', rewind: { to: 'earlier', ms: BACK_MS } },
  { key: 'r', route: '/rebuild', rewind: { to: 'rebuilt' } },
];

export const REWIND_KEYS_HELP = 'm to the mark, t 10 s back, r rebuild';
