import { type FileHandle, open } from 'node:fs/promises';
import { causeOf, hasCode, SrTapeError } from '../base/error.ts';
import { Block, blockBytesMax } from './block.ts';
import { CRC_SIZE, parseJson, stripCrc } from './checksum.ts';
import { Contents, checkContinuity, readBytes } from './contents.ts';
import { MAGIC, PREAMBLE_SIZE, SECTION_HEAD_SIZE, SECTION_TAGS, type SectionTag } from './file-format.ts';
import { FORMAT_VERSION, isAnnotations, isHeader, isSummary, newerFormat, upgradeHint } from './metadata.ts';
import { release } from './release.ts';

const WINDOW_SIZE = 1024 * 1024;
// Each false start costs a checksum of up to a block, so a file full of them must not be searched to its end.
const FAILED_SECTIONS_MAX = 100;

interface Section {
  tag: SectionTag;
  body: Buffer;
}

/** Reads a `.srtape`, carrying on past damage. The caller disposes of the result. */
export async function readTapeFile(path: string, frameBytesMax: number, label: string = path): Promise<Contents> {
  const file = await open(path).catch((error: unknown) => {
    const cause = hasCode(error, 'ENOENT') ? 'there is no such file' : causeOf(error);
    throw new SrTapeError('no-such-tape', `Cannot open ${label}: ${cause}.`);
  });
  const contents = new Contents(label, file);
  try {
    const stats = await file.stat();
    if (stats.isDirectory()) throw new SrTapeError('not-a-tape', `${label} is a folder, not a .srtape file.`);
    const window = new FileWindow(file, stats.size);
    checkPreamble(await window.read(0, 256), contents);
    await readSections(window, contents, frameBytesMax);
    checkContinuity(contents);
    return contents;
  } catch (error) {
    await file.close();
    throw error;
  }
}

function checkPreamble(head: Buffer, { label, problems }: Contents): void {
  const refuse = (why: string): SrTapeError => new SrTapeError('not-a-tape', `${label} ${why}.`);
  const text = head.toString('latin1');
  if (head.length === 0) throw refuse('is empty');
  if (text.startsWith('version https://git-lfs')) throw refuse('is a Git LFS pointer. Run "git lfs pull"');
  if (text.startsWith('PK\x03\x04') || text.startsWith('\x1f\x8b')) throw refuse('is an archive. Unpack it first');
  if (text.startsWith('\x89SRTAPE\n\x1a') || text.includes('SRTAPE\r\n\x1a\r\n') || text.includes('SRTAPE\r\r\n')) {
    throw refuse('had its line ends converted. Copy it again as binary; in git, mark "*.srtape binary"');
  }
  if (text.includes('S\0R\0T\0A\0P\0E\0')) throw refuse('was converted to UTF-16. Write it with --out, not with ">"');
  const intact =
    stripCrc(head.subarray(0, PREAMBLE_SIZE)) !== undefined && head.subarray(0, MAGIC.length).equals(MAGIC);
  const version = head.length >= PREAMBLE_SIZE ? head.readUInt32BE(MAGIC.length) : 0;
  if (intact && version > FORMAT_VERSION) throw newerFormat(label, version);
  if (intact) return;
  if (!text.includes('SRTAPE') && !text.startsWith('HEAD', PREAMBLE_SIZE)) throw refuse('is not a .srtape file');
  problems.push(`its first bytes fail their checksum${upgradeHint(version)}`);
}

async function readSections(window: FileWindow, contents: Contents, frameBytesMax: number): Promise<void> {
  const { problems } = contents;
  const seen = new Set<SectionTag>();
  let failures = 0;
  let damagedFrom: number | undefined;
  let offset = PREAMBLE_SIZE;
  while (offset < window.size && failures < FAILED_SECTIONS_MAX && problems.length < FAILED_SECTIONS_MAX) {
    const section = await sectionAt(window, offset, frameBytesMax);
    if (!section) {
      failures++;
      damagedFrom ??= offset;
      offset = await findTag(window, offset + 1);
      continue;
    }
    if (damagedFrom !== undefined) problems.push(`bytes ${damagedFrom} to ${offset - 1} are damaged`);
    damagedFrom = undefined;
    const isRepeat = seen.has('SEAL') || (section.tag !== 'BLCK' && seen.has(section.tag));
    if (isRepeat || !takeSection(section, offset + SECTION_HEAD_SIZE, contents, frameBytesMax)) {
      problems.push(`the ${section.tag} section at byte ${offset} is malformed or out of place`);
    }
    seen.add(section.tag);
    offset += SECTION_HEAD_SIZE + section.body.length + CRC_SIZE;
  }
  if (damagedFrom !== undefined) problems.push(`the bytes from ${damagedFrom} on are damaged or cut short`);
  if (!contents.header) problems.push('its header is missing');
  if (!contents.summary) problems.push('its seal is missing, so its length is unknown');
  else if (!seen.has('ANNO')) problems.push('its annotations are missing');
}

function takeSection({ tag, body }: Section, offset: number, contents: Contents, frameBytesMax: number): boolean {
  if (tag === 'BLCK') {
    try {
      contents.blocks.push({ ...new Block(body, frameBytesMax).header, offset, size: body.length });
    } catch (error) {
      contents.problems.push(causeOf(error));
    }
    return true;
  }
  const content = parseJson(body.toString());
  if (tag === 'HEAD' && isHeader(content)) contents.header = content;
  else if (tag === 'ANNO' && isAnnotations(content)) contents.annotations = content;
  else if (tag === 'SEAL' && isSummary(content)) contents.summary = content;
  else return false;
  return true;
}

async function sectionAt(window: FileWindow, offset: number, frameBytesMax: number): Promise<Section | undefined> {
  const head = await window.read(offset, SECTION_HEAD_SIZE);
  const tag = SECTION_TAGS.find((known) => known === head.toString('latin1', 0, 4));
  if (!tag || head.length < SECTION_HEAD_SIZE) return undefined;
  const size = SECTION_HEAD_SIZE + head.readUInt32BE(4) + CRC_SIZE;
  if (offset + size > window.size || size > blockBytesMax(frameBytesMax)) return undefined;
  const checked = stripCrc(await window.read(offset, size));
  return checked && { tag, body: checked.subarray(SECTION_HEAD_SIZE) };
}

async function findTag(window: FileWindow, from: number): Promise<number> {
  for (let offset = from; offset < window.size; offset += WINDOW_SIZE - 3) {
    const bytes = await window.read(offset, WINDOW_SIZE);
    const hits = SECTION_TAGS.map((tag) => bytes.indexOf(tag)).filter((index) => index >= 0);
    if (hits.length > 0) return offset + Math.min(...hits);
  }
  return window.size;
}

/** Serves many small reads from one large one. What it gives is good only until the next read. */
class FileWindow {
  readonly size: number;
  readonly #file: FileHandle;
  #offset = 0;
  #bytes: Buffer = Buffer.alloc(0);

  constructor(file: FileHandle, size: number) {
    this.#file = file;
    this.size = size;
  }

  async read(offset: number, size: number): Promise<Buffer> {
    const end = Math.min(offset + size, this.size);
    if (offset < this.#offset || end > this.#offset + this.#bytes.length) {
      release(this.#bytes);
      this.#bytes = await readBytes(this.#file, offset, Math.min(Math.max(size, WINDOW_SIZE), this.size - offset));
      this.#offset = offset;
    }
    return this.#bytes.subarray(offset - this.#offset, end - this.#offset);
  }
}
