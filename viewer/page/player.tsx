import type { VNode } from 'preact';
import { plural } from '../../base/units.ts';
import type { ByteRow, LogRow, Overview, Range, StepView, Timeline, TreeNode, WorldView } from '../model.ts';
import { Changes } from './changes.tsx';
import { FrameBytes } from './frame-bytes.tsx';
import { Maps } from './map.tsx';
import { useNavigation } from './navigation.ts';
import { Logs, Notes } from './notes.tsx';
import { Problem } from './parts.tsx';
import { Plot } from './plot.tsx';
import { get, has, NO_ROOM, useAnswer } from './source.ts';
import { type Stateful, TABS, type Tab } from './state.ts';
import { Lanes } from './timeline.tsx';
import { Snapshots } from './trees.tsx';
import { World, withUnseen } from './world.tsx';

const POLL_MS = 250;
const PARTS: Partial<Record<Tab, 'tree' | 'bytes' | 'logs' | 'world'>> = {
  Snapshot: 'tree',
  Bytes: 'bytes',
  Logs: 'logs',
  World: 'world',
};

/** All that is shown of one step. It comes in one piece, so that no panel is a step behind. */
interface Frame {
  view: StepView;
  tree?: TreeNode;
  bytes?: ByteRow[];
  logs?: LogRow[];
  world?: WorldView;
}

async function loadFrame(choice: string, step: number, part: string | undefined): Promise<Frame> {
  const route = `${part}?n=${step}`;
  const [view, details] = await Promise.all([
    get<StepView>(`step?n=${step}`, choice),
    part && has(route) ? get(route, choice) : undefined,
  ]);
  return { view, [part ?? '']: details };
}

function momentOf({ view: { step, sides, changes, omittedChanges }, world }: Frame): string {
  const [tick, total] = [
    sides.find((side) => side?.tick)?.tick,
    changes.length + omittedChanges + (world?.tree?.changes ?? 0),
  ];
  const state = sides.includes(null)
    ? 'no snapshot'
    : sides.length > 1 && (total === 0 ? '= agrees' : `≠ ${plural(total, 'change')}`);
  return [`Step ${step}`, tick && `tick ${tick}`, state].filter(Boolean).join(' · ');
}

function summaryOf({ sides, steps, story }: Overview, { ranges, compared, pending, problem }: Timeline): string {
  const found = ranges[0]
    ? `first divergence at step ${ranges[0][0]}`
    : `the ${plural(compared, 'step')} compared agree`;
  const isCompared = !story && sides.length > 1 && (ranges.length > 0 || problem === null);
  return [story?.verdict, isCompared ? found : !story && plural(steps, 'step'), pending && `${pending}…`]
    .filter(Boolean)
    .join(' · ');
}

function firstTab({ story, sides }: Overview): Tab {
  if (typeof story?.failedAt === 'number') return 'Logs';
  if (story?.worldDivergence && !story.firstDivergence) return 'World';
  return sides.length > 1 ? 'Changes' : 'Snapshot';
}

/** One tape or pair: the controls, the timeline, the maps and the tabs. */
export function Player({ overview, state, update }: Stateful & { overview: Overview }): VNode {
  const [{ choice, isPlaying }, { sides, story }] = [state, overview];
  const polled = useAnswer('timeline', () => get<Timeline>('timeline', choice), {
    repeatMs: ({ pending }) => (pending === null ? undefined : POLL_MS),
  });
  const inputs = useAnswer(has('inputs') ? 'inputs' : undefined, () => get<Range[]>('inputs', choice)).value;
  const timeline = polled.value;
  const navigation = useNavigation(overview, timeline, { state, update });
  const tab = state.tab ?? firstTab(overview);
  const { value: frame, problem } = useAnswer(`${navigation.step} ${PARTS[tab]}`, () =>
    loadFrame(choice, navigation.step, PARTS[tab]),
  );
  const view = frame?.view;
  const pick = (plot: string): void => update({ plot });
  const changedHere = isPlaying ? undefined : view?.changes.find(({ kind }) => kind === 'changed')?.path;
  const path =
    state.plot ?? (tab === 'World' ? story?.worldDivergence?.path : undefined) ?? changedHere ?? timeline?.firstPath;
  const details: Record<Tab, () => VNode | undefined> = {
    Changes: () => view && <Changes view={view} pick={pick} />,
    Snapshot: () => frame?.tree && <Snapshots tree={frame.tree} pick={pick} />,
    Bytes: () => frame?.bytes && <FrameBytes rows={frame.bytes} />,
    Notes: () => timeline && <Notes timeline={timeline} overview={overview} goTo={navigation.goTo} />,
    Logs: () => view && frame.logs && <Logs rows={frame.logs} step={view.step} />,
    World: () => view && frame.world && <World world={frame.world} step={view.step} story={story} pick={pick} />,
  };
  const isLeftOut = PARTS[tab] !== undefined && !has(`${PARTS[tab]}?n=${navigation.step}`);
  const control = (label: string, key: string, click: () => void): VNode => (
    <button type="button" title={key} onClick={click}>
      {label}
    </button>
  );
  return (
    // Firefox presses a focused button when Space comes up, and here Space is Play.
    <section aria-label="Steps" onKeyUp={(event) => event.key === ' ' && event.preventDefault()}>
      <Problem
        text={problem ?? polled.problem ?? (timeline?.problem && `The timeline stops early. ${timeline.problem}`)}
      />
      <div id="controls" class="row">
        {control('⇤ Previous divergence', 'P', () => navigation.jump(-1))}
        {control('◀', 'Left arrow', () => navigation.move(-1))}
        {control(isPlaying ? 'Pause' : 'Play', 'Space', navigation.togglePlay)}
        {control('▶', 'Right arrow', () => navigation.move(1))}
        {control('Next divergence ⇥', 'N', () => navigation.jump(1))}
        {control('Zoom in', '+', () => navigation.zoom(1))}
        {control('out', '-', () => navigation.zoom(-1))}
        <output id="moment">{frame && momentOf(frame)}</output>
        <span id="summary">{timeline && summaryOf(overview, timeline)}</span>
      </div>
      <Lanes overview={overview} timeline={timeline} inputs={inputs} navigation={navigation} />
      <Problem text={view?.caveat} />
      {view && <Maps view={withUnseen(view, frame.world)} names={sides} />}
      <div id="panel">
        <div>
          <div role="tablist">
            {TABS.map((name, index) => (
              <button
                key={name}
                type="button"
                role="tab"
                title={`Key ${index + 1}`}
                aria-selected={name === tab}
                onClick={() => update({ tab: name })}
              >
                {name}
              </button>
            ))}
          </div>
          <div id="details" role="tabpanel">
            {isLeftOut ? NO_ROOM : details[tab]()}
          </div>
        </div>
        <aside>
          <h3>History</h3>
          <div id="history">
            {view && path ? (
              <Plot path={path} step={view.step} overview={overview} state={state} />
            ) : (
              'Click a field to plot it.'
            )}
          </div>
          <h3>Inputs up to this step</h3>
          <pre id="inputs">
            {view?.inputs
              .toReversed()
              .map(({ step, text }) => `${step === view.step ? '▶' : ' '} step ${step}  ${text}\n`)
              .join('') ||
              (view && 'None lately.')}
          </pre>
        </aside>
      </div>
    </section>
  );
}
