// A command that works for long before it replaces a file must not undo what somebody wrote there meanwhile.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { SrTapeError } from './error.ts';
import { isFile } from './paths.ts';

/** What some files held at one moment. Any other path is taken to have had no file. */
export class SeenFiles {
  readonly #digests = new Map<string, string | undefined>();

  static async of(paths: string[]): Promise<SeenFiles> {
    const seen = new SeenFiles();
    for (const path of paths) seen.#digests.set(path, await digestOf(path));
    return seen;
  }

  async hasChanged(path: string): Promise<boolean> {
    return (await digestOf(path)) !== this.#digests.get(path);
  }

  async refuseIfChanged(path: string): Promise<void> {
    if (await this.hasChanged(path)) throw new SrTapeError('file-changed', describeChanged(path));
  }
}

export function describeChanged(what: string): string {
  return `${what} changed while this command ran, and is left as it is. Run the command again.`;
}

/** Nothing for what cannot be read, and for a pipe, which a read would empty. */
async function digestOf(path: string): Promise<string | undefined> {
  if (!isFile(path)) return undefined;
  const hash = createHash('sha256');
  return pipeline(createReadStream(path), hash).then(
    () => hash.digest('hex'),
    () => undefined,
  );
}
