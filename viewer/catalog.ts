// The tapes that a viewer may read, and what each is shown beside.
import { isDeepStrictEqual } from 'node:util';
import { messageOf, SrTapeError } from '../base/error.ts';
import { criteriaOf, type Project, rulesOf } from '../config/project.ts';
import { type RuleSpec, Rules } from '../differ/rules.ts';
import type { Criteria } from '../differ/snapshot.ts';
import { listTapes } from '../store/care/listing.ts';
import { isBeingWritten } from '../store/folder.ts';
import { digestOf, resultIn, type StoredResult } from '../store/result.ts';
import type { Tape } from '../store/tape.ts';
import type { Notice, Overview, TapeCard } from './model.ts';
import { overviewOf } from './overview.ts';
import { Pair } from './pair.ts';

/** A run as its verdict saw it; or else one tape, or two under the viewer's own rules. */
export type Choice = { run: string } | { a: string; b?: string };

export interface OpenPair {
  pair: Pair;
  overview: Overview;
}

export class TapeCatalog {
  /** Paths by the id under which the page knows them. */
  readonly #files = new Map<string, string>();
  readonly #project: Project;
  readonly #criteria: Criteria;
  readonly #hasOwnRules: boolean;

  constructor(project: Project, rules: RuleSpec) {
    this.#project = project;
    this.#criteria = criteriaOf(project, rules);
    this.#hasOwnRules = !areSameRules(this.#criteria.rules, new Rules(rulesOf(project, {})));
  }

  /** What the command line names. A run alone is shown beside what it was compared with. */
  async choose(references: string[]): Promise<Choice | undefined> {
    const ids: string[] = [];
    for (const reference of references) {
      await using tape = await this.#project.store.open(reference);
      ids.push(this.#idOf(tape));
      if (references.length > 1 || tape.header.role !== 'run') continue;
      if (!this.#hasOwnRules) return { run: this.#idOf(tape) };
      await using expected = await this.#expectedBy(tape).catch(() => undefined);
      if (expected) ids.unshift(this.#idOf(expected));
    }
    const [a, b] = ids;
    return a === undefined ? undefined : { a, ...(b && { b }) };
  }

  async cards(): Promise<TapeCard[]> {
    const cards = (await listTapes(this.#project)).map((tape): TapeCard => {
      const { id, name, steps, verdict, createdAt = '', comparedWith = null, problem, live, complete } = tape;
      const state = problem ? `damaged: ${problem}` : live ? 'being recorded' : complete ? null : 'incomplete';
      const source = tape.role === 'run' ? (tape.source ?? '') : null;
      return { id, name, build: tape.server?.build ?? '', createdAt, steps, source, comparedWith, verdict, state };
    });
    for (const [id, name] of this.#files) {
      const card = { id, name, build: '', createdAt: '', steps: 0, source: null, comparedWith: null, verdict: null };
      try {
        await using tape = await this.#project.store.open(name);
        const [{ server, createdAt }, verdict] = [tape.header, resultIn(tape.annotations)?.verdict ?? null];
        cards.push({ ...card, build: server.build, createdAt, steps: tape.steps, verdict, state: null });
      } catch (error) {
        cards.push({ ...card, state: messageOf(error) });
      }
    }
    return cards;
  }

  /** The caller closes the pair's tapes. */
  async open(choice: Choice): Promise<OpenPair> {
    const notices: Notice[] = [];
    const pair = await ('run' in choice ? this.#openRun(choice.run, notices) : this.#openTapes(choice, notices));
    try {
      return {
        pair,
        overview: overviewOf(pair, notices, await Promise.all(pair.tapes.map((tape) => this.#isLive(tape)))),
      };
    } catch (error) {
      for (const tape of pair.tapes) await tape.close();
      throw error;
    }
  }

  async #openRun(id: string, notices: Notice[]): Promise<Pair> {
    const run = await this.#project.store.open(await this.#referenceOf(id));
    const result = resultIn(run.annotations);
    const expected = await this.#expectedBy(run).catch((error: unknown) => {
      notices.push({ text: `It is shown without what it was compared with. ${messageOf(error)}` });
    });
    if (!result && run.header.role === 'run')
      notices.push({ text: 'This run was stored without a verdict. Replay its tape again to get one.' });
    if (result?.verdict === 'identical' && !result.expected)
      notices.push({ text: 'The run that it was compared with showed the same, and was not kept.' });
    const criteria = result ? { ...this.#criteria, rules: new Rules(result.rules) } : this.#criteria;
    return new Pair(expected ? [expected, run] : [run], criteria, result);
  }

  async #openTapes({ a, b }: { a: string; b?: string }, notices: Notice[]): Promise<Pair> {
    const [{ store }, first] = [this.#project, await this.#referenceOf(a)];
    const tapes = b === undefined ? [await store.open(first)] : await store.openPair(first, await this.#referenceOf(b));
    const result = resultIn((tapes.at(-1) as Tape).annotations);
    const isJudged =
      result &&
      (tapes.length > 1 ? isExpected(tapes[0] as Tape, result) : result.expected === null) &&
      areSameRules(this.#criteria.rules, new Rules(result.rules));
    if (result && !isJudged)
      notices.push({ text: `This is not the comparison that gave the verdict "${result.verdict}".`, run: b ?? a });
    return new Pair(tapes, this.#criteria, isJudged ? result : undefined);
  }

  async #expectedBy({ annotations, header }: Tape): Promise<Tape | undefined> {
    const [{ store }, result] = [this.#project, resultIn(annotations)];
    if (!result) {
      const id = header.role === 'run' ? (header.comparedWith ?? header.source) : null;
      return id !== null && (await store.has(id)) ? store.open(id) : undefined;
    }
    if (!result.expected) return undefined;
    const { reference, digest } = result.expected;
    const tape = await store.open(digest === null ? await this.#referenceOf(reference) : reference);
    if (isExpected(tape, result)) return tape;
    await tape.close();
    throw new SrTapeError('no-such-tape', `${reference} has been replaced since.`);
  }

  async #isLive({ summary, label }: Tape): Promise<boolean> {
    const entries = summary.complete ? [] : await this.#project.store.entries();
    return entries.some(({ id, manifest }) => id === label && manifest && isBeingWritten(manifest));
  }

  #idOf({ label, header }: Tape): string {
    if (label === header.id) return label;
    const id = [...this.#files].find(([, path]) => path === label)?.[0] ?? `file-${this.#files.size + 1}`;
    this.#files.set(id, label);
    return id;
  }

  async #referenceOf(id: string): Promise<string> {
    const reference = this.#files.get(id) ?? ((await this.#project.store.has(id)) ? id : undefined);
    if (reference === undefined) throw new SrTapeError('no-such-tape', `There is no tape ${id} in the store.`);
    return reference;
  }
}

function isExpected(tape: Tape, { expected }: StoredResult): boolean {
  return expected?.digest ? expected.digest === digestOf(tape) : expected?.reference === tape.header.id;
}

function areSameRules(left: Rules, right: Rules): boolean {
  return left.bytes === right.bytes && isDeepStrictEqual(left.names, right.names);
}
