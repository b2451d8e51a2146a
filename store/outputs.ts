// Every file that a user names as an output is checked and written here.
import { createReadStream } from 'node:fs';
import { mkdir, stat, writeFile } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { SrTapeError } from '../base/error.ts';
import { type Content, cannotWrite, replaceFile } from '../base/output.ts';
import { isFile, pathsDownTo, realPathOf } from '../base/paths.ts';
import { splitWords } from '../base/shell.ts';
import { MAGIC } from './file-format.ts';
import { isTapeFolder } from './folder.ts';

/** The options, of any command, that name something to write. Every other argument may name an input. */
const OUTPUT_OPTIONS = ['out', 'html', 'junit', 'markdown', 'coverage', 'log', 'checklistOut', 'stats'];
/** These are never paths, although a file may have the same name. */
const OTHER_OPTIONS = ['name', 'entropy', 'without'];

/** Refuses, before any work, an output that is an input, another output or a tape. `--out` may replace a tape by a tape. */
export async function checkOutputs(args: unknown[], options: object, outIsTape = false): Promise<void> {
  const given = Object.entries(options).filter(([name]) => !OTHER_OPTIONS.includes(name));
  const outputs = given.filter(([name, value]) => OUTPUT_OPTIONS.includes(name) && typeof value === 'string');
  if (outputs.length === 0) return;
  const texts = [...args, ...given.filter((option) => !outputs.includes(option)).map(([, value]) => value)]
    .flat()
    .filter((value) => typeof value === 'string');
  const uses = new Map<string, string>();
  for (const input of texts.flatMap((text) => [
    text,
    ...splitWords(text).flatMap((word) => [word, word.replace(/^[\w-]+=/, '')]),
  ])) {
    const file = await stat(input, { bigint: true }).catch(() => undefined);
    if (file?.isFile()) uses.set(`${file.dev} ${file.ino}`, `the input ${input}`);
  }
  for (const [name, path] of outputs) {
    const file = await stat(realPathOf(path), { bigint: true }).catch(() => undefined);
    const identity = file ? `${file.dev} ${file.ino}` : realPathOf(path);
    if (uses.has(identity)) throw refusal(path, `it is also ${uses.get(identity)}`);
    if (!file || file.isFile()) uses.set(identity, `the output ${path}`);
    await refuseOverTape(path, outIsTape && name === 'out');
  }
}

/** Writes a user's file and its folder. A failure or an interrupt spoils no older file. Only a tape replaces a tape. */
export async function writeFileWhole(path: string, content: Content, isTape = false): Promise<void> {
  await refuseOverTape(path, isTape);
  try {
    // A pipe or a device is written to, and not replaced.
    if ((await stat(path).catch(() => undefined))?.isFile() === false) return await writeFile(path, content);
    const real = realPathOf(path);
    await mkdir(dirname(real), { recursive: true });
    await replaceFile(real, content, isTape);
  } catch (error) {
    throw error instanceof Error && 'syscall' in error ? cannotWrite(path, error) : error;
  }
}

async function refuseOverTape(path: string, isTape: boolean): Promise<void> {
  const real = realPathOf(path);
  for (const folder of pathsDownTo(real))
    if (await isTapeFolder(folder)) throw refusal(path, `it is part of the stored tape ${basename(folder)}`);
  if (isTape || !isFile(real)) return;
  const start = await buffer(createReadStream(real, { end: MAGIC.length - 1 })).catch(() => undefined);
  // A damaged tape may have lost its first bytes, and still be worth recovering.
  if (start?.equals(MAGIC) || /\.srtape$/i.test(real)) throw refusal(path, 'it is a tape');
}

function refusal(path: string, why: string): SrTapeError {
  return new SrTapeError('bad-flag', `${path} is left as it is, since ${why}. Choose another place for the output.`);
}
