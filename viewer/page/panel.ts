import type { Overview, StepView, Timeline } from '../model.ts';
import { button, html } from './dom.ts';
import { drawBytes } from './frame-bytes.ts';
import { drawHistory } from './plot.ts';
import type { Source } from './source.ts';
import { drawChanges, drawSnapshots } from './trees.ts';

const TABS = ['Changes', 'Snapshot', 'Bytes', 'Notes'] as const;
type Tab = (typeof TABS)[number];

/** All below the maps: one tab's details, and beside it the inputs and the plot. */
export class Panel {
  readonly element: HTMLElement;
  timeline: Timeline | undefined;
  readonly #source: Source;
  readonly #overview: Overview;
  readonly #goTo: (step: number) => void;
  readonly #tabs = html('div', { role: 'tablist' });
  readonly #body = html('div', { id: 'details', role: 'tabpanel' });
  readonly #inputs = html('div', { id: 'inputs' });
  readonly #plot = html('div', { id: 'history' }, 'Click a field to plot it.');
  readonly #opened = new Set<string>();
  #tab: Tab;
  #path: string | undefined;
  #view: StepView | undefined;

  constructor(source: Source, overview: Overview, goTo: (step: number) => void) {
    this.#source = source;
    this.#overview = overview;
    this.#goTo = goTo;
    this.#tab = overview.sides.length > 1 ? 'Changes' : 'Snapshot';
    const aside = html(
      'aside',
      {},
      html('h2', {}, 'History'),
      this.#plot,
      html('h2', {}, 'Inputs up to this step'),
      this.#inputs,
    );
    this.element = html('section', { id: 'panel' }, html('div', {}, this.#tabs, this.#body), aside);
  }

  /** `number` counts from 1, as the keys do. */
  chooseTab(number: number): void {
    this.#tab = TABS[number - 1] ?? this.#tab;
    void this.#drawTab();
  }

  async show(view: StepView): Promise<void> {
    this.#view = view;
    const rows = view.inputs
      .toReversed()
      .map(({ step, text }) => html('div', {}, `${step === view.step ? '▶' : ' '} step ${step}  ${text}`));
    this.#inputs.replaceChildren(...(rows.length > 0 ? rows : ['None lately.']));
    await this.#drawTab();
  }

  /** Slower than a step, so it is drawn only once the reader has stopped on one. */
  async plot(): Promise<void> {
    const view = this.#view;
    const path = this.#path ?? view?.changes.find(({ kind }) => kind === 'changed')?.path;
    if (!view || !path) return;
    const history = await this.#source.history(path, view.step, this.#overview);
    if (view === this.#view && path === (this.#path ?? path))
      this.#plot.replaceChildren(drawHistory(path, history, view.step));
  }

  async #drawTab(): Promise<void> {
    const [view, tab] = [this.#view, this.#tab];
    const tabOf = (name: Tab, index: number): HTMLElement =>
      html(
        'button',
        {
          role: 'tab',
          title: `Key ${index + 1}`,
          'aria-selected': String(name === tab),
          click: () => this.chooseTab(index + 1),
        },
        name,
      );
    if (this.#tabs.querySelector('[aria-selected=true]')?.textContent !== tab)
      this.#tabs.replaceChildren(...TABS.map(tabOf));
    if (!view) return;
    const pick = (path: string): void => {
      this.#path = path;
      void this.plot();
    };
    const draw = {
      Changes: async () => drawChanges(view, pick),
      Snapshot: async () => drawSnapshots(await this.#source.trees(view.step), this.#opened, pick),
      Bytes: async () => drawBytes(await this.#source.bytes(view.step)),
      Notes: async () => this.#drawNotes(),
    };
    const content = await draw[tab]();
    if (view === this.#view && tab === this.#tab) this.#body.replaceChildren(content);
  }

  #drawNotes(): HTMLElement {
    const { marks = [], findings = [] } = this.timeline ?? {};
    const notes = [...marks.map((mark) => ({ ...mark, severity: 'mark' })), ...findings];
    const rows = notes.map(({ step, severity, text }) =>
      html(
        'div',
        {},
        button(`step ${step}`, 'Go there', () => this.#goTo(step)),
        ` ${severity}: ${text}`,
      ),
    );
    return html('div', { class: 'tree' }, ...(rows.length > 0 ? rows : ['There are no marks or findings.']));
  }
}
