import { existsSync } from 'node:fs';
import { appendFile, readFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { quote } from 'shlex';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { git } from '../../builds/git.ts';

const ATTRIBUTES = '.gitattributes';
const TEXTCONV = 'diff.srtape.textconv';

/** What git says of a tape in `folder`. Nothing outside a repository. */
export async function tapeAttribute(folder: string, name: string): Promise<string | undefined> {
  const fields = await git('.', 'check-attr', '-z', name, '--', `${folder}/any.srtape`).catch(() => undefined);
  return fields?.split('\0')[2];
}

/** Has `git diff` show tapes as text. Gives the files that it added to. */
export async function setUpTapeDiff(tapes: string): Promise<string[]> {
  const driver = await tapeAttribute(tapes, 'diff');
  if (driver === undefined) return [];
  const isSet = await git('.', 'config', '--get', TEXTCONV).catch(() => '');
  // Git gives up the whole diff if this fails, as it would on one damaged tape.
  if (!isSet) await git('.', 'config', TEXTCONV, `f() { ${ownCommand()} dump "$1" 2>&1 || git hash-object "$1"; }; f`);
  if (driver === 'srtape') return [];
  const old = await readFile(ATTRIBUTES, 'latin1').catch(() => '');
  await appendFile(ATTRIBUTES, `${/[^\n]$/.test(old) ? '\n' : ''}*.srtape -text -merge diff=srtape\n`);
  return [ATTRIBUTES];
}

function ownCommand(): string {
  // npm and npx add their folders for one command alone.
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => !folder.includes('node_modules'));
  if (folders.some((folder) => existsSync(join(folder, 'sr-tape')))) return 'sr-tape';
  return [process.execPath, join(PACKAGE_ROOT, 'dist', 'cli', 'main.js')].map((word) => quote(word)).join(' ');
}
