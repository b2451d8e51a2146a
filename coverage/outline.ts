// Reads a Rust file, and puts a point before each statement and into each branch. A point is a call that says "this ran".
// Nothing else can tell that of a `continue` or an empty arm, which have no machine code, or of a function that a crash left.

import { createRequire } from 'node:module';
import type { Node, Parser } from 'web-tree-sitter';
import { isComment, isMereSeparator } from './separators.ts';

/** In place of a token's part: it is a type, an import or the like, or no point can stand beside it. */
export const NO_CODE = -1;
export const UNMEASURED = -2;

/** A point stands for two parts of the code: up to the end of its own line, and from there on. */
export const startOf = (point: number): number => 2 * point;
export const restOf = (point: number): number => 2 * point + 1;
export const pointOf = (part: number): number => part >> 1;

/** Comments, test code, and what rustfmt adds or takes away have none. */
export interface Token {
  text: string;
  line: number;
  part: number;
  constant: Item | undefined;
  function: Item | undefined;
}

/** A function, a constant or a static. `owner` is the type or the module around it. */
export interface Item {
  name: string;
  owner: string;
  /** The function that it is in. */
  outer: Item | undefined;
  /** It implements a trait, so the game may compile without it. */
  isOfTrait: boolean;
}

export interface Point {
  number: number;
  line: number;
  function: Item | undefined;
  /** That of the next statement, which shows that this one came to its end. */
  next?: number;
}

export interface Outline {
  tokens: Token[];
  points: Point[];
  /** For each enum, the names of its variants, and whether each has no fields. */
  enums: Map<string, boolean>[];
  /** With the points in it, and every line where it was. */
  text: string;
}

/** Code that runs from its start to its end, unless a jump or a panic leaves it. */
interface Stretch {
  point: Point;
  /** The last expression in it that may jump out. */
  lastExit?: Node;
  /** From this line on it follows a macro, which may have. */
  unsureFrom?: number;
}

interface Place extends Pick<Token, 'constant' | 'function'> {
  code: Stretch | typeof NO_CODE | typeof UNMEASURED;
  owner: string;
  isOfTrait?: boolean;
}

