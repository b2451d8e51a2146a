// What went into a run, beside what went into its reference.

import { basename, join } from 'node:path';
import { realPathOf } from '../base/paths.ts';
import { isScript } from '../builds/binary.ts';
import type { Build } from '../builds/build.ts';
import { NEVER_READ } from '../builds/files/capture.ts';
import { checkoutOf, pathOf, placesOf, type Roots, rootsAt } from '../builds/files/roots.ts';
import { hasProgramName } from '../builds/files/saves.ts';
import { git } from '../builds/git.ts';
import { isRecordedBuild, startsAlike } from '../builds/origin.ts';
import type { Trial } from '../replayer/run.ts';
import { unknownOrigin } from '../store/metadata.ts';
import type { StartNote, VariableNote } from '../store/note.ts';
import { plainName, type StartState, startStateOf, type TapeFile } from '../store/start-state.ts';
import type { Tape } from '../store/tape.ts';

export interface StartDifference {
  /** A `save` is one that the tape lacks. */
  kind: 'file' | 'save' | 'variable' | 'cores' | 'compiler';
  name: string;
  /** A file's hash, or what is known of a value. Null for a file that is absent, and a variable that is not set. */
  expected: string | null;
  actual: string | null;
  /** Of a file, for this run. */
  path?: string;
  /** For a tape that has no hashes: the commit that holds what the reference read. */
  commit?: string;
}

export interface StartComparison {
  /** The reference's own binary, with its arguments. */
  isSameBinary: boolean;
  /** And as far as is known with its content, so the code cannot be why they differ. */
  isControl: boolean;
  knowsFiles: boolean;
  differences: StartDifference[];
}

export const UNKNOWN_VALUE = 'another value';

export async function compareStarts(reference: Tape, run: Trial, build: Build): Promise<StartComparison> {
  const [before, now] = [await startStateOf(reference), await startStateOf(run.tape)];
  const knowsFiles = !!before.start?.seesFiles && !!now.start?.seesFiles;
  const changed = fileDifferences(before, now);
  // A library or a module that the server loads is code, and not content.
  const files = changed.filter(({ name }) => !hasProgramName(name));
  const isSameBinary =
    files.length === changed.length &&
    (isSameStart(before.start, now.start, knowsFiles) ??
      isRecordedBuild({ ...build, origin: run.tape.header.server }, reference.header.server));
  if (isSameBinary && !knowsFiles) files.push(...(await changesSince(reference.header.server.gitCommit, now)));
  files.push(...unknownSaves(before, now, !!reference.header.leftOut?.includes('saves')));
  const differences = [...files, ...variableDifferences(before, now), ...systemDifferences(before.start, now.start)];
  // What the recorded server itself rewrote is its state, although it cannot be a save.
  const isContent = ({ kind, name }: StartDifference): boolean =>
    kind === 'file' && !(before.files.get(name) ?? before.files.get(`./${name}`))?.isRewritten;
  return { isSameBinary, isControl: isSameBinary && !files.some(isContent), knowsFiles, differences };
}

/** Nothing unless both saw which file listened. A script is the same elsewhere only if what it loads can be compared. */
function isSameStart(
  before: StartNote | undefined,
  now: StartNote | undefined,
  knowsFiles: boolean,
): boolean | undefined {
  const [left, right] = [before?.binary, now?.binary];
  if (!left || !right) return undefined;
  const startOf = (args: string[] | null) => ({ ...unknownOrigin(''), args });
  const isSameFile = left.sha256 === right.sha256 && (knowsFiles || left.path === right.path || !isScript(right.path));
  return isSameFile && startsAlike(startOf(left.args), startOf(right.args));
}

/** Pairs what both used, by where the run looked for it. A run that stops early has used less. */
function pairs<Item extends { name: string }>(
  before: Map<string, Item>,
  now: Map<string, Item>,
  [recorded = {}, roots = {}]: Roots[],
): { expected: Item; actual: Item; path: string }[] {
  const byPath = new Map([...now.values()].map((item) => [pathOf(item.name, roots), item]));
  return [...before.values()].flatMap((expected) => {
    const path = placesOf(expected.name, recorded, roots).find((place) => byPath.has(place));
    return path === undefined ? [] : [{ expected, actual: byPath.get(path) as Item, path }];
  });
}

const stateOf = ({ kind, sha256 }: TapeFile): string | null => (kind === 'absent' ? null : (sha256 ?? 'present'));

/** A folder of content that the server lists is on a tape only as its listing. */
function withFolders({ files, listings }: StartState): Map<string, TapeFile> {
  const folder = { role: 'content', kind: 'folder', size: 0, modifiedUs: 0, sha256: null, withheld: null } as const;
  const listed = [...listings.values()].filter(({ holdsSaves }) => !holdsSaves);
  return new Map([...listed.map(({ name }): [string, TapeFile] => [name, { ...folder, name }]), ...files]);
}

