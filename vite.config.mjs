// Node takes over a millisecond to load each module, so the package ships as a few large ones. tsc adds the types.
const ENTRIES = ['cli/main', 'cli/test-client', 'gauntlet/main', 'api/index', 'api/testing/index'];

export default {
  logLevel: 'warn',
  build: {
    ssr: true,
    target: 'node20',
    rolldownOptions: {
      input: Object.fromEntries(ENTRIES.map((name) => [name, `${name}.ts`])),
      output: {
        chunkFileNames: 'chunks/[name].js',
        codeSplitting: {
          includeDependenciesRecursively: false,
          groups: [
            { name: 'wire', test: /[/\\]wire[/\\](?!suggest|jsonl)[^/\\]+$/ },
            { name: 'store', test: /[/\\]store[/\\][^/\\]+$/ },
          ],
        },
      },
    },
  },
};
