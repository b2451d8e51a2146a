import { delimiter } from 'node:path';
import { pathToFileURL } from 'node:url';
import { GAUNTLET_MAIN, type Sandbox } from './sandbox.ts';

/** The Gauntlet with a fault, as a build whose first start moves the file `from` onto `to`. */
export function meddlingBuild(box: Sandbox, fault: string, from: string, to: string): string {
  box.env.SR_TAPE_REAL_WRITES = [from, to].join(delimiter);
  const source = `import { rename } from 'node:fs/promises';
await rename(...${JSON.stringify([box.path(from), box.path(to)])}).catch(() => undefined);
process.argv.push('--fault', '${fault}');
await import('${pathToFileURL(GAUNTLET_MAIN)}');
`;
  return `"${process.execPath}" "${box.write('meddler.mjs', source)}"`;
}
