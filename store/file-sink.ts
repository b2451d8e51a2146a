import { writeFile } from 'node:fs/promises';
import { PassThrough } from 'node:stream';
import { encodePreamble, encodeSection, type SectionTag } from './file-format.ts';
import { type Annotations, formatOf, type TapeHeader, type TapeSummary } from './metadata.ts';
import { writeFileWhole } from './outputs.ts';
import { release } from './release.ts';
import type { TapeSink } from './sink.ts';

interface Section {
  bytes: Buffer;
  onWritten(): void;
}

/** Writes a `.srtape`. Unless it is a scratch file, it takes its name only once it is whole. */
export class FileSink implements TapeSink {
  readonly #sections = new PassThrough({ objectMode: true });
  readonly #written: Promise<void>;

  private constructor(path: string, isScratch: boolean) {
    this.#written = isScratch ? writeFile(path, this.#content()) : writeFileWhole(path, this.#content(), true);
  }

  static async create(path: string, header: TapeHeader, isScratch = false): Promise<FileSink> {
    const sink = new FileSink(path, isScratch);
    await sink.#put(encodePreamble(formatOf(header)));
    await sink.#putJson('HEAD', header);
    return sink;
  }

  async putBlock(_firstRecord: number, block: Buffer): Promise<void> {
    const section = encodeSection('BLCK', block);
    await this.#put(section);
    release(section);
  }

  async seal(summary: TapeSummary, annotations: Annotations): Promise<void> {
    await this.#putJson('ANNO', annotations);
    await this.#putJson('SEAL', summary);
    this.#sections.end();
    await this.#written;
  }

  /** Before the seal, this fails the write, which leaves nothing behind. */
  async close(): Promise<void> {
    this.#sections.destroy();
    await this.#written.catch(() => undefined);
  }

  async *#content(): AsyncGenerator<Buffer> {
    const sections: AsyncIterable<Section> = this.#sections;
    for await (const { bytes, onWritten } of sections) {
      yield bytes;
      onWritten();
    }
  }

  #put(bytes: Buffer): Promise<void> {
    return new Promise((onWritten, reject) => {
      this.#sections.write({ bytes, onWritten });
      this.#written.catch(reject);
    });
  }

  #putJson(tag: SectionTag, content: object): Promise<void> {
    return this.#put(encodeSection(tag, Buffer.from(JSON.stringify(content))));
  }
}
