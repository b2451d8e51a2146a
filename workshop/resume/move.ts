/** Where to take a client: to the last mark, some time back, or to where it is, on a new build. */
export type Move = { to: 'mark' } | { to: 'earlier'; ms: number } | { to: 'rebuilt' };

const BACK_MS = 10_000;

/** Each with its key, which is the same in the recorder's terminal and in `client --live`, and its route. */
export const MOVES: { key: string; route: string; move: Move }[] = [
  { key: 'm', route: '/back-to-mark', move: { to: 'mark' } },
  { key: 't', route: '/back', move: { to: 'earlier', ms: BACK_MS } },
  { key: 'r', route: '/rebuild', move: { to: 'rebuilt' } },
];

export const MOVE_KEYS_HELP = 'm to the mark, t 10 s back, r rebuild';
