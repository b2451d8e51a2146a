// A misspelt path is absent from every snapshot, so a condition that wants it absent would hold for ever.
import { printable } from '../../base/wording.ts';
import type { PathPattern } from '../../differ/path.ts';
import { field } from '../../wire/access.ts';
import type { Value } from '../../wire/value.ts';
import type { Condition } from './schema.ts';

interface Wanted {
  /** The checklist's file and line. */
  place: string;
  path: PathPattern;
  hasPath: boolean;
  /** The names under `has` that no value at the path has had. */
  fields: string[];
}

/** What a checklist's conditions name, and no snapshot has had so far. */
export class UnseenPaths {
  #wanted: Wanted[] = [];

  add({ path, has = {} }: Condition, place: string): void {
    this.#wanted.push({ place, path, hasPath: false, fields: Object.keys(has) });
  }

  get isEmpty(): boolean {
    return this.#wanted.length === 0;
  }

  observe(valuesAt: (path: PathPattern) => Value[]): void {
    for (const wanted of this.#wanted) {
      const values = valuesAt(wanted.path);
      wanted.hasPath ||= values.length > 0;
      wanted.fields = wanted.fields.filter((name) => values.every((value) => field(value, name) === undefined));
    }
    this.#wanted = this.#wanted.filter(({ hasPath, fields }) => !hasPath || fields.length > 0);
  }

  get notes(): string[] {
    return this.#wanted.map(({ place, path, hasPath, fields }) => {
      const what = hasPath ? `${fields.join(' or ')} at ${path.text}` : path.text;
      return `${place}: no snapshot has ${printable(what)}. Check its spelling.`;
    });
  }
}
