// The page uses this too, for an offline file's trees.
import type { History, TreeNode } from './model.ts';

function nodeAt(node: TreeNode, path: string): TreeNode | undefined {
  if (node.path === path) return node;
  for (const child of node.children ?? []) {
    const found = path.startsWith(child.path) ? nodeAt(child, path) : undefined;
    if (found) return found;
  }
  return undefined;
}

export function pointOf(step: number, tree: TreeNode, path: string): History['points'][number] {
  const { cells = tree.cells.map(() => null), changes = 0 } = nodeAt(tree, path) ?? {};
  return { step, cells, changes };
}
