/** How long work talks to whoever waits for it. */
export interface Reporter {
  /** A line that stays. */
  warn: Warn;
  /** A line that the next one replaces. Cheap to call often. */
  progress(text: string): void;
  /** Aborting it ends the work, with every process that it started. */
  signal?: AbortSignal;
}

export const SILENT: Reporter = { warn: () => undefined, progress: () => undefined };

export type Warn = (message: string) => void;
