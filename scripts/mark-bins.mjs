// tsc writes files without the executable bit.
import { chmodSync, readFileSync } from 'node:fs';

for (const path of Object.values(JSON.parse(readFileSync('package.json', 'utf8')).bin)) chmodSync(path, 0o755);
