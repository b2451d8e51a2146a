import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const SLOW =
  /(threads|shim|pull-request|coverage|why|world|world-faults|search|gate|sprints|install|bisect|replay|hunt|shrink|server|self-check)\.test/;

/** A slow file that starts last leaves the other cores idle. */
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rankOf = ({ moduleId }: TestSpecification): number => Number(!SLOW.test(moduleId));
    return (await super.sort(files)).sort((left, right) => rankOf(left) - rankOf(right));
  }
}

// The timeouts only end a hung test; no test measures speed.
const limits = { testTimeout: 900_000, hookTimeout: 900_000 };

export default defineConfig({
  test: {
    // Most tests wait on real servers, so more files than cores can run at once.
    maxWorkers: 3,
    sequence: { sequencer: SlowFirst },
    projects: [
      {
        test: {
          ...limits,
          name: 'node',
          include: ['test/**/*.test.ts'],
          exclude: ['test/peers/**', 'test/releases/**'],
        },
      },
      { test: { ...limits, name: 'releases', include: ['test/releases/*.test.ts'] } },
      { test: { ...limits, name: 'peers', include: ['test/peers/*.test.ts'], globalSetup: 'test/peers/setup.ts' } },
    ],
  },
});
