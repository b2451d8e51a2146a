import type { RecordOptions } from '../../recorder/record.ts';
import type { RunOptions } from '../../replayer/options.ts';

/** The flags of `record`, with those that take its server to a moment. */
export interface PlayOptions extends RecordOptions, Pick<RunOptions, 'until' | 'saves' | 'pace' | 'stallTimeout'> {
  /** A tape or a JSONL file. Each connection plays on from its end, or from `until`. */
  resume?: string;
  /** The command line that rebuilds the server. */
  build?: string;
}
