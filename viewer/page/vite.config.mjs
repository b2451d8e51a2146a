export default {
  logLevel: 'warn',
  build: {
    outDir: '../../dist/viewer/page',
    emptyOutDir: true,
    license: { fileName: 'LICENSES.md' },
    // Older targets would rewrite light-dark() in a way that the theme switch cannot reach.
    cssTarget: ['chrome123', 'firefox120', 'safari17.5'],
    lib: { entry: 'main.tsx', formats: ['iife'], name: 'page', fileName: () => 'page.js', cssFileName: 'page' },
  },
};
