import type { Game } from './game.ts';

export const BUILD_NAMES = { debug: 'current', release: 'current-release' };

const SHARDS = 3;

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

export function formatWorkflow({ crate }: Game): string {
  const checkout = '      - uses: actions/checkout@v4';
  const make = (...targets: string[]): string => targets.map((target) => `      - run: make ${target}`).join('\n');
  const cache = `      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            ${crate}/target
          key: cargo-\${{ hashFiles('**/Cargo.lock') }}`;
  const onPullRequest = (needs: string): string =>
    `    if: github.event_name == 'pull_request'\n    needs: ${needs}\n    runs-on: self-hosted`;
  return `# Written by "sr-tape init". The runner needs sr-tape, make, Rust and Godot.
name: CI

on:
  push:
    branches: ['**']
  pull_request:
    branches: [main]
  schedule:
    - cron: '0 3 * * *'

jobs:
  # Tier 1: every push.
  commit-checks:
    runs-on: self-hosted
    steps:
${checkout}
${make('lint-server', 'lint-client', 'validate-content', 'check-fact-ids')}

  # Tier 2: the gate for a merge.
  server-build-test:
${onPullRequest('commit-checks')}
    steps:
${checkout}
${cache}
${make('build-server', 'test-server', 'fixtures-check')}

  client-build-test:
${onPullRequest('server-build-test')}
    steps:
${checkout}
${make('build-client', 'test-client')}

  tapes:
${onPullRequest('server-build-test')}
    strategy:
      fail-fast: false
      matrix:
        shard: [${Array.from({ length: SHARDS }, (_, index) => index + 1).join(', ')}]
    steps:
${checkout}
${cache}
      - run: make tapes
        env:
          SUITE_FLAGS: --shard \${{ matrix.shard }}/${SHARDS} --junit reports/junit.xml --markdown reports/summary.md --html reports
      - if: always()
        run: if [ -f reports/summary.md ]; then cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"; fi
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: tapes-\${{ matrix.shard }}
          path: reports

  # Tier 3: slow checks, which block nothing.
  nightly:
    if: github.event_name == 'schedule'
    runs-on: self-hosted
    steps:
${checkout}
${make('build', 'test', 'test-layer3')}
      - run: make tapes SUITE_FLAGS="--runs 3"
      - run: make golden-diff || echo "::warning::The golden files differ"
      - run: make perf-baseline || echo "::warning::A benchmark is slower than its baseline"
`;
}
