import type { ReplayOptions } from '../../replayer/options.ts';

export interface HuntOptions extends ReplayOptions {
  /** The whole time, in ms, with shrinking and without builds. */
  for?: number;
  /** How many updates of the build to spend on exploring, with the runs that check them. */
  steps?: number;
  seed: number;
  jobs: number;
  /** The folder for findings. */
  out: string;
  /** A folder for the scripts that reach the most. */
  keep?: string;
  /** A script that the good build plays otherwise would fail a suite, so it goes to `out`. */
  keepsOnlyAgreed?: boolean;
  /** Starts the server with another `--seed` in each round. */
  varySeed?: boolean;
  /** Presses keys at random, as a yardstick. */
  random?: boolean;
}
