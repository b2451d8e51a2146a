import { plural } from '../base/units.ts';
import { describeMoment } from '../base/wording.ts';
import type { Finding } from './findings.ts';

export function formatFinding(finding: Finding): string {
  const { severity, kind, direction, path, count, firstStep, firstTick, zone, bytes, message } = finding;
  const what = `${severity.padEnd(5)} ${kind}${zone ? ` (${zone})` : ''} from the ${direction}${path ? ` at ${path}` : ''}`;
  const isAnswer = direction === 'client' && firstTick !== null;
  const when = isAnswer ? `at tick ${firstTick} (for step ${firstStep})` : `at ${describeMoment(firstStep, firstTick)}`;
  const spaced = bytes.replace(/(..)(?!$)/g, '$1 ');
  return `${what}: ${plural(count, 'time')}, first ${when}\n      ${spaced && `${spaced}: `}${message}`;
}

export function countFindings(findings: Finding[]): string {
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  return `${plural(errors, 'error')}, ${plural(findings.length - errors, 'note')}`;
}

export function formatFindings(findings: Finding[], steps: number): string {
  return `${[...findings.map(formatFinding), `${countFindings(findings)} in ${plural(steps, 'step')}`].join('\n')}\n`;
}
