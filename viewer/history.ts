// The page uses this too, for an offline file's trees.
import type { History, TreeNode } from './model.ts';

export const isWorldPath = (path: string): boolean => /^world\.(entities|resources)\b/.test(path);

function nodeAt(node: TreeNode, path: string): TreeNode | undefined {
  if (node.path === path) return node;
  const found = (node.children ?? []).flatMap((child) => (path.startsWith(child.path) && nodeAt(child, path)) || []);
  // A map can have a key twice.
  return found.find(({ changes }) => changes > 0) ?? found[0];
}

export function pointOf(step: number, tree: TreeNode, path: string): History['points'][number] {
  const { cells = tree.cells.map(() => null), changes = 0 } = nodeAt(tree, path) ?? {};
  return { step, cells, changes };
}
