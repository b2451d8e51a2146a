/** A failure that the user can act on. `code` is stable; the message names the cause and the next step. */
export class StoreError extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.name = 'StoreError';
    this.code = code;
  }
}

/** What went wrong, from an error of the file system or of LevelDB, which wraps its causes. */
export function causeOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error.cause) return causeOf(error.cause);
  return /ENOSPC|No space left/.test(error.message) ? 'the disk is full' : error.message;
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

/** Stored bytes that do not hold what they should. Whoever catches it adds which tape they are from. */
export function damage(what: string): StoreError {
  return new StoreError('damaged-tape', what);
}
