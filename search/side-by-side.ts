import { codeOf } from '../base/error.ts';
import { inParallel } from '../base/pool.ts';

const DID_NOT_START = ['exited-at-start', 'never-listened', 'cannot-connect'];

/** Makes runs side by side. A server with a fixed port or a lock file does not start twice, and then gets one at a time. */
export class SideBySide {
  jobs: number;

  constructor(jobs: number) {
    this.jobs = jobs;
  }

  async all<Item, Result>(items: Item[], run: (item: Item) => Promise<Result>): Promise<Result[]> {
    const { jobs } = this;
    try {
      return await inParallel(items, jobs, run);
    } catch (error) {
      if (jobs === 1 || !DID_NOT_START.includes(codeOf(error) ?? '')) throw error;
      this.jobs = 1;
      return this.all(items, run);
    }
  }
}
