import { SrTapeError } from '../base/error.ts';
import { BLOCK_BYTES, BLOCK_RECORDS_MAX, BLOCK_STEPS, BlockDraft, LENGTH_SIZE } from './block-draft.ts';
import { compress, type Effort, inflate } from './brotli.ts';
import { appendCrc, damage, stripCrc } from './checksum.ts';
import { decodeRecords, encodeRecords, NO_DATA, type TapeRecord } from './record.ts';
import { makeAbsolute, makeRelative } from './relative.ts';
import { release } from './release.ts';

/** A block closes once it has `BLOCK_BYTES`, so only its last frame can take it past that. */
export function blockBytesMax(frameBytesMax: number): number {
  return BLOCK_BYTES + frameBytesMax + 1024 * 1024;
}

export function checkedBlockSize(size: number, frameBytesMax: number): number {
  if (size <= blockBytesMax(frameBytesMax)) return size;
  const limit = `frames of up to ${frameBytesMax} bytes (limits.frameBytesMax)`;
  throw new SrTapeError('tape-too-large', `a block expands to ${size} bytes, too many for ${limit}`);
}

export interface BlockHeader {
  firstRecord: number;
  records: number;
  firstStep: number;
  steps: number;
  snapshotBytes: number;
  /** SHA-256 of the block's snapshots and nothing else. */
  digest: string;
}

const AT = {
  firstRecord: 0,
  records: 6,
  firstStep: 10,
  isRelative: 14,
  steps: 16,
  eventsRaw: 18,
  snapshotsRaw: 22,
  eventsStored: 26,
};
const DIGEST_AT = 30;
const HEADER_SIZE = DIGEST_AT + 32;

/** Gives a stored block with the same snapshots, if it knows of one. */
export type TwinFinder = (draft: BlockDraft, digest: string) => Promise<Block | undefined>;

/** Snapshots are compressed apart from the rest, so that reading a tape's inputs never inflates them. */
export async function encodeBlock(draft: BlockDraft, effort: Effort = 'usual', twinOf?: TwinFinder): Promise<Buffer> {
  const { snapshots } = draft;
  const events = encodeRecords(
    draft.records.map((record) => (record.kind === 'snapshot' ? { ...record, data: NO_DATA } : record)),
  );
  const digested = digestOf(snapshots);
  const twin = twinOf && (await twinOf(draft, await digested));
  const isRelative = twin?.isRelative ?? effort === 'best';
  const [storedEvents, storedSnapshots, digest] = await Promise.all([
    // So many are a world's, which would hold its run back.
    compress(events, 1, effort === 'usual' && events.length > BLOCK_BYTES / 8 ? 'hurried' : effort),
    twin?.storedSnapshots ?? (isRelative ? compressRelative(draft) : compress(snapshots, draft.steps, effort)),
    digested,
  ]);
  const header = Buffer.alloc(HEADER_SIZE);
  header.write(digest, DIGEST_AT, 'hex');
  header.writeUIntBE(draft.firstRecord, AT.firstRecord, 6);
  header.writeUInt32BE(draft.records.length, AT.records);
  header.writeUInt32BE(draft.firstStep, AT.firstStep);
  header.writeUInt16BE(Number(isRelative), AT.isRelative);
  header.writeUInt16BE(draft.steps, AT.steps);
  header.writeUInt32BE(events.length, AT.eventsRaw);
  header.writeUInt32BE(snapshots.length, AT.snapshotsRaw);
  header.writeUInt32BE(storedEvents.length, AT.eventsStored);
  return appendCrc(header, storedEvents, storedSnapshots);
}

function compressRelative({ snapshots, steps }: BlockDraft): Promise<Buffer> {
  const copy = Buffer.from(snapshots);
  for (const snapshot of splitSnapshots(copy, steps)) makeRelative(snapshot);
  return compress(copy, steps, 'best').finally(() => release(copy));
}

function splitSnapshots(bytes: Buffer, steps: number): Buffer[] {
  const payloads: Buffer[] = [];
  let offset = 0;
  while (payloads.length < steps && offset + LENGTH_SIZE <= bytes.length) {
    const end = offset + LENGTH_SIZE + bytes.readUInt32BE(offset);
    payloads.push(bytes.subarray(offset + LENGTH_SIZE, end));
    offset = end;
  }
  if (offset !== bytes.length || payloads.length !== steps) throw damage("a block's snapshots do not match its header");
  return payloads;
}

