import { execFileSync } from 'node:child_process';
import type { Sandbox } from './sandbox.ts';

/** A git repository in a sandbox's folder. */
export function repositoryIn(box: Sandbox) {
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', '-c', 'commit.gpgsign=false'];
  const git = (...args: string[]): string =>
    execFileSync('git', [...identity, ...args], { cwd: box.dir, env: box.env, encoding: 'utf8', stdio: 'pipe' }).trim();
  git('init', '--quiet', '--initial-branch=main');
  return {
    git,
    commit(subject: string, files: Record<string, string> = {}): string {
      for (const [name, content] of Object.entries(files)) box.write(name, content);
      git('add', '--all');
      git('commit', '--quiet', '--allow-empty', '--message', subject);
      return git('rev-parse', 'HEAD');
    },
  };
}
