import { type Finding, Findings } from '../../wire/findings.ts';
import type { Direction } from '../../wire/profile.ts';
import { noteOf } from '../note.ts';
import type { Workspace } from '../store.ts';

export interface LintResult {
  findings: Finding[];
  steps: number;
}

export async function lintTape({ store, profile, reporter }: Workspace, reference: string): Promise<LintResult> {
  await using tape = await store.open(reference);
  const findings = new Findings(profile, { isThorough: true });
  const unframed = new Map<Direction, string>();
  for await (const record of tape.records()) {
    const { kind, step, data } = record;
    const note = noteOf(record);
    const direction = kind.endsWith('input') || kind.startsWith('client') ? 'client' : 'server';
    const reason = unframed.get(direction);
    if (note?.type === 'unframed') unframed.set(note.direction, note.reason);
    else if (kind.endsWith('snapshot') || kind.endsWith('input')) findings.addFrame(direction, step, data);
    else if (kind.endsWith('partial')) findings.addPartial(direction, step, data);
    else if (kind.endsWith('raw') && reason && unframed.delete(direction))
      findings.addUnframed(direction, step, reason, data);
    if (kind !== 'snapshot') continue;
    reporter.signal?.throwIfAborted();
    reporter.progress(`Checking: step ${step + 1} of ${tape.steps}`);
  }
  return { findings: findings.list(), steps: tape.steps };
}