/** Most readers hash nothing, and need not wait for the module. */
async function digestOf(bytes: Buffer): Promise<string> {
  return (await import('node:crypto')).hash('sha256', bytes);
}

/** A stored block whose CRC matches. */
export class Block {
  readonly header: BlockHeader;
  readonly bytes: Buffer;
  readonly #body: Buffer;

  constructor(bytes: Buffer, frameBytesMax: number) {
    const body = stripCrc(bytes);
    if (!body || body.length < HEADER_SIZE) throw damage('a block fails its checksum');
    this.bytes = bytes;
    this.#body = body;
    this.header = {
      firstRecord: body.readUIntBE(AT.firstRecord, 6),
      records: body.readUInt32BE(AT.records),
      firstStep: body.readUInt32BE(AT.firstStep),
      steps: body.readUInt16BE(AT.steps),
      snapshotBytes: body.readUInt32BE(AT.snapshotsRaw) - LENGTH_SIZE * body.readUInt16BE(AT.steps),
      digest: body.toString('hex', DIGEST_AT, HEADER_SIZE),
    };
    const { records, steps } = this.header;
    if (records === 0 || records > BLOCK_RECORDS_MAX || steps > Math.min(records, BLOCK_STEPS)) {
      throw damage('a block has impossible counts');
    }
    if (body.readUInt16BE(AT.isRelative) > 1) throw damage('a block is packed in an unknown way');
    checkedBlockSize(body.readUInt32BE(AT.eventsRaw) + body.readUInt32BE(AT.snapshotsRaw), frameBytesMax);
  }

  get isRelative(): boolean {
    return this.#body.readUInt16BE(AT.isRelative) === 1;
  }

  get storedSnapshots(): Buffer {
    return this.#body.subarray(this.#snapshotsAt);
  }

  /** Every record, but snapshots without their data. */
  async events(): Promise<TapeRecord[]> {
    const stored = this.#body.subarray(HEADER_SIZE, this.#snapshotsAt);
    const { records, firstStep, steps } = this.header;
    const events = decodeRecords(await inflate(stored, this.#body.readUInt32BE(AT.eventsRaw)), records);
    const snapshots = events.filter(({ kind }) => kind === 'snapshot');
    const inOrder = snapshots.length === steps && snapshots.every(({ step }, index) => step === firstStep + index);
    if (events.length !== records || !inOrder) throw damage("a block's records do not match its header");
    return events;
  }

  /** The CRC covers these bytes, so only a full reading also checks the digest. */
  async snapshots(checksDigest = false): Promise<Buffer[]> {
    const bytes = await inflate(this.storedSnapshots, this.#body.readUInt32BE(AT.snapshotsRaw));
    const payloads = splitSnapshots(bytes, this.header.steps);
    if (this.isRelative) for (const payload of payloads) makeAbsolute(payload);
    if (checksDigest && (await digestOf(bytes)) !== this.header.digest) {
      throw damage("a block's snapshots do not match its digest");
    }
    return payloads;
  }

  async records(): Promise<TapeRecord[]> {
    const [events, snapshots] = await Promise.all([this.events(), this.snapshots(true)]);
    for (const record of events) {
      if (record.kind === 'snapshot') record.data = snapshots[record.step - this.header.firstStep] as Buffer;
    }
    return events;
  }

  /** The same records in the fewest bytes, however hurriedly they were stored. */
  async repacked(): Promise<Buffer> {
    const [draft, records] = [new BlockDraft(this.header.firstRecord, this.header.firstStep), await this.records()];
    for (const record of records) draft.add(record);
    const snapshot = records.find(({ kind }) => kind === 'snapshot');
    if (snapshot) release(snapshot.data);
    return encodeBlock(draft, 'best').finally(() => draft.recycle());
  }

  get #snapshotsAt(): number {
    return HEADER_SIZE + this.#body.readUInt32BE(AT.eventsStored);
  }
}
