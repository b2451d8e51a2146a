import { SILENT } from '../../base/reporter.ts';
import { openProject, rulesOf } from '../../config/project.ts';
import { refuseInCi } from '../../corpus/ci.ts';
import { compareWithGolden } from '../../corpus/golden/compare.ts';
import { readGolden } from '../../corpus/golden/file.ts';
import { formatGoldenChanges } from '../../corpus/golden/report.ts';
import type { RuleSpec } from '../../differ/rules.ts';
import { writeFileWhole } from '../../store/outputs.ts';
import { formatGolden } from '../../wire/json-write.ts';
import { decodeSnapshot } from '../../wire/profile.ts';
import { checkedOptions, OPTIONS } from '../arguments.ts';
import { snapshotBytes } from '../plain.ts';

/** For `declare module 'vitest' { interface Matchers extends GoldenMatchers {} }`. */
export interface GoldenMatchers {
  /** Compares a snapshot, as bytes or as a plain value, with a golden JSON file. `SR_TAPE_UPDATE=1` rewrites the file. */
  toMatchGolden(path: string, rules?: RuleSpec): Promise<void>;
}

/** For `expect.extend`. */
export const goldenMatchers = {
  async toMatchGolden(
    received: unknown,
    path: string,
    rules: RuleSpec = {},
  ): Promise<{ pass: boolean; message(): string }> {
    const project = await openProject({}, SILENT);
    const { profile } = project;
    const payload = snapshotBytes(received, profile);
    if (process.env.SR_TAPE_UPDATE === '1') {
      refuseInCi('SR_TAPE_UPDATE=1');
      await writeFileWhole(path, formatGolden(decodeSnapshot(payload, profile)));
    }
    const { comparison, notes } = compareWithGolden(
      await readGolden(path, profile),
      payload,
      profile,
      rulesOf(project, checkedOptions(OPTIONS.rules, rules)),
    );
    const pass = comparison.result.firstDivergence === null;
    const lines = [
      `The snapshot differs from ${path}:`,
      ...formatGoldenChanges(comparison.result, { showsAll: true }),
      ...notes,
    ];
    return {
      pass,
      message: () =>
        pass
          ? `The snapshot matches ${path}.`
          : [...lines, 'If that is intended, run with SR_TAPE_UPDATE=1.'].join('\n'),
    };
  },
};
