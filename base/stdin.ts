import { spawnSync } from 'node:child_process';
import { createInterface } from 'node:readline';

/** Calls back with each line of stdin, until it is disposed of. */
export function followLines(onLine: (line: string) => void, onEnd: () => void = () => undefined): Disposable {
  // A background job that reads its terminal is stopped, and the game would freeze with it.
  const isReadable = (): boolean => !process.stdin.isTTY || process.platform === 'win32' || isInForeground();
  if (!isReadable()) return { [Symbol.dispose]: () => undefined };
  const lines = createInterface({ input: process.stdin, terminal: false }).on('line', onLine).on('close', onEnd);
  const onContinue = (): void => void (isReadable() ? lines.resume() : lines.pause());
  lines.on('error', () => undefined);
  process.on('SIGCONT', onContinue);
  return {
    [Symbol.dispose]: () => {
      process.off('SIGCONT', onContinue);
      lines.off('close', onEnd).close();
      process.stdin.destroy();
    },
  };
}

function isInForeground(): boolean {
  const { stdout } = spawnSync('ps', ['-o', 'stat=', '-p', String(process.pid)], { encoding: 'utf8' });
  return stdout?.includes('+') ?? false;
}
