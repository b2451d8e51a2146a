// Node takes over a millisecond to load each module, so the package ships as a few large ones. tsc adds the types.
import { fileURLToPath } from 'node:url';

const ENTRIES = ['cli/main', 'cli/test-client', 'api/index', 'api/testing/index'];
/** Every command with a config loads these, in some 180 files. They stay dependencies, since our types name theirs. */
const INLINED = ['commander', 'yaml', 'zod'];

export default {
  logLevel: 'warn',
  ssr: { noExternal: INLINED },
  // Its Node build reads process.env for every token, which is slow.
  resolve: { alias: { yaml: fileURLToPath(new URL('browser/index.js', import.meta.resolve('yaml/package.json'))) } },
  build: {
    ssr: true,
    target: 'node20',
    license: { fileName: 'LICENSES.md' },
    rolldownOptions: {
      input: Object.fromEntries(ENTRIES.map((name) => [name, `${name}.ts`])),
      output: {
        chunkFileNames: 'chunks/[name].js',
        codeSplitting: {
          includeDependenciesRecursively: false,
          groups: [
            { name: 'base', test: /[/\\]base[/\\](?!suggest|text-file|output|pool|sockets)[^/\\]+$/ },
            { name: 'wire', test: /[/\\]wire[/\\](?!jsonl|batches)[^/\\]+$/ },
            { name: 'store', test: /[/\\]store[/\\](?!header|script|input-lines|log)[^/\\]+$/ },
          ],
        },
      },
    },
  },
};
