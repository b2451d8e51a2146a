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

/** Notices with the same `topic` say the same thing, perhaps with other figures. */
export type Warn = (message: string, topic?: string) => void;

export function withoutRepeats(warn: Warn): Warn {
  const topics = new Set<string>();
  return (message, topic = message) => {
    if (!topics.has(topic)) warn(message);
    topics.add(topic);
  };
}
