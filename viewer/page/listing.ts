import type { TapeCard } from '../model.ts';
import { html } from './dom.ts';

/** Each tape, newest first, with its runs under it. */
export function drawListing(cards: TapeCard[]): HTMLElement {
  const isListed = (id: string | null): boolean => cards.some((card) => card.id === id);
  const rowsOf = (card: TapeCard): HTMLElement[] => {
    const isRun = isListed(card.source);
    const target = new URLSearchParams(isRun ? { a: card.source ?? '', b: card.id } : { a: card.id });
    const link = html('a', { href: `#${target}` }, `${isRun ? '↳ ' : ''}${card.name ?? card.id}`);
    const kind = card.source === null ? 'recording' : `run of ${card.source}`;
    const cells = [card.id, kind, card.build, String(card.steps || '–'), new Date(card.createdAt).toLocaleString()];
    const row = html('tr', {}, html('td', {}, link), ...cells.map((cell) => html('td', {}, cell)));
    return [row, ...cards.filter(({ source, id }) => source === card.id && id !== card.id).flatMap(rowsOf)];
  };
  const rows = cards
    .filter(({ source }) => !isListed(source))
    .reverse()
    .flatMap(rowsOf);
  if (rows.length === 0) return html('p', {}, 'There are no tapes yet. "sr-tape record" or "sr-tape demo" makes one.');
  const heading = html(
    'tr',
    {},
    ...['Tape', 'Id', 'Kind', 'Server', 'Steps', 'Made'].map((name) => html('th', {}, name)),
  );
  return html('table', { id: 'tapes' }, heading, ...rows);
}
