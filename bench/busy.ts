import { spawn } from 'node:child_process';
import { availableParallelism } from 'node:os';

const SPIN = 'const parent = process.ppid; for (let turn = 0; turn % 1e8 !== 0 || process.ppid === parent; turn++);';

/** Keeps every core busy, until it is disposed of or this process ends. */
export function keepCoresBusy(): Disposable {
  const spinners = Array.from({ length: availableParallelism() }, () => spawn(process.execPath, ['-e', SPIN]));
  return {
    [Symbol.dispose]: () => {
      for (const spinner of spinners) spinner.kill();
    },
  };
}