const CRATE = 'sr_tape_points';
const LEAVES = /^(string_literal|raw_string_literal|char_literal|lifetime|label)$/;
const ITEMS = /_item$|^(use_declaration|extern_crate_declaration|macro_definition|empty_statement)$/;
/** The compiler works these out, so no call may stand in them. */
const COMPILED = /^(const_block|type_arguments|type_parameters|array_type|attribute)$/;
const FOR_TESTS = /^#!?\[(cfg\((test|all\((\w+(=[^,]*)?,)*test\b.*)\)|(\w+::)*(test|bench)(\(.*\))?)\]$/;
/** These run all that they are given. An `assert!` or a `debug!` may not. */
const EAGER_MACROS = /^(vec|format|format_args|e?print(ln)?|write(ln)?|panic|unreachable|todo|dbg)$/;
/** The grammar lacks these two words of Rust 1.82, which say nothing of what runs. */
const TOO_NEW = /\bsafe(?=\s+(fn|static)\b)|\bunsafe(?=\s+extern\s*("[\w-]+"\s*)?\{)/g;
const JUMPS = ['return_expression', 'break_expression', 'continue_expression', 'try_expression', 'macro_invocation'];
/** These do no harm to a change of the code beside them. Others, such as `default` or `serde`, are behaviour. */
const PLAIN_ATTRIBUTES = /^#!?\[\s*(derive|allow|expect|warn|deny|forbid|doc|inline|must_use|cfg)\b/;
const MAY_BRANCH = /^(\{|\||\|\||&&|=>|\?|!)$/;

export const isWord = ({ text }: Token): boolean => !/^([(){}[\]]|else|=>|&&|\|\|?)$/.test(text);

let loading: Promise<Parser> | undefined;

async function loadParser(): Promise<Parser> {
  const { Language, Parser: Rust } = await import('web-tree-sitter');
  await Rust.init();
  const grammar = createRequire(import.meta.url).resolve('tree-sitter-rust/tree-sitter-rust.wasm');
  return new Rust().setLanguage(await Language.load(grammar));
}

/** `module` is the file's name in paths. Its points are numbered from `firstPoint`. */
export async function outlineOf(text: string, module: string, firstPoint = 0): Promise<Outline> {
  loading ??= loadParser();
  const [tree, outliner] = [
    (await loading).parse(text.replace(TOO_NEW, (word) => ' '.repeat(word.length))),
    new Outliner(firstPoint),
  ];
  if (tree)
    outliner.visitItems(tree.rootNode, { code: NO_CODE, owner: module, constant: undefined, function: undefined });
  tree?.delete();
  const { tokens, points, enums, insertions } = outliner;
  insertions.sort(([left], [right]) => left - right);
  const pieces = insertions.map(([at, added], index) => text.slice(insertions[index - 1]?.[0] ?? 0, at) + added);
  return { tokens, points, enums, text: pieces.join('') + text.slice(insertions.at(-1)?.[0] ?? 0) };
}

const isAttribute = ({ type }: Node): boolean => type === 'attribute_item';
const isCondition = (attribute: Node): boolean => /^#\s*\[\s*cfg\s*\(/.test(attribute.text);
const isForTests = (attribute: Node): boolean => FOR_TESTS.test(attribute.text.replace(/\s/g, ''));
const nameOf = (node: Node, field = 'name'): string => node.childForFieldName(field)?.text ?? '';
const itemAt = (node: Node, { owner, function: outer, isOfTrait = false }: Place): Item => ({
  name: nameOf(node),
  owner,
  outer,
  isOfTrait,
});

/** It changes what the game does, and no point can show that it took effect: another name, a variant's number, a further pattern. */
function isBeyondPoints(parent: Node, child: Node, { code }: Place): boolean {
  if (parent.type === 'or_pattern') return child.id === parent.lastChild?.id;
  if (parent.type === 'attribute_item') return code === NO_CODE && !PLAIN_ATTRIBUTES.test(parent.text);
  return (
    parent.type === 'use_as_clause' ||
    (parent.type === 'enum_variant' && child.id === parent.childForFieldName('value')?.id)
  );
}

/** Each child with the attributes before it. */
function membersOf(node: Node): { member: Node; attributes: Node[] }[] {
  const attributes: Node[] = [];
  const members = node.children.flatMap((member) => {
    if (isAttribute(member)) attributes.push(member);
    return isAttribute(member) || isComment(member) ? [] : [{ member, attributes: attributes.splice(0) }];
  });
  const isTestModule = members.some(({ member }) => member.type === 'inner_attribute_item' && isForTests(member));
  return isTestModule ? [] : members.filter((one) => !one.attributes.some(isForTests));
}

class Outliner {
  readonly tokens: Token[] = [];
  readonly points: Point[] = [];
  readonly enums: Outline['enums'] = [];
  readonly insertions: [at: number, text: string][] = [];
  readonly #firstPoint: number;

  constructor(firstPoint: number) {
    this.#firstPoint = firstPoint;
  }

  visitItems(list: Node, place: Place): void {
    for (const { member, attributes } of membersOf(list)) {
      const isItem = ITEMS.test(member.type) || !member.isNamed || /^(associated_type|shebang)$/.test(member.type);
      for (const attribute of attributes) this.#leaves(attribute, place);
      if (isItem) this.#visit(member, place);
      else this.#leaves(member, { ...place, code: UNMEASURED });
    }
  }

  #visit(node: Node, place: Place): void {
    const { type } = node;
    const runs = typeof place.code === 'object';
    if (node.childCount === 0 || LEAVES.test(type) || COMPILED.test(type) || isComment(node)) this.#leaves(node, place);
    else if (type === 'function_item') this.#function(node, place);
    else if (type === 'const_item' || type === 'static_item') {
      this.#children(node, { ...place, code: NO_CODE, constant: itemAt(node, place) });
    } else if (type === 'mod_item' || type === 'impl_item' || type === 'trait_item') {
      const owner = nameOf(node, type === 'impl_item' ? 'type' : 'name')
        .replace(/<.*/s, '')
        .replace(/.*::/s, '');
      this.#children(node, { ...place, code: NO_CODE, owner, isOfTrait: nameOf(node, 'trait') !== '' });
    } else if (type === 'declaration_list') this.visitItems(node, place);
    else if (type === 'enum_item') this.#enum(node, place);
    else if (type === 'macro_definition') this.#leaves(node, { ...place, code: UNMEASURED });
    else if (type === 'closure_expression' && !node.hasError) this.#branches(node, 'body', place);
    else if (type === 'use_declaration' || type === 'attribute_item') this.#leaves(node, place);
    else if (!runs) this.#children(node, place);
    else this.#code(node, place, place.code as Stretch);
  }

  #code(node: Node, place: Place, stretch: Stretch): void {
    const { type, children } = node;
    const isOptional = children.some((child) => isAttribute(child) && isCondition(child));
    if (type === 'block') this.#block(node, place);
    else if (type === 'match_arm') this.#arm(node, place);
    else if (type === 'macro_invocation') this.#macro(node, place, stretch);
    else if (isOptional) this.#leaves(node, { ...place, code: UNMEASURED });
    else if (type === 'else_clause' && node.lastChild?.type === 'if_expression') {
      this.#leaves(node.firstChild as Node, place);
      this.#branch(node.lastChild, place);
    } else if (type === 'binary_expression' || type === 'let_chain') {
      for (const child of children) {
        const before = this.tokens.at(-1)?.text;
        const isConditional =
          child !== children[0] && child.isNamed && !isComment(child) && /^(&&|\|\|)$/.test(before ?? '');
        if (isConditional) this.#condition(child, place, before === '||');
        else this.#visit(child, place);
      }
    } else {
      const length = type === 'array_expression' ? node.childForFieldName('length') : null;
      for (const child of children)
        if (child.id === length?.id) this.#leaves(child, place);
        else this.#visit(child, place);
      const mayJump = /^(if|match)_expression$/.test(type) && node.descendantsOfType(JUMPS).length > 0;
      if (type === 'try_expression' || mayJump) stretch.lastExit = node;
    }
  }

  #children(node: Node, place: Place): void {
    for (const child of node.children) this.#visit(child, place);
  }

  #function(node: Node, outer: Place): void {
    const place = { ...outer, constant: undefined, function: itemAt(node, outer) };
    const isConst = node.children.some(({ type, text }) => type === 'function_modifiers' && /\bconst\b/.test(text));
    if (isConst || node.hasError) {
      this.#leaves(node, { ...place, code: UNMEASURED });
      return;
    }
    const body = node.childForFieldName('body') as Node;
    const entry = this.#newStretch(body, place);
    for (const child of node.children) if (child.id !== body.id) this.#leaves(child, { ...place, code: entry });
    this.#block(body, place, entry);
  }

  #enum(node: Node, place: Place): void {
    const variants = node.descendantsOfType('enum_variant');
    this.enums.push(new Map(variants.map((variant) => [nameOf(variant), !variant.childForFieldName('body')])));
    this.#leaves(node, { ...place, code: NO_CODE });
  }

  /** rustfmt puts braces around the body of a closure or an arm as it needs them, so those of a `bare` block are no tokens. */
  #block(node: Node, place: Place, given?: Stretch, isBare = false): void {
    const members = membersOf(node);
    let stretch = given ?? this.#newStretch(node, place);
    const opening = members.findLast(({ member }) => /^(\{|inner_attribute_item)$/.test(member.type))?.member;
    if (opening) this.insertions.push([opening.endIndex, `${this.#call(stretch)};`]);
    const statements = members.filter(
      ({ member }) => member.isNamed && !ITEMS.test(member.type) && member.type !== 'label',
    );
    for (const one of members) {
      const { member, attributes } = one;
      if (!member.isNamed && isBare && statements.length === 1) continue;
      if (member.isNamed && !statements.includes(one)) {
        for (const part of [...attributes, member]) this.#visit(part, { ...place, code: NO_CODE });
        continue;
      }
      if (member.isNamed) {
        const [next, start] = [this.#newStretch(member, place), attributes[0] ?? member];
        // A statement that is left out of this build takes its point with it.
        const conditions = attributes.filter(isCondition).map(({ text }) => text.replace(/\/\/.*|\n/g, ' '));
        this.insertions.push([start.startIndex, `${conditions.join('')}${this.#call(next)};`]);
        stretch.point.next = next.point.number;
        stretch = next;
      }
      for (const part of [...attributes, member]) this.#visit(part, { ...place, code: stretch });
    }
  }

  #arm(node: Node, place: Place): void {
    const [pattern, body] = [node.childForFieldName('pattern'), node.childForFieldName('value') as Node];
    const [guard, taken] = [pattern?.childForFieldName('condition'), this.#newStretch(body, place)];
    for (const child of node.children) {
      if (child.id === body.id) this.#branch(child, place, taken);
      else if (child.id !== pattern?.id || !guard) this.#leaves(child, { ...place, code: taken });
      else {
        const isPlain = !guard.type.startsWith('let_');
        const tried = isPlain ? this.#newStretch(guard, place) : taken;
        if (isPlain) this.insertions.push([guard.startIndex, `${this.#call(tried)} && `]);
        for (const part of child.children)
          if (part.id === guard.id) this.#visit(part, { ...place, code: tried });
          else this.#leaves(part, { ...place, code: tried });
      }
    }
  }

  #branches(node: Node, field: string, place: Place): void {
    const branch = node.childForFieldName(field);
    for (const child of node.children)
      if (child.id === branch?.id) this.#branch(child, { ...place, constant: undefined });
      else this.#leaves(child, place);
  }

  #branch(node: Node, place: Place, stretch = this.#newStretch(node, place)): void {
    if (node.type === 'block') {
      this.#block(node, place, stretch, true);
      return;
    }
    this.insertions.push([node.startIndex, `{${this.#call(stretch)};(`]);
    this.#visit(node, { ...place, code: stretch });
    this.insertions.push([node.endIndex, ')}']);
  }

  #condition(node: Node, place: Place, isOr: boolean): void {
    const stretch = this.#newStretch(node, place);
    this.insertions.push([node.startIndex, isOr ? ` !${this.#call(stretch)} || ` : ` ${this.#call(stretch)} && `]);
    this.#visit(node, { ...place, code: stretch });
  }

  /** A macro decides what its words mean. They count only while it is sure that they ran with its name. */
  #macro(node: Node, place: Place, stretch: Stretch): void {
    const first = this.tokens.length;
    this.#leaves(node, place);
    const [tokens, name] = [this.tokens.slice(first), nameOf(node, 'macro').replace(/.*::/s, '')];
    let isSure = EAGER_MACROS.test(name);
    if (!isSure || tokens.some(({ text }) => text === '?')) stretch.unsureFrom ??= node.endPosition.row + 2;
    for (const token of tokens.slice(tokens.findIndex(({ text }) => text === '!') + 2)) {
      if (!isSure) token.part = UNMEASURED;
      isSure &&= !MAY_BRANCH.test(token.text);
    }
  }

  #leaves(node: Node, place: Place): void {
    if (isComment(node)) return;
    if (node.childCount > 0 && !LEAVES.test(node.type)) {
      for (const child of node.children)
        this.#leaves(child, isBeyondPoints(node, child, place) ? { ...place, code: UNMEASURED } : place);
      return;
    }
    const { text } = node;
    if (text === '' || isMereSeparator(node)) return;
    const token = {
      text,
      line: node.startPosition.row + 1,
      part: NO_CODE,
      constant: place.constant,
      function: place.function,
    };
    token.part = typeof place.code === 'object' ? this.#partOf(token, place.code, place) : place.code;
    this.tokens.push(token);
  }

  #partOf(token: Token, stretch: Stretch, place: Place): number {
    const { lastExit, unsureFrom = Number.POSITIVE_INFINITY } = stretch;
    if (token.line >= unsureFrom) return UNMEASURED;
    if (lastExit && isWord(token) && token.line > lastExit.endPosition.row + 1) {
      const { point } = this.#newStretch(lastExit, place);
      this.insertions.push([lastExit.startIndex, `${CRATE}::pass(`], [lastExit.endIndex, `, ${point.number})`]);
      Object.assign(stretch, { point: Object.assign(point, { line: token.line }), lastExit: undefined });
    }
    return (token.line > stretch.point.line ? restOf : startOf)(stretch.point.number);
  }

  #newStretch(node: Node, place: Place): Stretch {
    const point = {
      number: this.#firstPoint + this.points.length,
      line: node.startPosition.row + 1,
      function: place.function,
    };
    this.points.push(point);
    return { point };
  }

  #call({ point }: Stretch): string {
    return `${CRATE}::hit(${point.number})`;
  }
}
