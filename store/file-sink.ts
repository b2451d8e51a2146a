import { type FileHandle, mkdir, open, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { causeOf, SrTapeError } from '../base/error.ts';
import { nameBeside } from '../base/scratch.ts';
import { encodePreamble, encodeSection, type SectionTag } from './file-format.ts';
import { type Annotations, formatOf, type TapeHeader, type TapeSummary } from './metadata.ts';
import { release } from './release.ts';
import type { TapeSink } from './sink.ts';

/** Writes a `.srtape`. It takes its name only once it is whole, so a failure spoils no older file. */
export class FileSink implements TapeSink {
  readonly #file: FileHandle;
  readonly #path: string;
  readonly #draftPath: string;
  readonly #durable: boolean;

  private constructor(file: FileHandle, path: string, draftPath: string, durable: boolean) {
    this.#file = file;
    this.#path = path;
    this.#draftPath = draftPath;
    this.#durable = durable;
  }

  /** A scratch file need not be `durable`, which spares a wait for the disk. */
  static async create(path: string, header: TapeHeader, durable = true): Promise<FileSink> {
    const draftPath = nameBeside(path, 'part');
    let sink: FileSink | undefined;
    try {
      await mkdir(dirname(path), { recursive: true });
      sink = new FileSink(await open(draftPath, 'wx'), path, draftPath, durable);
      await sink.#file.appendFile(encodePreamble(formatOf(header)));
      await sink.#putJson('HEAD', header);
      return sink;
    } catch (error) {
      await sink?.close();
      throw new SrTapeError('unwritable', `Cannot write ${path}: ${causeOf(error)}.`);
    }
  }

  async putBlock(_firstRecord: number, block: Buffer): Promise<void> {
    const section = encodeSection('BLCK', block);
    await this.#file.appendFile(section);
    release(section);
  }

  async seal(summary: TapeSummary, annotations: Annotations): Promise<void> {
    await this.#putJson('ANNO', annotations);
    await this.#putJson('SEAL', summary);
    if (this.#durable) await this.#file.sync();
    await this.#file.close();
    await rename(this.#draftPath, this.#path);
  }

  async close(): Promise<void> {
    await this.#file.close();
    await rm(this.#draftPath, { force: true });
  }

  #putJson(tag: SectionTag, content: object): Promise<void> {
    return this.#file.appendFile(encodeSection(tag, Buffer.from(JSON.stringify(content))));
  }
}
