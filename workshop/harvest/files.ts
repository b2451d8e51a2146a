import { join } from 'node:path';
import { stateOf } from '../../base/output.ts';
import { writeFileWhole } from '../../store/outputs.ts';
import { formatJson } from '../../wire/json-write.ts';

/** What a folder of fixtures should hold, by path within it. */
export type Files = Map<string, Buffer | string>;

/** Git would take a short fixture for text, and convert its line ends. */
export function newFiles(): Files {
  return new Map([['.gitattributes', '*.msgpack binary\n']]);
}

export function addFixture(files: Files, name: string, payload: Buffer, expected: unknown): void {
  files.set(`${name}.msgpack`, payload).set(`${name}.json`, `${formatJson(expected, { pretty: true })}\n`);
}

/** Writes the files that are not as they should be, and gives their names. */
export async function writeFiles(folder: string, files: Files): Promise<string[]> {
  const written: string[] = [];
  for (const [name, content] of files) {
    if ((await stateOf(join(folder, name), content)) === 'current') continue;
    await writeFileWhole(join(folder, name), content);
    written.push(name);
  }
  return written;
}
