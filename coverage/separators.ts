// Which commas and semicolons are only formatting.

import type { Node } from 'web-tree-sitter';

export const isComment = ({ type }: Node): boolean => type.endsWith('_comment');

/** A block under these gives its value to nothing, or to something whose type is written out. */
const TYPED_OR_UNUSED = /^(function_item|match_arm|\w+_(expression|statement|clause)|block)$/;

/** `[7; 3]` is not `[7, 3]`, and `|| { 1; }` is not `|| { 1 }`. */
function endsNothing({ parent }: Node): boolean {
  if (!parent || /^(array_\w+|token_tree)$/.test(parent.type)) return false;
  const block = parent.type === 'expression_statement' ? parent.parent : undefined;
  if (!block?.namedChildren.findLast((child) => !isComment(child))?.equals(parent)) return true;
  const around = block.parent?.type ?? '';
  return around !== 'closure_expression' && TYPED_OR_UNUSED.test(around);
}

/** `(1,)` is not `(1)`. In a macro, brackets after a name are those of a call. */
function makesTuple({ parent, nextSibling }: Node): boolean {
  if (!parent || nextSibling?.text !== ')' || parent.children.filter(({ text }) => text === ',').length > 1)
    return false;
  if (parent.type !== 'token_tree') return /^tuple_(expression|pattern|type)$/.test(parent.type);
  return /^[([{,=:]$/.test(parent.previousSibling?.text ?? '');
}

export const isMereSeparator = (node: Node): boolean =>
  node.text === ';' ? endsNothing(node) : node.text === ',' && !makesTuple(node);
