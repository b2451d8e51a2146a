import { access, readFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename, join } from 'node:path';
import { causeOf, hasCode } from '../base/error.ts';
import { replaceFile } from '../base/output.ts';
import { isRunning } from '../base/scratch.ts';
import { type Checked, isCount, isText, objectOf, orAbsent, orNull } from './check.ts';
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
  upgradeHint,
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

/** What can be known of a stored tape without opening its database. */
export type Manifest = Checked<typeof isManifest>;

const isManifest = objectOf({
  header: isHeader,
  /** Empty until the tape is sealed. */
  summary: isSummary,
  /** Null once the tape is sealed. */
  writer: orNull(objectOf({ pid: isCount, host: isText })),
  /** Higher than that of every tape that was in the store before it. */
  order: orAbsent(isCount),
});

/** A manifest with no `order` goes by its time, which is on the same scale. */
export function orderOf(manifest: Manifest | undefined): number {
  return manifest?.order ?? (Date.parse(manifest?.header.createdAt ?? '') || 0);
}

export function thisWriter(): Manifest['writer'] {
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
  const format = isCount(content.format) ? content.format : 0;
  if (intact && format > FORMAT_VERSION) throw newerFormat(label, format);
  if (intact && isManifest(content)) return content;
  throw damage(`${MANIFEST} fails its checksum${upgradeHint(format)}`);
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
