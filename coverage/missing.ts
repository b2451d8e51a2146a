import { SrTapeError } from '../base/error.ts';

export const NO_COVERAGE = 'no-coverage';

/** `why` ends the sentence, and may add advice. */
export function noCoverage(build: string, why: string): SrTapeError {
  return new SrTapeError(NO_COVERAGE, `The coverage of ${build} cannot be measured: ${why}`);
}
