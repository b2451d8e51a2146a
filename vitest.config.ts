import { defineConfig } from 'vitest/config';

// The timeouts only end a hung test; no test measures speed.
const limits = { testTimeout: 900_000, hookTimeout: 900_000 };

export default defineConfig({
  test: {
    // Most tests wait on real servers, so more files than cores can run at once.
    maxWorkers: 3,
    projects: [
      { test: { ...limits, name: 'node', include: ['test/**/*.test.ts'], exclude: ['test/peers/**'] } },
      { test: { ...limits, name: 'peers', include: ['test/peers/*.test.ts'], globalSetup: 'test/peers/setup.ts' } },
    ],
  },
});
