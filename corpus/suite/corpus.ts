import { existsSync } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { join, normalize } from 'node:path';
import { SrTapeError } from '../../base/error.ts';
import { SILENT } from '../../base/reporter.ts';
import { openSource } from '../../replayer/source.ts';
import type { Workspace } from '../../store/store.ts';

export interface Shard {
  /** From 1. */
  index: number;
  count: number;
}

export interface SkippedFile {
  file: string;
  reason: string;
}

export interface Corpus {
  /** In an order that is the same on every machine. */
  files: string[];
  /** The checklist of each file that has one. */
  checklists: Map<string, string>;
  skipped: SkippedFile[];
}

const TAPE_ENDING = /\.(srtape|(jsonl|ndjson)(\.txt)?)$/i;
const CHECKLIST_ENDINGS = ['.checklist.yaml', '.checklist.yml', '.yaml', '.yml'];

/** The tapes and JSONL files among and under `paths`. A file that is named is taken, whatever its ending. */
export async function findCorpus(paths: string[]): Promise<Corpus> {
  const [files, others, visited] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const visit = async (path: string, isNamed: boolean): Promise<void> => {
    const stats = await stat(path).catch(() => undefined);
    if (!stats && isNamed) throw new SrTapeError('no-tapes', `There is no file or folder ${path}.`);
    if (!stats?.isDirectory()) {
      const isTape = TAPE_ENDING.test(path) || (isNamed && !/\.ya?ml$/i.test(path));
      (isTape ? files : others).add(normalize(path).replaceAll('\\', '/'));
      return;
    }
    // Links can lead in a circle.
    const real = await realpath(path);
    if (visited.has(real)) return;
    visited.add(real);
    for (const name of (await readdir(path)).sort()) await visit(join(path, name), false);
  };
  for (const path of paths) await visit(path, true);
  if (files.size === 0)
    throw new SrTapeError(
      'no-tapes',
      `There is no .srtape or .jsonl file in ${paths.join(', ')}. "sr-tape record --out" makes one.`,
    );
  const checklists = new Map<string, string>();
  for (const file of files) {
    const name = CHECKLIST_ENDINGS.map((ending) => file.replace(TAPE_ENDING, '') + ending).find(existsSync);
    if (name === undefined) continue;
    checklists.set(file, name);
    others.delete(name);
  }
  const reasonOf = (file: string): string => (/\.ya?ml$/i.test(file) ? "no tape's checklist" : 'not a tape');
  return {
    files: [...files].sort(),
    checklists,
    skipped: [...others].sort().map((file) => ({ file, reason: reasonOf(file) })),
  };
}

/** One shard's files, longest first. Each file goes to the shard that has the fewest steps so far. */
export async function takeShard(files: string[], { index, count }: Shard, workspace: Workspace): Promise<string[]> {
  const sized: { file: string; steps: number }[] = [];
  for (const file of files) {
    // A damaged file still belongs to one shard, which reports it.
    await using source = await openSource({ ...workspace, reporter: SILENT }, file).catch(() => undefined);
    sized.push({ file, steps: source?.script.steps ?? 0 });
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
