import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../base/package.ts';
import { repositoryIn } from './repository.ts';
import type { Sandbox } from './sandbox.ts';

/** Makes a game with so many commits after the first, on `test/peers/c/dice.c`. `faultsAt` gives a commit's faults, or `broken`. */
export async function diceGame(box: Sandbox, length: number, faultsAt: (commit: number) => string) {
  const [server, log] = [join(box.root, 'dice'), join(box.root, 'builds')];
  execFileSync('cc', ['-o', server, join(PACKAGE_ROOT, 'test', 'peers', 'c', 'dice.c')]);
  const { git, commit } = repositoryIn(box);
  box.write('.gitignore', 'recordings\n');
  box.write('sr-tape.yaml', `build: git rev-parse HEAD >> ${log} && ! grep -q broken server.sh\nserver: server.sh\n`);
  box.write('idle.jsonl', '\n'.repeat(20));
  const commitWith = (faults: string, subject = 'a change'): string => {
    box.write('server.sh', `#!/bin/sh\nexec ${server} ${faults}\n`, 0o755);
    return commit(subject);
  };
  const commits = Array.from({ length: length + 1 }, (_, number) => commitWith(faultsAt(number), `change ${number}`));
  await box.run('replay', 'idle.jsonl', '--against', server, '--name', 'tape');
  const bisect = (...flags: string[]) =>
    box.json('bisect', 'tape', '--good', commits[0] ?? '', '--bad', 'HEAD', ...flags);
  return { git, commitWith, commits, bisect, builds: (): string[] => box.read('../builds').trim().split('\n') };
}
