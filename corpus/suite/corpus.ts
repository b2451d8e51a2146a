import { readdir, stat } from 'node:fs/promises';
import { join, normalize } from 'node:path';
import { SrTapeError } from '../../base/error.ts';
import type { Store } from '../../store/store.ts';

export interface Shard {
  /** From 1. */
  index: number;
  count: number;
}

/** The `.srtape` files among and under `paths`, in an order that is the same on every machine. */
export async function findTapes(paths: string[]): Promise<string[]> {
  const files = new Set<string>();
  for (const path of paths) {
    const stats = await stat(path).catch(() => undefined);
    if (!stats) throw new SrTapeError('no-tapes', `There is no file or folder ${path}.`);
    const names = stats.isDirectory()
      ? (await readdir(path, { recursive: true })).filter((name) => /\.srtape$/i.test(name))
      : [''];
    for (const name of names) files.add(normalize(join(path, name)).replaceAll('\\', '/'));
  }
  if (files.size > 0) return [...files].sort();
  throw new SrTapeError(
    'no-tapes',
    `There is no .srtape file in ${paths.join(', ')}. "sr-tape record --out" makes one.`,
  );
}

/** One shard's files, longest first. Each file goes to the shard that has the fewest steps so far. */
export async function takeShard(files: string[], { index, count }: Shard, store: Store): Promise<string[]> {
  const sized: { file: string; steps: number }[] = [];
  for (const file of files) {
    // A damaged file still belongs to one shard, which reports it.
    await using tape = await store.open(file).catch(() => undefined);
    sized.push({ file, steps: tape?.steps ?? 0 });
  }
  const loads = Array.from({ length: Math.min(count, files.length) }, () => 0);
  const isOurs = ({ steps }: { steps: number }): boolean => {
    const lightest = loads.indexOf(Math.min(...loads));
    loads[lightest] = (loads[lightest] ?? 0) + steps + 1;
    return lightest === index - 1;
  };
  return sized
    .sort((left, right) => right.steps - left.steps)
    .filter(isOurs)
    .map(({ file }) => file);
}
