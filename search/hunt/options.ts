import type { ReplayOptions } from '../../replayer/options.ts';

export interface HuntOptions extends ReplayOptions {
  /** How long to explore, in ms. */
  for?: number;
  /** How many updates of the build to spend on exploring, with the runs that check them. */
  steps?: number;
  seed: number;
  jobs: number;
  /** The folder for findings. */
  out: string;
  /** A folder for the scripts that reach the most. */
  keep?: string;
  /** Starts the server with another `--seed` in each round. */
  varySeed?: boolean;
  /** Presses keys at random, as a yardstick. */
  random?: boolean;
}
