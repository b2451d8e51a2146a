import { SrTapeError } from '../base/error.ts';

export const NO_WORLD = 'no-world';

/** `why` ends the sentence, and may add advice. */
export function noWorld(build: string, why: string): SrTapeError {
  return new SrTapeError(NO_WORLD, `The world of ${build} cannot be read: ${why}`);
}

export function holdsNoWorld(label: string): SrTapeError {
  return new SrTapeError(NO_WORLD, `${label} holds no world. Name a build to run it on, with --against.`);
}
