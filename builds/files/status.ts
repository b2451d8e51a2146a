// What is at a path of the user's now.
import { type BigIntStats, lstatSync, readdirSync, readlinkSync, statSync } from 'node:fs';
import { hasCode } from '../../base/error.ts';
import type { FileUse } from '../supervisor/journal.ts';

export type Status = Pick<FileUse, 'kind' | 'size' | 'modifiedUs' | 'extraNs' | 'target'>;

export const ABSENT: Status = { kind: 'absent', size: 0, modifiedUs: 0, extraNs: 0 };

export function entriesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** Through links. Nothing for a path that cannot be reached. */
export const statusOf = (path: string): Status | undefined => look(path, () => statSync(path, { bigint: true }));

/** The same, but of a link itself. */
export const entryAt = (path: string): Status | undefined => look(path, () => lstatSync(path, { bigint: true }));

function look(path: string, stat: () => BigIntStats): Status | undefined {
  try {
    const status = stat();
    const { size, mtimeNs } = status;
    const state = { size: Number(size), modifiedUs: Number(mtimeNs / 1000n), extraNs: Number(mtimeNs % 1000n) };
    if (status.isSymbolicLink()) return { ...state, kind: 'link', target: readlinkSync(path) };
    if (status.isFile()) return { ...state, kind: 'file' };
    return status.isDirectory() ? { ...state, kind: 'folder' } : undefined;
  } catch (error) {
    return hasCode(error, 'ENOENT') ? ABSENT : undefined;
  }
}

export function isUnchanged(path: string, { size, modifiedUs }: Pick<Status, 'size' | 'modifiedUs'>): boolean {
  const now = statusOf(path);
  return now?.size === size && now.modifiedUs === modifiedUs;
}

/** Only a link with such a target is on a tape. Any other stands for what it leads to. */
export const staysInFolder = (target: string | undefined): boolean => /^(?!.*\.\.)[^/\0][^\0]*$/s.test(target ?? '');
