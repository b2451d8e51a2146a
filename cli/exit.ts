import type { DiffResult } from '../verdict/result.ts';

export const EXIT = { holds: 0, differs: 1, cannotTell: 2, gitBisectSkip: 125, interrupted: 130 } as const;

/** For a command that found nothing wrong. */
export function exitIfSaved(unsaved: string[]): number {
  return unsaved.length > 0 ? EXIT.cannotTell : EXIT.holds;
}

export function exitCodeOf({ verdict, unsaved }: DiffResult): number {
  if (verdict === 'identical' || verdict === 'recorded') return exitIfSaved(unsaved);
  return verdict === 'inconclusive' ? EXIT.cannotTell : EXIT.differs;
}

export function exitIfNot(holds: boolean): number {
  return holds ? EXIT.holds : EXIT.differs;
}
