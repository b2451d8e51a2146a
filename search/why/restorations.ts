// The ways to give a run back what its reference had: a file, some lines of one, or a variable.
import { readFile } from 'node:fs/promises';
import { dirname, relative } from 'node:path';
import { diffArrays } from 'diff';
import { realPathOf } from '../../base/paths.ts';
import { masked } from '../../base/secrets.ts';
import { printable } from '../../base/wording.ts';
import type { RunPlan } from '../../replayer/run-log.ts';
import { checkoutOf, pathOf } from '../../runtime/files/roots.ts';
import { git, gitBytes } from '../../runtime/git.ts';
import { isHarmless } from '../../runtime/variables.ts';
import { sha256OfBytes, startStateOf } from '../../store/start-state.ts';
import type { Tape } from '../../store/tape.ts';
import { type StartDifference, UNKNOWN_VALUE } from '../../verdict/start.ts';
import type { Site } from './result.ts';

export interface Restoration {
  difference: StartDifference;
  /** For a file: what it held, or null if it was absent. */
  bytes?: Buffer | null;
  /** For a text: its lines now, of which `count` from `at` on were `before`. */
  hunk?: { lines: string[]; at: number; count: number; before: string[] };
}

const COMMITS_SEARCHED = 50;
/** Past this many, a file is restored whole. */
const CHANGED_LINES_MAX = 500;

/** None where what the reference had is unknown. */
export async function restorationsOf(difference: StartDifference, reference: Tape): Promise<Restoration[]> {
  const { kind, name, expected, path } = difference;
  if (kind === 'variable')
    return expected !== UNKNOWN_VALUE && isHarmless(name, expected ?? '') ? [{ difference }] : [];
  if (path === undefined) return [];
  const bytes = expected === null ? null : await earlierBytes(difference, path, reference);
  if (bytes === undefined) return [];
  const now = bytes && (await readFile(path).catch(() => null));
  if (!bytes || !now || bytes.includes(0) || now.includes(0)) return [{ difference, bytes }];
  const [old, lines] = [linesOf(bytes), linesOf(now)];
  const changes = diffArrays(old, lines, { maxEditLength: CHANGED_LINES_MAX });
  if (!changes) return [{ difference, bytes }];
  const hunks: NonNullable<Restoration['hunk']>[] = [];
  let at = 0;
  for (const { added, removed, value } of changes) {
    const last = hunks.at(-1);
    const hunk = last && last.at + last.count === at ? last : { lines, at, count: 0, before: [] };
    if (hunk !== last && (added || removed)) hunks.push(hunk);
    if (removed) hunk.before = value;
    if (added) hunk.count = value.length;
    at += removed ? 0 : value.length;
  }
  // Lines that were changed one for one can be told apart.
  const split = hunks.flatMap((hunk) =>
    hunk.count === hunk.before.length
      ? hunk.before.map((line, index) => ({ lines, at: hunk.at + index, count: 1, before: [line] }))
      : [hunk],
  );
  return split.map((hunk) => ({ difference, hunk }));
}

/** As Latin-1, which keeps every byte. */
const linesOf = (bytes: Buffer): string[] => bytes.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];

/** From where the reference read them, or from the history. Only bytes with the right hash count. */
async function earlierBytes(
  { name, expected }: StartDifference,
  path: string,
  reference: Tape,
): Promise<Buffer | undefined> {
  const { start, files } = await startStateOf(reference);
  const [real, { gitCommit }] = [realPathOf(path), reference.header.server];
  const top = checkoutOf(real) ?? dirname(real);
  const inCommit = (commit: string) => () => bytesIn(commit, real, top);
  const recorded = gitCommit && /^[0-9a-f]+$/.test(gitCommit) ? [gitCommit] : [];
  if (expected === `as in ${gitCommit}`) return inCommit(recorded[0] ?? '')().catch(() => undefined);
  const own = pathOf(files.has(name) ? name : `./${name}`, start?.roots ?? {});
  const history = await commitsTouching(real, top, '--all', `-${COMMITS_SEARCHED}`);
  const sources = [() => readFile(own ?? real), ...[...recorded, ...history].map(inCommit)];
  for (const source of sources) {
    const bytes = await source().catch(() => undefined);
    if (bytes && sha256OfBytes(bytes) === expected) return bytes;
  }
  return undefined;
}

/** The last commit that touched a file, if it alone took the file from the reference's bytes to these. */
export async function commitThatChanged({ expected, actual, path }: StartDifference): Promise<string | undefined> {
  const real = path && realPathOf(path);
  const top = real && checkoutOf(real);
  if (!real || !top) return undefined;
  const [commit] = await commitsTouching(real, top, '-1');
  const hashIn = (revision: string): Promise<string | null> =>
    bytesIn(revision, real, top).then(sha256OfBytes, () => null);
  return commit && (await hashIn(commit)) === actual && (await hashIn(`${commit}^`)) === expected ? commit : undefined;
}

function bytesIn(commit: string, path: string, top: string): Promise<Buffer> {
  return gitBytes(top, 'cat-file', '--filters', `${commit}:${relative(top, path)}`);
}

async function commitsTouching(path: string, top: string, ...flags: string[]): Promise<string[]> {
  const words = ['--literal-pathspecs', 'log', '--no-show-signature', '--format=%H', ...flags, '--', path];
  return (await git(top, ...words).catch(() => '')).split('\n').filter(Boolean);
}

export function planWith(restorations: Restoration[]): Pick<RunPlan, 'env' | 'replaced'> {
  const [env, replaced, texts] = [
    {} as NodeJS.ProcessEnv,
    new Map<string, Buffer | null>(),
    new Map<string, string[]>(),
  ];
  // From the last, so that no hunk moves the lines of another.
  for (const { difference, bytes = null, hunk } of restorations.toReversed()) {
    const { name, expected, path } = difference;
    if (path === undefined) env[name] = expected ?? undefined;
    else if (hunk) texts.set(path, (texts.get(path) ?? hunk.lines).toSpliced(hunk.at, hunk.count, ...hunk.before));
    else replaced.set(path, bytes);
  }
  for (const [path, lines] of texts) replaced.set(path, Buffer.from(lines.join(''), 'latin1'));
  return { env, replaced };
}

/** Only lines that are there now, and differ, are a site. */
export function sitesOf({ difference: { path }, hunk }: Restoration): Site[] {
  if (!hunk || hunk.count === 0 || path === undefined) return [];
  const real = realPathOf(path);
  const text = Buffer.from(hunk.lines[hunk.at] ?? '', 'latin1').toString();
  const last = hunk.count > 1 ? { lastLine: hunk.at + hunk.count } : {};
  const file = relative(checkoutOf(real) ?? realPathOf('.'), real);
  return [{ file, line: hunk.at + 1, ...last, function: null, source: printable(masked(text.trim())) }];
}
