import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TapeCard } from '../model.ts';
import { Badge, TableHead } from './parts.tsx';
import { hashOf, type Stateful } from './state.ts';

interface Entry {
  /** A file that was replayed has only its name. */
  card: TapeCard | string;
  kind: string;
  children: Entry[];
}

/** Each tape, newest first, with its runs under it, and under each run those that were kept with it. */
function entriesOf(cards: TapeCard[]): Entry[] {
  const ids = new Set(cards.map(({ id }) => id));
  const owners = new Map(cards.map(({ id, comparedWith }) => [comparedWith, id]));
  const groups = Map.groupBy(cards.toReversed(), ({ id, source }) => owners.get(id) ?? source);
  const placed = new Set<TapeCard>();
  const entriesUnder = (parent: string | null): Entry[] =>
    (groups.get(parent) ?? []).flatMap((card) => {
      if (placed.has(card)) return [];
      placed.add(card);
      const kind = owners.has(card.id) ? 'kept to compare with' : card.source === null ? 'recording' : 'run';
      return [{ card, kind, children: entriesUnder(card.id) }];
    });
  const files = [...groups.keys()].flatMap((parent) =>
    parent === null || ids.has(parent)
      ? []
      : [{ card: parent, kind: 'not in the store', children: entriesUnder(parent) }],
  );
  const newest = ({ card, children }: Entry): string =>
    [typeof card === 'string' ? '' : card.createdAt, ...children.map(newest)].sort().at(-1) ?? '';
  // Imported runs can name each other in a circle.
  const roots = [...entriesUnder(null), ...files, ...[...groups.keys()].flatMap(entriesUnder)];
  return roots.sort((left, right) => newest(right).localeCompare(newest(left)));
}

/** Those that have every word, with what they are under. */
function filtered(entries: Entry[], words: string[], above = ''): Entry[] {
  return entries.flatMap((entry) => {
    const { card } = entry;
    const name = typeof card === 'string' ? card : `${card.name ?? ''} ${card.id}`;
    const text =
      `${above} ${name} ${typeof card === 'string' ? '' : [card.verdict, card.build, card.state].join(' ')}`.toLowerCase();
    const children = filtered(entry.children, words, `${above} ${name}`);
    return children.length > 0 || words.every((word) => text.includes(word)) ? [{ ...entry, children }] : [];
  });
}

export function Listing({ cards, state: { filter = '', theme }, update }: Stateful & { cards: TapeCard[] }): VNode {
  const [picked, setPicked] = useState<string[]>([]);
  if (cards.length === 0) return <p>There are no tapes yet. "sr-tape record" or "sr-tape demo" makes one.</p>;
  const linkTo = (choice: Record<string, string>): string =>
    hashOf({ choice: new URLSearchParams(choice).toString(), theme });
  const toggle = (id: string): void =>
    setPicked(picked.includes(id) ? picked.filter((other) => other !== id) : [...picked.slice(-1), id]);
  const rowsOf = ({ card, kind, children }: Entry, depth: number): VNode[] => {
    const lead = depth > 0 ? `${'\u00a0'.repeat(4 * depth - 2)}↳\u00a0` : '';
    const row =
      typeof card === 'string' ? (
        <tr key={`file ${card}`}>
          <td />
          <td colSpan={2}>{card}</td>
          <td colSpan={4}>{kind}</td>
        </tr>
      ) : (
        <tr key={card.id} data-id={card.id}>
          <td>
            <input
              type="checkbox"
              aria-label={`Pair ${card.name ?? card.id}`}
              checked={picked.includes(card.id)}
              onChange={() => toggle(card.id)}
            />
          </td>
          <td class="long">
            {lead}
            <a href={linkTo(kind === 'run' || card.verdict ? { run: card.id } : { a: card.id })}>
              {card.name ?? card.id}
            </a>
            {card.name && <small> {card.id}</small>}
          </td>
          <td>
            {card.verdict && <Badge verdict={card.verdict} />} {card.state && <b class="problem">{card.state}</b>}
          </td>
          <td>{kind}</td>
          <td class="long">{card.build}</td>
          <td>{card.steps || '–'}</td>
          <td>
            {card.createdAt &&
              new Date(card.createdAt).toLocaleString(undefined, { dateStyle: 'short', timeStyle: 'short' })}
          </td>
        </tr>
      );
    return [row, ...children.flatMap((child) => rowsOf(child, depth + 1))];
  };
  const rows = filtered(entriesOf(cards), filter.toLowerCase().split(/\s+/)).flatMap((entry) => rowsOf(entry, 0));
  const [a, b] = picked;
  return (
    <>
      <p class="row">
        <input
          type="search"
          aria-label="Filter"
          placeholder="Filter by name, verdict or build"
          value={filter}
          onInput={({ currentTarget }) => update({ filter: currentTarget.value })}
        />
        {a && b ? (
          <a id="pair" href={linkTo({ a, b })}>{`Compare ${a} with ${b}`}</a>
        ) : (
          'Tick any two to compare them, the expected one first.'
        )}
      </p>
      <table id="tapes" class="list">
        <TableHead names={['Pair', 'Tape', 'Verdict', 'Kind', 'Server', 'Steps', 'Made']} />
        <tbody>{rows}</tbody>
      </table>
      {rows.length === 0 && <p>No tape has all of those words.</p>}
    </>
  );
}
