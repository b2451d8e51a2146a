import type { Change } from '../../differ/change.ts';
import { type RuleSpec, Rules } from '../../differ/rules.ts';
import { RunComparison } from '../../differ/runs.ts';
import { notesOnRules } from '../../verdict/report/protocol.ts';
import { isNumber, numberOf } from '../../wire/access.ts';
import type { Profile } from '../../wire/profile.ts';
import { encode } from '../../wire/write.ts';
import type { Golden } from './file.ts';

export interface GoldenComparison {
  comparison: RunComparison;
  notes: string[];
}

export function compareWithGolden(
  golden: Golden,
  payload: Buffer,
  profile: Profile,
  rules: RuleSpec,
): GoldenComparison {
  const comparison = new RunComparison({ profile, rules: new Rules(rules), expectedIsJson: true });
  comparison.add(encode(golden.snapshot), payload);
  const changes = comparison.result.firstDivergence?.changes ?? [];
  if (changes.length === 0) return { comparison, notes: [] };
  return { comparison, notes: [...(isRounding(changes) ? [ROUNDING_NOTE] : []), ...notesOnRules(comparison, profile)] };
}

const ROUNDING_NOTE =
  'Only integers past 2^53 differ, and only as rounding would make them. jq 1.6 does that: write the file without it.';

/** A rounded id makes its item look removed and added, so those are compared as wholes. */
function isRounding(changes: Change[]): boolean {
  const isLarge = (value: unknown): boolean => Math.abs(Number(value)) > Number.MAX_SAFE_INTEGER;
  const rounded = (path: string): string => path.replace(/(?<==)-?\d{16,}/g, (digits) => String(Number(digits)));
  const pathsOf = (kind: Change['kind']): string[] =>
    changes.flatMap((change) => (change.kind === kind ? [rounded(change.path)] : []));
  const [added, removed] = [pathsOf('added'), pathsOf('removed')];
  return changes.every(({ kind, path, expected, actual }) => {
    if (kind === 'added' || kind === 'removed') return (kind === 'added' ? removed : added).includes(rounded(path));
    return isNumber(expected) && typeof actual === 'bigint' && isLarge(actual) && numberOf(expected) === Number(actual);
  });
}
