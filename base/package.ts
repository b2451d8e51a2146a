import { createRequire } from 'node:module';
import { dirname } from 'node:path';

// By the package's own name, so that it works from the source and from dist/ alike.
const MANIFEST = 'sr-tape/package.json';
const require = createRequire(import.meta.url);

export const PACKAGE_ROOT: string = dirname(require.resolve(MANIFEST));
export const VERSION: string = require(MANIFEST).version;
