import { type Finding, Findings } from '../../wire/findings.ts';
import { noteOf } from '../note.ts';
import type { Workspace } from '../store.ts';

export interface LintResult {
  findings: Finding[];
  steps: number;
}

export async function lintTape({ store, profile, reporter }: Workspace, reference: string): Promise<LintResult> {
  await using tape = await store.open(reference);
  const findings = new Findings(profile, { isThorough: true });
  for await (const record of tape.records()) {
    const { kind, step, data } = record;
    const note = noteOf(record);
    const direction = kind.endsWith('input') || kind.startsWith('client') ? 'client' : 'server';
    if (note?.type === 'unframed') findings.addUnframed(note.direction, note.reason);
    else if (kind.endsWith('snapshot') || kind.endsWith('input')) findings.addFrame(direction, step, data);
    else if (kind.endsWith('partial')) findings.addPartial(direction, step, data);
    else if (kind.endsWith('raw')) findings.addRaw(direction, step, data);
    if (kind !== 'snapshot') continue;
    reporter.signal?.throwIfAborted();
    reporter.progress(`Checking: step ${step + 1} of ${tape.steps}`);
  }
  return { findings: findings.list(), steps: tape.steps };
}
