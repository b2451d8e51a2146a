import { withNames } from '../wire/naming.ts';
import type { Span } from '../wire/read.ts';
import { hasMembers, itemShape, memberShape, type Shape, withoutOption } from '../wire/shape.ts';
import type { Value } from '../wire/value.ts';
import { keyOf, namedMembers } from './identity.ts';
import type { Path, PathPattern } from './path.ts';

/** The values that a pattern selects, with named fields. Paths are those that reports print. */
export function selectValues(span: Span, shape: Shape, pattern: PathPattern, path: Path = []): Value[] {
  if (pattern.selects(path)) return [withNames(span.value(), shape)];
  if (!pattern.leadsThrough(path)) return [];
  if (hasMembers(span, shape)) {
    return [...namedMembers(span, shape).values()].flatMap(({ segment, value }) =>
      selectValues(value, memberShape(shape, 'field' in segment ? segment.field : undefined), pattern, [
        ...path,
        segment,
      ]),
    );
  }
  const item = withoutOption(itemShape(shape));
  return (span.kind === 'array' ? [...span.children()] : []).flatMap((child, index) => {
    const key = item.kind === 'struct' && item.key.length > 0 ? keyOf(child, item, item.key) : undefined;
    return selectValues(child, item, pattern, [...path, { item: key ?? String(index) }]);
  });
}
