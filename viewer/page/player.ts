import type { Overview, StepView, Timeline } from '../model.ts';
import { button, html, SIDE_NAMES } from './dom.ts';
import { drawMap, frameOf } from './map.ts';
import { Panel } from './panel.ts';
import type { Source } from './source.ts';
import { drawLanes } from './timeline.ts';

const STEP_MS = 50;
const POLL_MS = 250;
const PLOT_DELAY_MS = 120;
const LEGEND =
  '@ player · N NPC · ? not yet recognised · dashed: remembered · o object · dotted floor: straight ahead · ≠ differs';

/** One tape or pair on the page: the controls, the timeline and the maps. */
export class Player {
  readonly element: HTMLElement;
  readonly #source: Source;
  readonly #overview: Overview;
  readonly #onStep: (step: number) => void;
  readonly #panel: Panel;
  readonly #slider: HTMLInputElement;
  readonly #moment = html('output', { id: 'moment' });
  readonly #summary = html('span', { id: 'summary' });
  readonly #lanes = html('div', { id: 'lanes' });
  readonly #maps = html('section', { id: 'maps', class: 'columns' });
  readonly #playButton = button('Play', 'Space', () => this.#togglePlay());
  #wanted: number;
  #isLoading = false;
  #playTimer: number | undefined;
  #plotTimer: number | undefined;
  #isClosed = false;

