// A search starts the Gauntlet hundreds of times, so it ships as one file with only what it uses.
export default {
  logLevel: 'warn',
  build: {
    ssr: 'main.ts',
    target: 'node20',
    outDir: '../dist/gauntlet',
    emptyOutDir: false,
    rolldownOptions: { treeshake: { moduleSideEffects: false }, output: { codeSplitting: false } },
  },
};
