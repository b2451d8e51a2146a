// What the build `gauntlet` runs. A replay starts it many times, so it loads nothing that it does not need.
import { messageOf } from '../base/error.ts';
import { parseGauntletArgs, runGauntlet } from './command.ts';

try {
  process.exitCode = await runGauntlet(parseGauntletArgs(process.argv.slice(2)));
} catch (error) {
  process.stderr.write(`${messageOf(error)}\n`);
  process.exitCode = 2;
}
