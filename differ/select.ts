import { withNames } from '../wire/naming.ts';
import type { Span } from '../wire/read.ts';
import { hasMembers, type Shape } from '../wire/shape.ts';
import type { Value } from '../wire/value.ts';
import { namedItems, namedMembers } from './identity.ts';
import type { Path, PathPattern } from './path.ts';

/** The values that a pattern selects, with named fields. Paths are those that reports print. */
export function selectValues(span: Span, shape: Shape, pattern: PathPattern, path: Path = []): Value[] {
  if (pattern.selects(path)) return [withNames(span.value(), shape)];
  if (!pattern.leadsThrough(path)) return [];
  const children = hasMembers(span, shape) ? [...namedMembers(span, shape).values()] : namedItems(span, shape);
  return children.flatMap((child) => selectValues(child.value, child.shape, pattern, [...path, child.segment]));
}
