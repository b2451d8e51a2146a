import { SrTapeError } from '../base/error.ts';
import { type Path, PathPattern } from './path.ts';

/** What may differ without counting. With none of these, a comparison is exact. */
export interface RuleSpec {
  ignore?: string[];
  /** Fields that only the second run has. */
  ignoreAdded?: boolean;
  unordered?: string[];
  /** `N` for every float, or `PATH=N` for every number under a path. */
  tolerance?: string[];
  /** Equal values in different encodings count as a difference. */
  bytes?: boolean;
}

/** `name` is the flag as a user would type it. */
interface Rule {
  name: string;
  pattern: PathPattern;
}

export interface Tolerance {
  name: string;
  amount: number;
}

export const IGNORE_ADDED = '--ignore-added';

export class Rules {
  readonly bytes: boolean;
  readonly ignoresAdded: boolean;
  readonly names: string[];
  readonly #spec: RuleSpec;
  readonly #ignore: Rule[];
  readonly #unordered: Rule[];
  readonly #tolerances: (Tolerance & { pattern: PathPattern | undefined })[];

  constructor(spec: RuleSpec = {}) {
    const rulesOf = (flag: string, paths: string[] = []): Rule[] =>
      paths.map((path) => ({ name: `${flag} ${path}`, pattern: new PathPattern(path) }));
    this.#spec = spec;
    this.bytes = spec.bytes ?? false;
    this.ignoresAdded = spec.ignoreAdded ?? false;
    this.#ignore = rulesOf('--ignore', spec.ignore);
    this.#unordered = rulesOf('--unordered', spec.unordered);
    this.#tolerances = (spec.tolerance ?? []).map(parseTolerance);
    const named = [...this.#ignore, ...this.#unordered, ...this.#tolerances].map(({ name }) => name);
    this.names = [...new Set(this.ignoresAdded ? [...named, IGNORE_ADDED] : named)];
  }

  alsoIgnoring(paths: string[]): Rules {
    return new Rules({ ...this.#spec, ignore: [...(this.#spec.ignore ?? []), ...paths] });
  }

  /** Without the rules that are about the wire. */
  ofValuesOnly(): Rules {
    return new Rules({ ...this.#spec, bytes: false, ignoreAdded: false });
  }

  ignoring(path: Path): string | undefined {
    return this.#ignore.find(({ pattern }) => pattern.covers(path))?.name;
  }

  unordering(path: Path): string | undefined {
    return this.#unordered.find(({ pattern }) => pattern.selects(path))?.name;
  }

  /** The most by which a number may differ at a path, whichever items that leads through. */
  widestTolerance(path: Path): number {
    const fitting = this.#tolerances.filter(({ pattern }) => !pattern || pattern.covers(path));
    return Math.max(0, ...fitting.map(({ amount }) => amount));
  }

  /** The last rule for the path, or else the last for all floats. A blanket rule must not blur ids and ticks. */
  tolerance(path: Path, isFloat: boolean): Tolerance | undefined {
    const forPath = this.#tolerances.findLast(({ pattern }) => pattern?.covers(path));
    return forPath ?? (isFloat ? this.#tolerances.findLast(({ pattern }) => !pattern) : undefined);
  }
}

function parseTolerance(text: string): Tolerance & { pattern: PathPattern | undefined } {
  const split = text.lastIndexOf('=');
  const digits = text.slice(split + 1).trim();
  const amount = Number(digits);
  if (digits === '' || !Number.isFinite(amount) || amount < 0) {
    throw new SrTapeError('bad-tolerance', `A tolerance is N or PATH=N, such as entities[*].x=0.01, not "${text}".`);
  }
  const pattern = split < 0 ? undefined : new PathPattern(text.slice(0, split));
  return { name: `--tolerance ${text}`, amount, pattern };
}
