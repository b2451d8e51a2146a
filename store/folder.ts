import { access, readFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename, join } from 'node:path';
import { causeOf, hasCode } from '../base/error.ts';
import { replaceFile } from '../base/output.ts';
import { isRunning } from '../base/scratch.ts';
import { isCount, isText, objectOf, orAbsent, orNull } from './check.ts';
import { damage, formatCheckedJson, parseCheckedJson } from './checksum.ts';
import {
  type Annotations,
  FORMAT_VERSION,
  formatOf,
  isAnnotations,
  isHeader,
  isSummary,
  isTapeId,
  NO_ANNOTATIONS,
  newerFormat,
  type TapeHeader,
  type TapeSummary,
} from './metadata.ts';

const MANIFEST = 'manifest.json';
const ANNOTATIONS = 'annotations.json';

export function databasePath(folder: string): string {
  return join(folder, 'db');
}

/** Any ten-letter folder has the form of an id, and `rm` must never take one that is not a tape. */
export async function isTapeFolder(folder: string): Promise<boolean> {
  const has = (...parts: string[]): Promise<boolean> =>
    access(join(folder, ...parts)).then(
      () => true,
      () => false,
    );
  return isTapeId(basename(folder)) && ((await has('db', 'CURRENT')) || ((await has('db')) && (await has(MANIFEST))));
}

interface Writer {
  pid: number;
  host: string;
}

/** What can be known of a stored tape without opening its database. */
export interface Manifest {
  header: TapeHeader;
  /** Empty until the tape is sealed. */
  summary: TapeSummary;
  /** Null once the tape is sealed. */
  writer: Writer | null;
  /** Higher than that of every tape that was in the store before it. */
  order?: number;
}

const isManifest = objectOf<Manifest>({
  header: isHeader,
  summary: isSummary,
  writer: orNull(objectOf<Writer>({ pid: isCount, host: isText })),
  order: orAbsent(isCount),
});

/** A manifest with no `order` goes by its time, which is on the same scale. */
export function orderOf(manifest: Manifest | undefined): number {
  return manifest?.order ?? (Date.parse(manifest?.header.createdAt ?? '') || 0);
}

export function thisWriter(): Writer {
  return { pid: process.pid, host: hostname() };
}

export function isBeingWritten({ writer }: Manifest): boolean {
  return writer !== null && writer.host === hostname() && isRunning(writer.pid);
}

export async function readManifest(folder: string, label: string): Promise<Manifest> {
  const text = await readFile(join(folder, MANIFEST), 'utf8').catch((error: unknown) => {
    throw damage(hasCode(error, 'ENOENT') ? `${MANIFEST} is missing` : `${MANIFEST} is unreadable: ${causeOf(error)}`);
  });
  const { content, intact } = parseCheckedJson(text);
  const { format } = content;
  const isNewer = isCount(format) && format > FORMAT_VERSION;
  if (isNewer && intact) throw newerFormat(label, format);
  if (intact && isManifest(content)) return content;
  const newer = isNewer ? ` (if it really is format ${format}, upgrade sr-tape)` : '';
  throw damage(`${MANIFEST} fails its checksum${newer}`);
}

export function writeManifest(folder: string, manifest: Manifest): Promise<void> {
  return replaceFile(
    join(folder, MANIFEST),
    formatCheckedJson({ format: formatOf(manifest.header), ...manifest }),
    manifest.writer === null,
  );
}

export async function readAnnotations(folder: string): Promise<Annotations> {
  const text = await readFile(join(folder, ANNOTATIONS), 'utf8').catch((error: unknown) => {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw damage(`${ANNOTATIONS} is unreadable: ${causeOf(error)}`);
  });
  if (text === undefined) return NO_ANNOTATIONS;
  const { content, intact } = parseCheckedJson(text);
  if (intact && isAnnotations(content)) return content;
  throw damage(`${ANNOTATIONS} fails its checksum`);
}

export function writeAnnotations(folder: string, annotations: Annotations): Promise<void> {
  return replaceFile(join(folder, ANNOTATIONS), formatCheckedJson(annotations), true);
}
