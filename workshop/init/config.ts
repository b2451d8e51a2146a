import type { Game } from './game.ts';

export const BUILD_NAMES = { debug: 'current', release: 'current-release' };

export function formatConfig({ crate, targets }: Game, run: string): string {
  const folder = JSON.stringify(crate);
  const generator = 'fixtures:\n  generators:\n    - { command: make fixtures, dir: client/tests/fixtures }\n';
  return `builds:
  ${BUILD_NAMES.debug}: { command: ${run}, cwd: ${folder} }
  ${BUILD_NAMES.release}: { command: ${run} --release, cwd: ${folder} }

# How a git revision is built and started, for bisect and for --against <branch>.
build: ${JSON.stringify(`cd "${crate}" && cargo build`)}
server: ${BUILD_NAMES.debug}

golden:
  against: ${BUILD_NAMES.debug}
  scenarios:
    gauntlet:
${targets.has('fixtures') ? `\n${generator}` : ''}`;
}
