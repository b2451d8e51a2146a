import pLimit from 'p-limit';

/** Works on up to `jobs` items at a time, and gives the results in order. After a failure it starts no more, and waits for the rest. */
export async function inParallel<Item, Result>(
  items: Item[],
  jobs: number,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const limit = pLimit({ concurrency: jobs, rejectOnClear: true });
  const tasks = items.map((item) => limit(work, item));
  return Promise.all(tasks).finally(() => {
    limit.clearQueue();
    return Promise.allSettled(tasks);
  });
}
