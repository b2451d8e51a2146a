// Which file a server really runs, whatever started it.
import { createHash } from 'node:crypto';
import {
  closeSync,
  createReadStream,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  statSync,
} from 'node:fs';
import { basename, resolve } from 'node:path';
import { isFile, realPathOf } from '../base/paths.ts';

/** A program, or the script that an interpreter was given. */
export interface Binary {
  path: string;
  sha256: string;
  args: string[];
}

/** The process that listens. `program` is the file that the kernel runs, which for a script is its interpreter. */
export interface Listening {
  binary: Binary;
  program: string;
}

/** A traced build that the shim starts in place of the user's binary, and that counts as that. */
export interface StandIn {
  path: string;
  for: Binary;
}

const INTERPRETER = /^(node(js)?|deno|bun|python[\d.]*|ruby|perl|java|mono|dotnet)$/;
const SCRIPT = /\.([cm]?[jt]s|py|rb|pl|jar|dll)$/;

/** A script's own bytes say nothing of the files that it loads, so it must also be in the same place. */
export function isSameProgram(left: Binary | undefined, right: Binary | undefined): boolean {
  if (!left || !right || left.sha256 !== right.sha256 || left.args.join('\0') !== right.args.join('\0')) return false;
  return left.path === right.path || !isScript(left.path);
}

export const isScript = (path: string): boolean => SCRIPT.test(path);

const hashes = new Map<string, Promise<string>>();

/** A debug build is large and is started many times, so it is read again only once it has changed. */
export async function sha256Of(file: string): Promise<string> {
  const { dev, ino, size, ctimeNs } = statSync(file, { bigint: true });
  const key = [dev, ino, size, ctimeNs].join();
  const read = async (): Promise<string> => {
    const hash = createHash('sha256');
    for await (const chunk of createReadStream(file, { highWaterMark: 2 ** 20 })) hash.update(chunk);
    return hash.digest('hex');
  };
  const hash = hashes.get(key) ?? read();
  hashes.set(key, hash);
  hash.catch(() => hashes.delete(key));
  return hash;
}

/** Nothing where the system has no /proc, or the port is not one of this process's or its children's. */
export async function binaryListening(
  rootPid: number,
  port: number,
  standIn?: StandIn,
): Promise<Listening | undefined> {
  const owner = ownerOf(port, rootPid);
  if (owner === undefined) return undefined;
  try {
    const program = readlinkSync(`/proc/${owner}/exe`).replace(/ \(deleted\)$/, '');
    const args = readFileSync(`/proc/${owner}/cmdline`, 'utf8').split('\0').slice(1, -1);
    if (program === standIn?.path) return { binary: { ...standIn.for, args }, program: standIn.for.path };
    const paths = INTERPRETER.test(basename(program))
      ? args.map((arg) => resolve(readlinkSync(`/proc/${owner}/cwd`), arg))
      : [];
    const at = paths.findIndex(isFile);
    const script = paths[at];
    const binary = script
      ? { path: realPathOf(script), sha256: await sha256Of(script), args: args.slice(at + 1) }
      : { path: program, sha256: await sha256Of(`/proc/${owner}/exe`), args };
    return { binary, program };
  } catch {
    return undefined;
  }
}

/** Compilers sign a 64-bit ELF file in its `.comment` section. Rust's is the one that matters, where there are several. */
export function compilerOf(path: string): string | null {
  const signatures = orEmpty(() => {
    const file = openSync(path, 'r');
    const read = (at: number | bigint, size: number | bigint): Buffer => {
      const bytes = Buffer.alloc(Math.min(Number(size), 2 ** 20));
      return bytes.subarray(0, readSync(file, bytes, 0, bytes.length, Number(at)));
    };
    try {
      const head = read(0, 64);
      const [size, count, namesAt] = [0x3a, 0x3c, 0x3e].map((at) => head.readUInt16LE(at)) as [number, number, number];
      const table = read(head.readBigUInt64LE(0x28), size * count);
      const sections = Array.from({ length: count }, (_, index) => table.subarray(index * size));
      const textOf = (section: Buffer | undefined): string =>
        section ? read(section.readBigUInt64LE(0x18), section.readBigUInt64LE(0x20)).toString('latin1') : '';
      const names = textOf(sections[namesAt]);
      return textOf(sections.find((section) => names.startsWith('.comment\0', section.readUInt32LE(0)))).split('\0');
    } finally {
      closeSync(file);
    }
  });
  return signatures.find((text) => text.startsWith('rustc ')) ?? signatures.find(Boolean) ?? null;
}

/** A process may end while we look at it. */
function orEmpty<Item>(read: () => Item[]): Item[] {
  try {
    return read();
  } catch {
    return [];
  }
}

function ownerOf(port: number, rootPid: number): string | undefined {
  const filesOf = (pid: string): string[] =>
    orEmpty(() => readdirSync(`/proc/${pid}/fd`)).flatMap((fd) =>
      orEmpty(() => [readlinkSync(`/proc/${pid}/fd/${fd}`)]),
    );
  for (const table of ['tcp', 'tcp6']) {
    const sockets = orEmpty(() => socketsListening(table, port));
    const owner = withDescendants(String(rootPid)).find((pid) => filesOf(pid).some((file) => sockets.includes(file)));
    if (owner) return owner;
  }
  return undefined;
}

function withDescendants(pid: string): string[] {
  const childrenOf = (thread: string): string[] =>
    orEmpty(() => readFileSync(`/proc/${pid}/task/${thread}/children`, 'latin1').match(/\d+/g) ?? []);
  const children = orEmpty(() => readdirSync(`/proc/${pid}/task`)).flatMap(childrenOf);
  return [pid, ...children.flatMap(withDescendants)];
}

/** The kernel makes the table as it is read, listeners first. The rest is slow to make, so it is not read. */
function socketsListening(table: string, port: number): string[] {
  // The columns are the local address, the remote one, the state (0A listens), five others, and the inode.
  const row = new RegExp(`:${port.toString(16).padStart(4, '0')} \\w+:0000 0A +(?:\\S+ +){5}(\\d+) `, 'i');
  const [file, piece] = [openSync(`/proc/net/${table}`, 'r'), Buffer.alloc(128)];
  try {
    let text = '';
    for (let size = readSync(file, piece); size > 0; size = readSync(file, piece)) {
      text = text.slice(-256) + piece.toString('latin1', 0, size);
      const inode = row.exec(text)?.[1];
      if (inode) return [`socket:[${inode}]`];
      if (/:\w{4} \w+:\w{4} 0[^A] /.test(text)) break;
    }
    return [];
  } finally {
    closeSync(file);
  }
}
