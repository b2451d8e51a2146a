// What the build `gauntlet` runs. A replay starts it many times, so it loads nothing that it does not need.
import { parseArgs } from 'node:util';
import { messageOf } from '../base/error.ts';
import { runGauntlet } from './command.ts';

const text = { type: 'string' } as const;
const flag = { type: 'boolean' } as const;
const options = { port: text, seed: text, fault: text, 'test-mode': flag, generate: flag, 'blocked-entities': flag };

try {
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const { 'test-mode': testMode, 'blocked-entities': blockedEntities, ...flags } = values;
  process.exitCode = await runGauntlet({ ...flags, testMode, blockedEntities, address: positionals[0] });
} catch (error) {
  process.stderr.write(`${messageOf(error)}\n`);
  process.exitCode = 2;
}
