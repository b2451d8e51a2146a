import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Sandbox } from './sandbox.ts';

/** Runs a command line in a real terminal, which then shows its exit code. */
export function terminalIn(box: Sandbox, line: string) {
  const tmux = (...args) =>
    execFileSync('tmux', ['-S', join(box.root, 'tmux'), ...args], { cwd: box.dir, env: box.env, encoding: 'utf8' });
  tmux('new-session', '-d', '-x', '100', '-y', '24', `${line}; echo "exit $?"; read line`);
  return {
    shows: (pattern) => expect.poll(() => tmux('capture-pane', '-p'), { timeout: 60_000 }).toMatch(pattern),
    type: (...keys) => tmux('send-keys', ...keys),
    [Symbol.dispose]: () => tmux('kill-server'),
  };
}
