import { shellWord } from '../../base/shell.ts';
import type { Game } from './game.ts';

export const FRAGMENT_NAME = 'sr-tape.mk';

/** As separate calls, so that the chain stops at its first failure also under `make -j`. */
const chain = (targets: string, closing?: string): string[] => [
  ...targets.split(' ').map((target) => `@$(MAKE) --no-print-directory ${target}`),
  ...(closing ? [`@echo "${closing}"`] : []),
];

function sharedTargets(game: Game): Record<string, string[]> {
  const content = (flags: string): string[] => [
    `$(if $(CONTENT),$(SR_TAPE) content "$(CONTENT)"${flags},@echo "CONTENT is not set, so there is none to check.")`,
  ];
  const measure = game.hasPerfTest
    ? '(cd "$(SERVER)" && cargo test --release --test gauntlet_perf -- --ignored --nocapture) > $(PERF_RESULTS) 2>&1'
    : 'for tape in "$(TAPES)"/*.srtape; do $(SR_TAPE) perf run "$$tape" --against "$(SR_RELEASE)" || exit 2; done > $(PERF_RESULTS)';
  const perf = (command: string): string[] => [
    '@mkdir -p $(dir $(PERF_RESULTS))',
    measure,
    `$(SR_TAPE) perf ${command} $(PERF_RESULTS)`,
  ];
  return {
    'pre-pr': chain(
      'lint build test validate-content check-fact-ids fixtures-check pr-summary',
      '=== PRE-PR: ALL CHECKS PASSED ===',
    ),
    'pre-pr-server': chain(
      'lint-server build-server test-server fixtures-check pr-summary',
      'Server pre-PR checks PASSED.',
    ),
    'pre-pr-client': chain('lint-client build-client test-client', 'Client pre-PR checks PASSED.'),
    'pre-pr-content': chain('validate-content check-fact-ids', 'Content pre-PR checks PASSED.'),
    'pre-pr-deep': chain(
      'pre-pr test-layer3 perf-baseline golden-diff',
      '=== DEEP VERIFICATION: ALL CHECKS PASSED ===',
    ),
    tapes: ['$(SR_TAPE) suite "$(TAPES)" --against "$(SR_BUILD)" --runs $(RUNS) $(SUITE_FLAGS)'],
    'pr-summary': [
      [
        '$(SR_TAPE) suite "$(TAPES)" --against "$(SR_BUILD)" --runs $(RUNS) --pull-request $(BASE) --hunt $(PR_HUNT_TIME) --keep "$(KEEP)"',
        '--out "$(REPORTS)/findings" --html "$(REPORTS)" --markdown "$(REPORTS)/summary.md" --coverage "$(REPORTS)/lcov.info" $(SUITE_FLAGS)',
      ].join(' \\\n\t\t'),
    ],
    hunt: ['$(SR_TAPE) hunt $(wildcard $(TAPES)/*.srtape) --against "$(SR_BUILD)" --for $(HUNT_TIME) $(HUNT_FLAGS)'],
    'validate-content': content(''),
    'check-fact-ids': content(' --fact-ids-only'),
    'fixtures-check': ['$(SR_TAPE) fixtures check --if-any'],
    'fixtures-client': ['$(SR_TAPE) fixtures harvest "$(TAPES)"/*.srtape --out "$(SERVER)/tests/gdscript"'],
    'golden-diff': ['$(SR_TAPE) golden diff --against "$(SR_BUILD)"'],
    'golden-update': ['$(SR_TAPE) golden update --against "$(SR_BUILD)"'],
    'perf-baseline': perf('compare'),
    'perf-baseline-update': perf('update'),
    'test-layer3': ['$(SR_TAPE) smoke "$(SR_BUILD)"'],
    checklist: ['$(SR_TAPE) checklist "$(CHECKLIST)" --out "$(CHECKLIST:.yaml=.md)"'],
  };
}

function gameTargets({ targets }: Game): Record<string, string[]> {
  const cargo = { lint: 'check', build: 'build', test: 'test' };
  return Object.fromEntries(
    Object.entries(cargo).flatMap(([step, command]) => [
      [step, chain(`${step}-server ${step}-client`)],
      [`${step}-server`, [`cd "$(SERVER)" && cargo ${command}`]],
      [`${step}-client`, [`@echo "There is no ${step}-client step${targets.has(step) ? ' of its own' : ' yet'}."`]],
    ]),
  );
}

/** Of the targets that sr-tape would provide, those that the game's Makefile has already. They stay the game's. */
export function shadowedTargets(game: Game): string[] {
  return Object.keys(sharedTargets(game)).filter((name) => game.targets.has(name));
}

export function formatFragment(game: Game, builds: { debug: string; release: string }): string {
  const rules = Object.entries({ ...sharedTargets(game), ...gameTargets(game) }).filter(
    ([name]) => !game.targets.has(name),
  );
  const variables = {
    SR_TAPE: 'sr-tape',
    SR_BUILD: builds.debug,
    SR_RELEASE: builds.release,
    SERVER: game.crate,
    CONTENT: game.content ?? '',
    TAPES: game.tapes,
    RUNS: 3,
    HUNT_TIME: '10m',
    PR_HUNT_TIME: '30s',
    BASE: '',
    KEEP: '$(TAPES)',
    REPORTS: '.cache/pr',
    CHECKLIST: 'tests/checklist.yaml',
    PERF_RESULTS: '.cache/perf.txt',
  };
  return `${[
    `# Written by "sr-tape init", and yours to edit. End the Makefile with: include ${shellWord(FRAGMENT_NAME)}`,
    ...Object.entries(variables).map(([name, value]) => `${name} ?= ${value}`.trimEnd()),
    `\n.PHONY: ${rules.map(([name]) => name).join(' ')}`,
    ...rules.map(([name, lines]) => `\n${name}:\n${lines.map((line) => `\t${line}`).join('\n')}`),
  ].join('\n')}\n`;
}
