/** A failure that the user can act on. `code` is stable; the message names the cause and the next step. */
export class SrTapeError extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.name = 'SrTapeError';
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** LevelDB wraps its causes. */
function rootCause(error: unknown): unknown {
  return error instanceof Error && error.cause ? rootCause(error.cause) : error;
}

/** LevelDB has no code for this, only the system's words. */
export function isDiskFull(error: unknown): boolean {
  return /ENOSPC|No space left/.test(messageOf(rootCause(error)));
}

/** What went wrong, from an error of the file system or of LevelDB. */
export function causeOf(error: unknown): string {
  return isDiskFull(error) ? 'the disk is full' : messageOf(rootCause(error));
}

/** For work that may fail for a named cause. An interrupt, or an error of sr-tape's own, is still thrown. */
export function orNothing<Result>(work: Promise<Result>, signal: AbortSignal | undefined): Promise<Result | undefined> {
  return work.catch((error: unknown) => {
    if (signal?.aborted || codeOf(error) === undefined) throw error;
    return undefined;
  });
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes(codeOf(error) ?? '');
}
