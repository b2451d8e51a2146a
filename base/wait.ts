import { setTimeout as sleep } from 'node:timers/promises';

/** The promise's value, or nothing if it takes longer than `ms`. */
export async function within<Result>(
  ms: number,
  promise: Promise<Result>,
  signal?: AbortSignal,
): Promise<Result | undefined> {
  const timer = new AbortController();
  const cancel = (): void => timer.abort();
  signal?.throwIfAborted();
  signal?.addEventListener('abort', cancel);
  try {
    return await Promise.race([promise, sleep(Math.min(ms, 2 ** 31 - 1), undefined, { signal: timer.signal })]);
  } finally {
    signal?.removeEventListener('abort', cancel);
    cancel();
  }
}