function fileDifferences(before: StartState, now: StartState): StartDifference[] {
  const roots = [rootsAt(before.start), rootsAt(now.start)];
  const paired = pairs(withFolders(before), withFolders(now), roots);
  const files = paired.flatMap(({ expected, actual, path }): StartDifference[] => {
    const isMissing = expected.withheld !== null || actual.withheld === NEVER_READ;
    const isKnown = expected.sha256 !== null && actual.sha256 !== null;
    const differs = isKnown ? expected.sha256 !== actual.sha256 : isMissing || expected.kind !== actual.kind;
    const sides = { expected: stateOf(expected), actual: stateOf(actual) };
    // A folder that is there or not is no content.
    if (!differs || (expected.role === 'save' && [expected.kind, actual.kind].includes('folder'))) return [];
    const isSave = isMissing || (expected.role === 'save' && actual.role === 'save');
    return [{ kind: isSave ? 'save' : 'file', name: plainName(expected.name), ...sides, path }];
  });
  const entries = pairs(before.listings, now.listings, roots).flatMap(({ expected, actual, path }) => {
    const [left, right] = [new Set(expected.entries), new Set(actual.entries)];
    const isOwn = (name: string): boolean => before.files.get(name)?.kind === 'absent' && !now.files.has(name);
    return [...new Set([...left, ...right])]
      .filter(
        (entry) => !expected.holdsSaves && left.has(entry) !== right.has(entry) && !isOwn(`${expected.name}/${entry}`),
      )
      .map((entry): StartDifference => {
        const hash = before.files.get(`${expected.name}/${entry}`)?.sha256 ?? 'present';
        const sides = left.has(entry) ? { expected: hash, actual: null } : { expected: null, actual: 'present' };
        return { kind: 'file', name: plainName(`${expected.name}/${entry}`), ...sides, path: join(path, entry) };
      });
  });
  return [...new Map([...entries, ...files].map((difference) => [difference.name, difference])).values()];
}

/** Saves that the run looked for and the reference has not got, where it has one of that name elsewhere or has left some out. */
function unknownSaves(before: StartState, now: StartState, hasLeftOut: boolean): StartDifference[] {
  const paired = pairs(before.files, now.files, [rootsAt(before.start), rootsAt(now.start)]);
  const unpaired = (files: Map<string, TapeFile>, side: 'expected' | 'actual'): TapeFile[] => {
    const known = new Set(paired.map((pair) => pair[side]));
    return [...files.values()].filter((file) => file.role === 'save' && file.kind !== 'folder' && !known.has(file));
  };
  const elsewhere = new Map(unpaired(before.files, 'expected').map((file) => [basename(file.name), stateOf(file)]));
  return unpaired(now.files, 'actual').flatMap((file): StartDifference[] => {
    const [other, actual] = [elsewhere.get(basename(file.name)), stateOf(file)];
    const isUnknown = other === undefined ? hasLeftOut && file.sha256 !== null : other !== actual;
    return isUnknown ? [{ kind: 'save', name: plainName(file.name), expected: UNKNOWN_VALUE, actual }] : [];
  });
}

/** For a tape that does not say what was read: the tracked files that git shows as changed, of those that the run may have read. */
async function changesSince(commit: string | null, { start, files }: StartState): Promise<StartDifference[]> {
  const top = start && checkoutOf(start.roots['.'] ?? '');
  if (!top || !commit || !/^[0-9a-f]+$/.test(commit)) return [];
  const read = new Set([...files.keys()].map((name) => realPathOf(pathOf(name, start.roots) ?? '')));
  const changed = await git(top, 'diff', '--name-only', '-z', commit, '--').catch(() => '');
  return changed
    .split('\0')
    .filter((name) => name !== '' && (start.seesFiles ? read.has(join(top, name)) : !/\.(rs|srtape)$/.test(name)))
    .map((name) => ({
      kind: 'file',
      name,
      expected: `as in ${commit}`,
      actual: 'present',
      path: join(top, name),
      commit,
    }));
}

function variableDifferences(before: StartState, now: StartState): StartDifference[] {
  const textOf = ({ value, digest }: VariableNote): string | null => (digest === null ? value : UNKNOWN_VALUE);
  return [...before.variables.values()].flatMap((expected) => {
    const actual = now.variables.get(expected.name);
    if (!actual || (actual.value === expected.value && actual.digest === expected.digest)) return [];
    return [{ kind: 'variable', name: expected.name, expected: textOf(expected), actual: textOf(actual) }];
  });
}

function systemDifferences(before: StartNote | undefined, now: StartNote | undefined): StartDifference[] {
  return (['cores', 'compiler'] as const).flatMap((kind) => {
    const [expected, actual] = [before?.[kind], now?.[kind]];
    return expected && actual && expected !== actual
      ? [{ kind, name: kind, expected: String(expected), actual: String(actual) }]
      : [];
  });
}
