// Pairs entities that only their links tell apart, as two equal coins with different owners. It is colour refinement.

import { formatJson } from '../wire/json-write.ts';
import { type Value, WireMap } from '../wire/value.ts';
import type { Both } from './common.ts';
import { SIDES, type Side } from './pairing.ts';

export interface Link {
  /** Where in the value it is. */
  place: string;
  to: number;
}

export interface Linked {
  entity: number;
  /** All that is known of it apart from its links. */
  content: string;
  links: Link[];
}

/** No text of the game's starts like this. */
const MARK = '\0entity ';
/** Ties are broken one at a time, and each costs a pass over all links. */
const WORK_MAX = 2_000_000;

export const markOf = (entity: number): string => `${MARK}${entity}`;

const blanked = (value: Value): string => formatJson(value).replace(/\\u0000entity \d+/g, '');

/** For a value whose entities are named by `markOf`. */
export function linksIn(value: Value, place = ''): Link[] {
  if (typeof value === 'string') return value.startsWith(MARK) ? [{ place, to: Number(value.slice(MARK.length)) }] : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => linksIn(item, `${place}[${index}]`));
  return (value instanceof WireMap ? value.entries : []).flatMap(([key, item]) => {
    const inKey = linksIn(key, place);
    const ofKey = inKey.map(({ to, place: own }) => ({ to, place: `${own} ${blanked(item)}` }));
    return [...ofKey, ...linksIn(item, `${place}.${blanked(key)}`)];
  });
}

interface Node extends Linked {
  side: Side;
  colour: number;
  neighbours: [place: string, node: Node][];
}

/** The pairs of those that have links, or that links lead to. */
export function pairByLinks(worlds: Both<Linked[]>): Both<number>[] {
  const all = SIDES.flatMap((side) => {
    const nodes = new Map(
      worlds[side].map((linked): [number, Node] => [linked.entity, { ...linked, side, colour: 0, neighbours: [] }]),
    );
    for (const node of nodes.values()) {
      for (const { place, to } of node.links) {
        const target = nodes.get(to);
        if (target) node.neighbours.push([`to ${place}`, target]);
        target?.neighbours.push([`from ${place}`, node]);
      }
    }
    return [...nodes.values()];
  });
  const nodes = all.filter(({ neighbours }) => neighbours.length > 0);
  let classes = recolour(nodes, ({ content }) => content);
  for (let work = 0; work < WORK_MAX; work += nodes.length) {
    const before = classes.length;
    classes = recolour(
      nodes,
      ({ colour, neighbours }) => `${colour} ${neighbours.map(([place, other]) => `${place} ${other.colour}`).sort()}`,
    );
    if (classes.length > before) continue;
    const tie = classes.find((sides) => sides[0].length > 1 && sides[0].length === sides[1].length);
    if (!tie) break;
    for (const [first] of tie) (first as Node).colour = -1;
  }
  return classes.flatMap(([left, right]) =>
    left.flatMap(({ entity }, index): Both<number>[] => (right[index] ? [[entity, right[index].entity]] : [])),
  );
}

function recolour(nodes: Node[], keyOf: (node: Node) => string): Both<Node[]>[] {
  const classes = new Map<string, Both<Node[]>>();
  for (const node of nodes) {
    const key = keyOf(node);
    const alike = classes.get(key) ?? [[], []];
    classes.set(key, alike);
    alike[node.side].push(node);
  }
  for (const [colour, alike] of [...classes.values()].entries()) for (const node of alike.flat()) node.colour = colour;
  return [...classes.values()];
}
