import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { parse } from 'yaml';
import * as z from 'zod';
import { readTextFile } from '../../base/text-file.ts';
import { git } from '../../builds/git.ts';

export const HOSTS = ['gitea', 'github'] as const;

/** Where a game's CI runs. */
export interface Host {
  name: (typeof HOSTS)[number];
  /** `.gitea` or `.github`. */
  folder: string;
  runsOn: string | string[];
}

export async function surveyHost(given: Host['name'] | undefined): Promise<Host> {
  const name = given ?? (await guessHost());
  // Gitea reads .github/workflows only while there is no .gitea/workflows, so making that would switch their CI off.
  const isShared = !existsSync('.gitea/workflows') && existsSync('.github/workflows');
  const folder = name === 'github' || isShared ? '.github' : '.gitea';
  // GitHub has this label, and a Gitea runner has it by default.
  return { name, folder, runsOn: (await linuxRunnerIn(`${folder}/workflows`)) ?? 'ubuntu-latest' };
}

async function guessHost(): Promise<Host['name']> {
  const origin = await git('.', 'remote', 'get-url', 'origin').catch(() => '');
  const hostName = /^(?:\w+:\/\/)?(?:[^@/]*@)?([\w.-]{2,})[:/]/.exec(origin)?.[1];
  if (hostName && !hostName.startsWith('.')) return /github/i.test(hostName) ? 'github' : 'gitea';
  return existsSync('.github') && !existsSync('.gitea') ? 'github' : 'gitea';
}

const WORKFLOW = z.object({ jobs: z.record(z.string(), z.unknown()) });
const JOB = z.object({ 'runs-on': z.union([z.string(), z.array(z.string())]) });

/** The first that the game's own workflows use, which is therefore known to exist. */
async function linuxRunnerIn(folder: string): Promise<Host['runsOn'] | undefined> {
  for (const name of (await readdir(folder).catch(() => [])).filter((file) => /\.ya?ml$/.test(file)).sort()) {
    const jobs = await readTextFile(`${folder}/${name}`)
      .then((text) => Object.values(WORKFLOW.parse(parse(text)).jobs))
      .catch(() => []);
    const runners = jobs.map((job) => JOB.safeParse(job).data?.['runs-on']);
    const runner = runners.find((labels) => labels && !/\$\{\{|\bwin|\bmac|osx|darwin/i.test(String(labels)));
    if (runner) return runner;
  }
  return undefined;
}
