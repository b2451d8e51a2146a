import { button, html } from './dom.ts';
import { drawListing } from './listing.ts';
import { Player } from './player.ts';
import { IS_OFFLINE, Source } from './source.ts';
import './style.css';

const KEYS = '← → step (Shift: 20) · Space play · N P divergence · 1–4 tabs · T theme';

const main = html('main');
const problem = html('p', { id: 'problem', role: 'alert' });
let player: Player | undefined;

function toggleTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = isDark ? 'light' : 'dark';
}

/** The URL says what is shown: `#a=<tape>&b=<other>&step=<n>`. */
async function route(): Promise<void> {
  const { hash } = location;
  const query = new URLSearchParams(hash.slice(1));
  const source = new Source(query.get('a') ?? '', query.get('b') ?? '');
  player?.close();
  player = undefined;
  problem.textContent = '';
  if (!IS_OFFLINE && !query.has('a')) return main.replaceChildren(drawListing(await source.tapes()));
  const overview = await source.overview();
  if (location.hash !== hash) return;
  if (overview.lastStep < 0) return main.replaceChildren('This tape has no snapshots.');
  player = new Player(source, overview, (step) => {
    query.set('step', String(step));
    history.replaceState(null, '', `#${query}`);
  });
  main.replaceChildren(player.element);
  await player.start(/^\d+$/.test(query.get('step') ?? '') ? Number(query.get('step')) : undefined);
}

const title = html('h1', {}, IS_OFFLINE ? 'sr-tape' : html('a', { href: '#', title: 'All tapes' }, 'sr-tape'));
document.body.append(
  html('header', {}, title, html('span', {}, KEYS), button('Theme', 'T', toggleTheme)),
  problem,
  main,
);

addEventListener('hashchange', () => void route());
addEventListener('unhandledrejection', ({ reason }) => {
  problem.textContent = reason instanceof Error ? reason.message : String(reason);
});
addEventListener('keydown', (event) => {
  const isForFocused = event.key === ' ' && event.target instanceof Element && event.target.matches('button, summary');
  if (event.ctrlKey || event.metaKey || event.altKey || isForFocused) return;
  if (event.key === 't') toggleTheme();
  else if (player?.press(event)) event.preventDefault();
});
void route();
