import { withNames } from '../wire/naming.ts';
import type { Span } from '../wire/read.ts';
import { hasMembers, itemShape, type Shape } from '../wire/shape.ts';
import type { Value } from '../wire/value.ts';
import { namedItems, namedMembers, shapeAt } from './identity.ts';
import type { Path, PathPattern } from './path.ts';

/** The values that a pattern selects, with named fields. Paths are those that reports print. */
export function selectValues(span: Span, shape: Shape, pattern: PathPattern, path: Path = []): Value[] {
  if (pattern.selects(path)) return [withNames(span.value(), shape)];
  if (!pattern.leadsThrough(path)) return [];
  if (hasMembers(span, shape)) {
    return [...namedMembers(span, shape).values()].flatMap(({ segment, value }) =>
      selectValues(value, shapeAt(segment, shape), pattern, [...path, segment]),
    );
  }
  return namedItems(span, shape).flatMap(({ segment, value }) =>
    selectValues(value, itemShape(shape), pattern, [...path, segment]),
  );
}
