// What the buttons, the keys and Play do to the step and the zoom.
import { useEffect } from 'preact/hooks';
import type { Overview, Range, Timeline } from '../model.ts';
import { type State, type Stateful, TABS, useKeys } from './state.ts';
import { momentsOf } from './story.tsx';

const STEP_MS = 50;
const SHIFT_STEPS = 20;
const ZOOM = { factor: 4, stepsMin: 20 };

export interface Navigation {
  step: number;
  /** The steps that the timeline shows. */
  window: Range;
  goTo(step: number): void;
  move(by: number): void;
  jump(direction: number): void;
  zoom(direction: number): void;
  togglePlay(): void;
}

export function useNavigation(
  { steps, keptSteps, focusStep, story }: Overview,
  timeline: Timeline | undefined,
  { state, update }: Stateful,
): Navigation {
  const starts = timeline?.ranges.map(([first]) => first) ?? [];
  const opening = focusStep ?? starts[0];
  /** An offline file has only some steps. */
  const shown = (wanted: number, direction = 0): number => {
    const step = Math.min(Math.max(wanted, 0), steps - 1);
    if (!keptSteps) return step;
    const after = keptSteps.find((kept) => kept >= step) ?? keptSteps.at(-1) ?? 0;
    const before = keptSteps.findLast((kept) => kept <= step) ?? after;
    return (direction || (step - before > after - step ? 1 : -1)) > 0 ? after : before;
  };
  const stepIn = ({ step }: State): number => shown(step ?? opening ?? 0);
  const windowIn = (current: State): Range => {
    const [[from, to], step] = [current.zoom ?? [0, steps - 1], stepIn(current)];
    const width = Math.min(to - from, steps - 1);
    const first = Math.min(Math.max(from, step - width), step, steps - 1 - width);
    return [first, first + width];
  };
  const stops = [...starts, ...momentsOf(story).map(({ step }) => step)].filter((stop) => shown(stop) === stop);
  const moveTo = (target: (step: number) => number): void =>
    update((old) => ({ step: target(stepIn(old)), zoom: old.zoom && windowIn(old) }));
  const navigation: Navigation = {
    step: stepIn(state),
    window: windowIn(state),
    goTo: (step) => moveTo(() => shown(step)),
    move: (by) => moveTo((step) => shown(step + by, by)),
    jump: (direction) =>
      moveTo((step) => {
        const ahead = stops.map((stop) => (stop - step) * direction).filter((distance) => distance > 0);
        return ahead.length > 0 ? step + direction * Math.min(...ahead) : step;
      }),
    zoom: (direction) =>
      update((old) => {
        const [from, to] = windowIn(old);
        const width = Math.max(ZOOM.stepsMin, Math.round((to - from) / ZOOM.factor ** direction));
        const first = Math.max(0, stepIn(old) - (width >> 1));
        return { zoom: width < steps - ZOOM.factor ? [first, first + width] : undefined };
      }),
    togglePlay: () => update((old) => ({ isPlaying: !old.isPlaying })),
  };
  useEffect(() => update((old) => ({ step: old.step ?? opening })), [opening]);
  useEffect(() => {
    const advance = (): void =>
      update((old) =>
        shown(stepIn(old) + 1, 1) === stepIn(old) + 1 ? { step: stepIn(old) + 1 } : { isPlaying: false },
      );
    const timer = state.isPlaying ? setInterval(advance, STEP_MS) : undefined;
    return () => clearInterval(timer);
  }, [state.isPlaying]);
  useKeys({
    ArrowLeft: ({ shiftKey }) => navigation.move(shiftKey ? -SHIFT_STEPS : -1),
    ArrowRight: ({ shiftKey }) => navigation.move(shiftKey ? SHIFT_STEPS : 1),
    Home: () => navigation.goTo(0),
    End: () => navigation.goTo(steps),
    ' ': navigation.togglePlay,
    n: () => navigation.jump(1),
    p: () => navigation.jump(-1),
    '+': () => navigation.zoom(1),
    '=': () => navigation.zoom(1),
    '-': () => navigation.zoom(-1),
    ...Object.fromEntries(TABS.map((tab, index) => [index + 1, () => update({ tab })])),
  });
  return navigation;
}
