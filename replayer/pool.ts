import { codeOf } from '../base/error.ts';
import { inParallel } from '../base/pool.ts';
import { DID_NOT_START } from '../builds/launch.ts';
import type { Runner } from './runner.ts';

/** Makes runs side by side. A server with a fixed port does not start twice, and then gets one at a time. */
export class Pool {
  jobs: number;
  readonly #runners: Pick<Runner, 'failuresAtStart'>[];

  constructor(jobs = 1, runners: Pick<Runner, 'failuresAtStart'>[] = []) {
    this.jobs = jobs;
    this.#runners = runners;
  }

  async all<Item, Result>(items: Item[], run: (item: Item) => Promise<Result>): Promise<Result[]> {
    if (this.jobs === 1 || items.length === 1) return inParallel(items, 1, run);
    const failures = (): number => this.#runners.reduce((sum, { failuresAtStart }) => sum + failuresAtStart, 0);
    const before = failures();
    try {
      const results = await inParallel(items, this.jobs, run);
      // It may take its lock only once it has a client.
      if (failures() === before) return results;
    } catch (error) {
      if (!DID_NOT_START.includes(codeOf(error) ?? '')) throw error;
    }
    this.jobs = 1;
    return inParallel(items, 1, run);
  }
}
