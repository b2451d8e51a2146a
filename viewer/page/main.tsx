import { render, type VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import type { HuntPage, Overview, SuitePage, TapeCard } from '../model.ts';
import { Hunt } from './hunt.tsx';
import { Listing } from './listing.tsx';
import { Problem } from './parts.tsx';
import { Player } from './player.tsx';
import { get, has, IS_OFFLINE, useAnswer } from './source.ts';
import { hashOf, type Stateful, useKeys, usePageState } from './state.ts';
import { StoryCard } from './story.tsx';
import { Suite } from './suite.tsx';
import './style.css';
import './player.css';

const KEYS = '← → step (Shift: 20) · Space play · N P divergence · + − zoom · 1–5 tabs · T theme';

function Loaded<Value>(props: { route: string; choice?: string; children(value: Value): VNode }): VNode {
  const { value, problem } = useAnswer(props.route, () => get<Value>(props.route, props.choice));
  return value === undefined ? <Problem text={problem} /> : props.children(value);
}

function Run({ overview, ...stateful }: Stateful & { overview: Overview }): VNode {
  return (
    <>
      {overview.notices.map(({ text, run }) => (
        <p key={text} class="notice">
          {text} {run && <a href={hashOf({ choice: `run=${run}`, theme: stateful.state.theme })}>Show that one.</a>}
        </p>
      ))}
      {overview.story && <StoryCard story={overview.story} update={stateful.update} />}
      {overview.steps > 0 ? <Player overview={overview} {...stateful} /> : <p>There are no snapshots to show.</p>}
    </>
  );
}

function App(): VNode {
  const stateful = usePageState();
  const { state, update } = stateful;
  const { choice, theme } = state;
  const route = IS_OFFLINE ? ['suite', 'hunt', 'overview'].find(has) : choice ? 'overview' : 'tapes';
  const toggleTheme = (): void =>
    update((old) => {
      const isDark = old.theme ? old.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
      return { theme: isDark ? 'light' : 'dark' };
    });
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme ?? '';
  }, [theme]);
  useKeys({ t: toggleTheme });
  return (
    <>
      <header>
        <h1>
          {IS_OFFLINE ? (
            'sr-tape'
          ) : (
            <a href={hashOf({ choice: '', theme })} title="All tapes">
              sr-tape
            </a>
          )}
        </h1>
        <span>{route === 'overview' ? KEYS : 'T theme'}</span>
        <button type="button" onClick={toggleTheme}>
          Theme
        </button>
      </header>
      {/* Nothing of one choice outlives it. */}
      <main key={choice}>
        {route === 'suite' && <Loaded<SuitePage> route={route}>{(page) => <Suite page={page} theme={theme} />}</Loaded>}
        {route === 'hunt' && <Loaded<HuntPage> route={route}>{(page) => <Hunt page={page} />}</Loaded>}
        {route === 'tapes' && (
          <Loaded<TapeCard[]> route={route}>{(cards) => <Listing cards={cards} {...stateful} />}</Loaded>
        )}
        {route === 'overview' && (
          <Loaded<Overview> route={route} choice={choice}>
            {(overview) => <Run overview={overview} {...stateful} />}
          </Loaded>
        )}
      </main>
    </>
  );
}

render(<App />, document.body.appendChild(document.createElement('div')));
