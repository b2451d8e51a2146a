import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { request } from 'undici';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { isRunning } from '../../base/scratch.ts';
import type { Project } from '../../config/project.ts';
import type { Marked } from './bug-folder.ts';
import { ENDPOINT_FILE } from './endpoint.ts';

/** Only loopback is called, whatever the file says. */
const MARK_URL = /^http:\/\/127\.0\.0\.1:\d+\/mark$/;

/** Marks the current step of every connection that is being recorded into the store. */
export async function sendMark({ store }: Project, note: string): Promise<Marked[]> {
  const marks: Marked[] = [];
  let problem = `Nothing is being recorded into ${store.path}. Start "sr-tape record", or give its --store.`;
  for (const name of await readdir(store.path).catch(() => [])) {
    const [path, pid] = [join(store.path, name), Number(ENDPOINT_FILE.exec(name)?.[1])];
    if (!pid) continue;
    try {
      if (isRunning(pid)) marks.push(...(await call(path, note)));
      else await rm(path, { force: true });
    } catch (error) {
      problem = `The recorder with process id ${pid} made no mark. ${messageOf(error)}`;
    }
  }
  if (marks.length > 0) return marks;
  throw new SrTapeError('not-recording', problem);
}

async function call(path: string, note: string): Promise<Marked[]> {
  const { url, token } = JSON.parse(await readFile(path, 'utf8'));
  if (!MARK_URL.test(url)) throw new Error(`${path} names no address on loopback.`);
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const { body } = await request(url, { method: 'POST', headers, body: JSON.stringify({ note }) });
  const answer = (await body.json()) as { marks?: Marked[]; error?: { message: string } };
  if (answer.marks) return answer.marks;
  throw new Error(answer.error?.message);
}
