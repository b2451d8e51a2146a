import type { Host } from './host.ts';

const SHARDS = 3;
/** A fault that shows in every second run gets through the gate once in 256 times. */
const RUNS = { gate: 8, nightly: 20 };

/** Gitea refuses version 4, and GitHub version 3. */
const UPLOAD_VERSION = { gitea: 'v3', github: 'v4' };

export const setupFolderOf = ({ folder }: Host): string => `${folder}/actions/sr-tape`;

/** Older versions of Gitea give nothing for hashFiles, so git makes the key. */
export function formatSetupAction(targetFolder: string): string {
  return `# Written by "sr-tape init". Every job of the sr-tape workflow starts with this.
name: Set up
description: Installs Rust and sr-tape where the runner lacks them, and restores the build cache
runs:
  using: composite
  steps:
    - id: tools
      shell: bash
      run: |
        if ! command -v cargo; then
          curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
        fi
        if ! command -v sr-tape; then
          npm install --global "\${SR_TAPE_PACKAGE:?Install sr-tape on the runner, or set this variable to its git URL}"
        fi
        echo "lock=$(git ls-files --stage '*Cargo.lock' | git hash-object --stdin)" >> "$GITHUB_OUTPUT"
    - uses: actions/cache@v4
      with:
        path: |
          ~/.cargo/registry
          ~/.cache/sr-tape
          ${targetFolder}
        key: cargo-\${{ github.job }}-\${{ steps.tools.outputs.lock }}
        restore-keys: cargo-\${{ github.job }}-
`;
}

export function formatWorkflow(host: Host, usesLfs: boolean): string {
  const start = (...settings: string[]): string => {
    const all = [...settings, ...(usesLfs ? ['lfs: true'] : [])];
    const given = all.length > 0 ? `\n        with: { ${all.join(', ')} }` : '';
    return `    runs-on: ${JSON.stringify(host.runsOn)}
    steps:
      - uses: actions/checkout@v4${given}
      - uses: ./${setupFolderOf(host)}`;
  };
  const make = (...targets: string[]): string => targets.map((target) => `      - run: make ${target}`).join('\n');
  const makeAnyway = (...targets: string[]): string =>
    targets.map((target) => `      - if: always()\n        run: make ${target}`).join('\n');
  const onPullRequest = (needs: string): string => `    if: github.event_name == 'pull_request'\n    needs: ${needs}`;
  const matrix = `    strategy:
      fail-fast: false
      matrix:
        shard: [${Array.from({ length: SHARDS }, (_, index) => index + 1).join(', ')}]`;
  const reportFlags = '--junit reports/junit.xml --markdown reports/summary.md --html reports';
  const keepReports = (name: string): string => `      - if: always()
        run: if [ -f reports/summary.md ]; then cat reports/summary.md >> "\${GITHUB_STEP_SUMMARY:-/dev/null}"; fi
      - if: always()
        uses: actions/upload-artifact@${UPLOAD_VERSION[host.name]}
        with:
          name: ${name}
          path: reports`;
  return `# Written by "sr-tape init --host ${host.name}". The runner needs Node, make, a C compiler and what your client's targets use.
name: sr-tape

on:
  push:
    branches: ['**']
  pull_request:
  schedule:
    - cron: '0 3 * * *'

env:
  SR_TAPE_PACKAGE: \${{ vars.SR_TAPE_PACKAGE }}

jobs:
  # Tier 1: every push.
  commit-checks:
${start()}
${make('lint-server', 'lint-client', 'validate-content', 'check-fact-ids')}

  # Tier 2: the gate for a merge.
  server-build-test:
${onPullRequest('commit-checks')}
${start()}
${make('build-server', 'test-server', 'fixtures-check')}

  client-build-test:
${onPullRequest('server-build-test')}
${start()}
${make('build-client', 'test-client')}

  tapes:
${onPullRequest('server-build-test')}
${matrix}
${start('fetch-depth: 0')}
      - run: |
          good=$(git merge-base HEAD "origin/$BASE")
          make tapes SUITE_FLAGS="--good $good --runs ${RUNS.gate} --shard $SHARD ${reportFlags}"
        env:
          BASE: \${{ github.base_ref }}
          SHARD: \${{ matrix.shard }}/${SHARDS}
${keepReports(`tapes-\${{ matrix.shard }}`)}

  # What the branch changed, what no tape ran of that, and a short hunt for it.
  summary:
${onPullRequest('server-build-test')}
${start('fetch-depth: 0')}
      - run: make pr-summary BASE="origin/$TARGET" RUNS=1 REPORTS=reports KEEP=reports
        env:
          TARGET: \${{ github.base_ref }}
${keepReports('summary')}

  # Tier 3: slow checks. Each one runs, and any failure fails the job.
  nightly:
    if: github.event_name == 'schedule'
${start()}
${make('build')}
${makeAnyway('test', 'test-layer3', `tapes SUITE_FLAGS="--runs ${RUNS.nightly} ${reportFlags}"`, 'golden-diff', 'perf-baseline')}
${keepReports('nightly')}

  # Each shard of each night plays from another seed.
  hunt:
    if: github.event_name == 'schedule'
${matrix}
${start()}
      - run: make hunt HUNT_FLAGS="--seed $(date +%Y%m%d)\${{ matrix.shard }} --out reports"
${keepReports(`hunt-\${{ matrix.shard }}`)}
`;
}
