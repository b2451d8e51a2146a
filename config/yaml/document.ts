import {
  type Alias,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
} from 'yaml';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { readTextFile } from '../../base/text-file.ts';
import { printable } from '../../base/wording.ts';

export type Keys = readonly PropertyKey[];

export class YamlError extends SrTapeError {
  readonly line: number;

  constructor(name: string, line: number, problem: string) {
    super('bad-yaml', `${name}:${line}: ${problem}`);
    this.line = line;
  }
}

/** A YAML file that knows the line of each of its values. */
export class YamlFile {
  readonly name: string;
  readonly document: Document;
  readonly #lines = new LineCounter();

  /** Throws for broken YAML, naming the line. Only the game's files may have tags, such as serde's `!Variant`. */
  constructor(text: string, name: string, { allowsTags = false }: { allowsTags?: boolean } = {}) {
    this.name = name;
    // No-break spaces come with text pasted from a web page. YAML would take them for part of a key.
    const source = text.replace(/^[ \u00a0]+|(?<=[:-])\u00a0|[ \u00a0]+$/gm, (spaces) => ' '.repeat(spaces.length));
    this.document = parseDocument(source, { lineCounter: this.#lines, merge: true, prettyErrors: false });
    const [error] = this.document.errors;
    const tag = allowsTags ? undefined : this.#strayTag(source);
    if (tag && (!error || tag.line <= this.#lines.linePos(error.pos[0]).line)) {
      const problem = `YAML takes ${printable(tag.text)} for a tag, and would drop it`;
      throw new YamlError(name, tag.line, `${problem}. Put a value that starts with ! in quotes.`);
    }
    if (!error) return;
    const cause =
      error.code === 'MULTIPLE_DOCS' ? 'A second document starts here, and only one is read' : error.message;
    const { line } = this.#lines.linePos(error.pos[0]);
    const advice =
      error.code === 'BAD_DQ_ESCAPE'
        ? ' Put a Windows path in single quotes.'
        : quotingAdvice(source.split('\n')[line - 1]);
    throw new YamlError(name, line, `${cause}.${advice}`);
  }

  static async read(path: string, name: string = path): Promise<YamlFile> {
    return new YamlFile(await readTextFile(path), name);
  }

  value(): unknown {
    try {
      return this.document.toJS();
    } catch (error) {
      const alias = this.#unresolvedAlias();
      const { line } = this.#lines.linePos(alias?.range?.[0] ?? 0);
      const advice = quotingAdvice(alias && `*${alias.source}`);
      throw new YamlError(this.name, line, `${messageOf(error)}.${advice}`);
    }
  }

  /** The line of the value at `keys`, or of the nearest one above it that the file has. */
  lineOf(keys: Keys): number {
    let node: unknown = this.document.contents;
    let offset = 0;
    for (const key of keys) {
      if (isAlias(node)) node = node.resolve(this.document);
      const pair = isMap(node)
        ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === String(key))
        : undefined;
      const item = isSeq(node) ? node.items[Number(key)] : pair?.key;
      if (!isNode(item)) break;
      offset = item.range?.[0] ?? offset;
      node = pair ? pair.value : item;
    }
    return this.#lines.linePos(offset).line;
  }

  /** The first tag that is not one of YAML's own. */
  #strayTag(source: string): { text: string; line: number } | undefined {
    const offsets = this.document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED').map(({ pos }) => pos[0]);
    // A lone ! is valid YAML, and would turn `! has(x)` into its opposite.
    visit(this.document, {
      Value: (_, { tag, range }) => {
        if (tag === '!') offsets.push(source.lastIndexOf('!', (range?.[0] ?? 0) - 1));
      },
    });
    if (offsets.length === 0) return undefined;
    const offset = Math.min(...offsets);
    return { text: source.slice(offset).split(/\s/, 1)[0] ?? '!', line: this.#lines.linePos(offset).line };
  }

  #unresolvedAlias(): Alias | undefined {
    const aliases: Alias[] = [];
    visit(this.document, { Alias: (_, alias) => void aliases.push(alias) });
    return aliases.find((alias) => !alias.resolve(this.document));
  }
}

/** YAML takes the brackets and stars of a rule's path for its own. */
function quotingAdvice(text = ''): string {
  return /\w\[[^\]]*\]|\*\./.test(text) ? ' Put a path with [ ] or * in quotes.' : '';
}

export function formatKeys(keys: Keys): string {
  return keys
    .map((key, index) => (typeof key === 'number' ? `[${key}]` : `${index > 0 ? '.' : ''}${String(key)}`))
    .join('');
}
