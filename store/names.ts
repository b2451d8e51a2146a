import { SrTapeError } from '../base/error.ts';
import { formatJson } from '../wire/json-write.ts';

/** Refuses a name by which its tape could not be found again. */
export function checkedName(name: string | undefined): string | undefined {
  if (name === undefined || !/^(latest|\s*|-.*|.*\.(srtape|jsonl?|ndjson|txt))$|\p{Cc}/iu.test(name)) return name;
  throw new SrTapeError(
    'bad-name',
    `${formatJson(name)} cannot name a tape, since commands would take it for something else.`,
  );
}
