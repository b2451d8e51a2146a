import { SrTapeError } from '../../base/error.ts';
import { readTextFile } from '../../base/text-file.ts';
import { JsonError, parseJsonValues } from '../../wire/json-read.ts';
import type { Profile } from '../../wire/profile.ts';
import { Float, type Integer, isInteger, type Value, WireMap } from '../../wire/value.ts';

export interface Golden {
  path: string;
  snapshot: Value;
  tick: Integer | undefined;
}

/** Reads one snapshot as JSON. Of several, as `--json | jq -S .` leaves them, the last counts. */
export async function readGolden(path: string, profile: Profile): Promise<Golden> {
  let snapshot: Value | undefined;
  try {
    for (snapshot of parseJsonValues(await readTextFile(path), profile.limits.depthMax));
  } catch (error) {
    throw error instanceof JsonError ? badGolden(`${path}:${error.line}:${error.column}`, error.message) : error;
  }
  if (snapshot === undefined) throw badGolden(path, 'it is empty');
  if (!(snapshot instanceof WireMap) && !Array.isArray(snapshot))
    throw badGolden(path, 'it holds no snapshot, which would be a JSON object');
  const tick = snapshot instanceof WireMap ? snapshot.get(profile.fieldNames.tick) : undefined;
  const isWhole = tick instanceof Float && Number.isSafeInteger(tick.value);
  return { path, snapshot, tick: isWhole ? tick.value : isInteger(tick) ? tick : undefined };
}

function badGolden(where: string, cause: string): SrTapeError {
  return new SrTapeError('bad-golden', `${where}: ${cause}.`);
}