  constructor(source: Source, overview: Overview, onStep: (step: number) => void) {
    this.#source = source;
    this.#overview = overview;
    this.#onStep = onStep;
    this.#wanted = overview.firstStep;
    this.#panel = new Panel(source, overview, (step) => this.goTo(step));
    const range = { type: 'range', min: overview.firstStep, max: overview.lastStep, 'aria-label': 'Step' };
    this.#slider = html('input', { ...range, input: () => this.goTo(this.#slider.valueAsNumber) });
    const isPair = overview.sides.length > 1;
    const controls = html(
      'div',
      { id: 'controls' },
      isPair && button('⇤ Previous divergence', 'P', () => this.#jump(-1)),
      button('◀', 'Left arrow', () => this.goTo(this.#wanted - 1)),
      this.#playButton,
      button('▶', 'Right arrow', () => this.goTo(this.#wanted + 1)),
      isPair && button('Next divergence ⇥', 'N', () => this.#jump(1)),
      this.#moment,
      this.#summary,
    );
    const timeline = html('div', { id: 'timeline' }, html('span', {}, 'Step'), this.#slider, this.#lanes);
    this.element = html('div', {}, drawExplanation(overview), controls, timeline, this.#maps, this.#panel.element);
  }

  /** Without a step, it goes to the first divergence once that is known, unless the reader has moved by then. */
  async start(step: number | undefined): Promise<void> {
    const opening = step ?? this.#overview.focusStep ?? this.#overview.firstStep;
    let seeksDivergence = step === undefined && this.#overview.focusStep === undefined;
    await this.#load(opening);
    for (let isPending = true; isPending && !this.#isClosed; ) {
      const timeline = await this.#source.timeline();
      this.#drawTimeline(timeline);
      const first = timeline.ranges[0]?.[0];
      if (seeksDivergence && first !== undefined && this.#wanted === opening) this.goTo(first);
      seeksDivergence &&= first === undefined;
      isPending = timeline.pending !== null && !timeline.pending.startsWith('stopped');
      if (isPending) await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  close(): void {
    this.#isClosed = true;
    clearInterval(this.#playTimer);
  }

  goTo(step: number): void {
    void this.#load(step);
  }

  /** True if the key means something here. */
  press({ key, shiftKey }: KeyboardEvent): boolean {
    const stride = shiftKey ? 20 : 1;
    const targets = {
      ArrowLeft: this.#wanted - stride,
      ArrowRight: this.#wanted + stride,
      Home: 0,
      End: this.#overview.lastStep,
    };
    const target = new Map(Object.entries(targets)).get(key);
    if (target !== undefined) this.goTo(target);
    else if (key === ' ') this.#togglePlay();
    else if (key === 'n' || key === 'p') this.#jump(key === 'n' ? 1 : -1);
    else if (/^[1-4]$/.test(key)) this.#panel.chooseTab(Number(key));
    else return false;
    return true;
  }

  /** One request at a time, always for the newest wish, so that scrubbing never builds a queue. */
  async #load(step: number): Promise<void> {
    const { firstStep, lastStep } = this.#overview;
    this.#wanted = Math.min(Math.max(Math.round(step), firstStep), lastStep);
    this.#slider.value = String(this.#wanted);
    if (this.#isLoading) return;
    this.#isLoading = true;
    try {
      for (let shown: number | undefined; shown !== this.#wanted && !this.#isClosed; ) {
        shown = this.#wanted;
        await this.#draw(await this.#source.step(shown));
      }
    } finally {
      this.#isLoading = false;
    }
  }

  async #draw(view: StepView): Promise<void> {
    if (this.#isClosed) return;
    const { step, sides, changes, omittedChanges } = view;
    const maps = sides.flatMap((side) => side?.map ?? []);
    const frame = frameOf(maps);
    const figures = sides.map((side, index) => {
      const card = this.#overview.sides[index];
      const title = `${sides.length > 1 ? `${SIDE_NAMES[index]}: ` : ''}${card?.name ?? card?.id} (${card?.build})`;
      return html(
        'figure',
        {},
        html('figcaption', {}, title),
        side?.map
          ? drawMap(side.map, frame, title)
          : html('p', {}, side ? 'Nothing to draw on this step.' : 'It has ended.'),
      );
    });
    this.#maps.replaceChildren(...(maps.length > 0 ? [...figures, html('p', { class: 'legend' }, LEGEND)] : []));
    await this.#panel.show(view);
    const tick = sides.find((side) => side?.tick)?.tick;
    const count = changes.length + omittedChanges;
    const state =
      sides.length < 2 || sides.includes(null)
        ? ''
        : count === 0
          ? ' · = agrees'
          : ` · ≠ ${count} ${count === 1 ? 'change' : 'changes'}`;
    this.#moment.textContent = `Step ${step}${tick ? ` · tick ${tick}` : ''}${state}`;
    // Browsers limit how often the URL may change.
    if (this.#playTimer === undefined) this.#onStep(step);
    clearTimeout(this.#plotTimer);
    this.#plotTimer = setTimeout(() => void this.#panel.plot(), PLOT_DELAY_MS);
  }

  #drawTimeline(timeline: Timeline): void {
    const { ranges, compared, pending } = timeline;
    const { verdict, sides, lastStep } = this.#overview;
    const lanesOf = (known?: Timeline): string => JSON.stringify({ ...known, compared: 0, pending: null });
    const isNews = lanesOf(timeline) !== lanesOf(this.#panel.timeline);
    this.#panel.timeline = timeline;
    if (isNews) this.#lanes.replaceChildren(...drawLanes(timeline, this.#overview, (step) => this.goTo(step)));
    const found = ranges[0] ? `first divergence at step ${ranges[0][0]}` : `no divergence in ${compared} steps`;
    const parts = [verdict, sides.length > 1 ? found : `${lastStep + 1} steps`, pending && `${pending}…`];
    this.#summary.textContent = parts.filter(Boolean).join(' · ');
  }

  #jump(direction: 1 | -1): void {
    const starts = (this.#panel.timeline?.ranges ?? []).map(([first]) => first);
    const target =
      direction > 0 ? starts.find((step) => step > this.#wanted) : starts.findLast((step) => step < this.#wanted);
    if (target !== undefined && target <= this.#overview.lastStep) this.goTo(target);
  }

  #togglePlay(): void {
    const advance = (): void =>
      this.#wanted < this.#overview.lastStep ? this.goTo(this.#wanted + 1) : this.#togglePlay();
    clearInterval(this.#playTimer);
    this.#playTimer = this.#playTimer === undefined ? setInterval(advance, STEP_MS) : undefined;
    this.#playButton.textContent = this.#playTimer === undefined ? 'Play' : 'Pause';
    this.#onStep(this.#wanted);
  }
}

function drawExplanation({ verdict, explanation }: Overview): HTMLElement | undefined {
  if (!explanation) return undefined;
  const output = explanation.output.length > 0 && html('pre', {}, explanation.output.join('\n'));
  return html('div', { id: 'verdict' }, html('b', {}, `${verdict}: `), explanation.reason, output);
}
