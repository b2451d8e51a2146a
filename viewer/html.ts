import { messageOf } from '../base/error.ts';
import { writeFileWhole } from '../store/outputs.ts';
import type { PageWriter } from '../verdict/result.ts';

/** It does not throw, so that a failure never costs the verdict. */
export const writePage: PageWriter = async (path, { result, expected, actual, criteria }, warn) => {
  try {
    const [{ offlineDocument }, { Pair }] = await Promise.all([import('./offline.ts'), import('./pair.ts')]);
    const pair = new Pair(expected ? [expected, actual] : [actual], criteria);
    if (pair.steps === 0) return warn(`${path} was not written, since there is no snapshot to show.`);
    // After a crash, the step that never came is the one with the fatal input.
    const lastStep = 'failure' in result && result.failure ? result.failure.step : result.steps - 1;
    const focusStep = result.firstDivergence?.step ?? Math.max(0, Math.min(lastStep, pair.steps - 1));
    await writeFileWhole(path, await offlineDocument(pair, result, focusStep));
  } catch (error) {
    const message = `${path} was not written. ${messageOf(error)}`;
    result.unsaved.push(message);
    warn(message);
  }
};
