import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Address, LOOPBACK } from '../../base/address.ts';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { isRunning } from '../../base/scratch.ts';
import { leadsTo } from '../../base/sockets.ts';
import type { Project } from '../../config/project.ts';
import type { Marked } from './bug-folder.ts';
import { ENDPOINT_FILE } from './endpoint.ts';

/** Only loopback is called, whatever the file says. */
const MARK_URL = /^http:\/\/127\.0\.0\.1:\d+\/mark$/;

/** Posts to one of a recorder's routes. It throws the recorder's own message for a refusal. */
export type CallRecorder = <Result>(route: string, body: object, signal?: AbortSignal) => Promise<Result>;

/** Marks the current step of every connection that is being recorded into the store. */
export async function sendMark({ store }: Project, note: string): Promise<Marked[]> {
  const marks: Marked[] = [];
  let problem = `Nothing is being recorded into ${store.path}. Start "sr-tape record", or give its --store.`;
  for await (const { pid, path } of recordersIn(store.path)) {
    try {
      const { call } = await readEndpoint(path);
      marks.push(...(await call<{ marks: Marked[] }>('/mark', { note })).marks);
    } catch (error) {
      problem = `The recorder with process id ${pid} made no mark. ${messageOf(error)}`;
    }
  }
  if (marks.length > 0) return marks;
  throw new SrTapeError('not-recording', problem);
}

/** The store's recorder that a client reaches at this address, if there is one. */
export async function recorderAt({ store }: Project, address: Address): Promise<CallRecorder | undefined> {
  for await (const { path } of recordersIn(store.path)) {
    const { call, gamePort = -1 } = (await readEndpoint(path).catch(() => undefined)) ?? {};
    if (await leadsTo(address, { host: LOOPBACK, port: gamePort })) return call;
  }
  return undefined;
}

/** The files of those that have died are removed on the way. */
async function* recordersIn(storePath: string): AsyncGenerator<{ pid: number; path: string }> {
  for (const name of await readdir(storePath).catch(() => [])) {
    const [path, pid] = [join(storePath, name), Number(ENDPOINT_FILE.exec(name)?.[1])];
    if (pid && isRunning(pid)) yield { pid, path };
    else if (pid) await rm(path, { force: true }).catch(() => undefined);
  }
}

async function readEndpoint(path: string): Promise<{ call: CallRecorder; gamePort?: number }> {
  const { url, token, gamePort } = JSON.parse(await readFile(path, 'utf8'));
  if (!MARK_URL.test(url)) throw new Error(`${path} names no address on loopback.`);
  // It takes long to load, and most clients never call.
  const { request } = await import('undici');
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const call: CallRecorder = async <Result>(route: string, given: object, signal?: AbortSignal) => {
    // A rebuild is answered only when it is done.
    const options = { method: 'POST', headers, body: JSON.stringify(given), headersTimeout: 0, signal } as const;
    const answer = (await (await request(new URL(route, url), options)).body.json()) as Result & {
      error?: { message: string };
    };
    if (answer.error) throw new Error(answer.error.message);
    return answer;
  };
  return { call, gamePort };
}
