import type { VNode } from 'preact';
import type { Story } from '../model.ts';
import { Command, Quotes, Report, toneOf } from './parts.tsx';
import type { Tab, Update } from './state.ts';

export interface Moment {
  step: number;
  label: string;
  kind: 'hidden' | 'visible' | 'failure';
  /** The tab that shows it. */
  tab: Tab;
}

/** The steps that a verdict points at, in order. */
export function momentsOf(story: Story | null): Moment[] {
  const { hiddenDivergence, worldDivergence, firstDivergence, failedAt, breaches = [], verdict } = story ?? {};
  const moments: (Omit<Moment, 'step'> & { step: number | null | undefined })[] = [
    { step: worldDivergence?.step, label: 'First wrong value', kind: 'hidden', tab: 'World' },
    { step: hiddenDivergence?.step, label: 'Hidden divergence', kind: 'hidden', tab: 'Logs' },
    { step: firstDivergence?.step, label: 'First visible divergence', kind: 'visible', tab: 'Changes' },
    { step: breaches[0]?.step, label: 'Broken invariant', kind: 'failure', tab: 'Notes' },
    { step: failedAt, label: verdict === 'stalled' ? 'Stall' : 'Crash', kind: 'failure', tab: 'Logs' },
  ];
  return moments
    .filter((moment): moment is Moment => typeof moment.step === 'number')
    .sort((left, right) => left.step - right.step);
}

function Result({ id, verdict, text }: { id: string; verdict: string; text: string }): VNode {
  const [headline, ...lines] = text.trimEnd().split('\n');
  return <Report id={id} tone={toneOf(verdict)} title={headline} text={lines.join('\n')} />;
}

/** The stored result, word for word as the terminal had it. */
export function StoryCard({ story, update }: { story: Story; update: Update }): VNode {
  const { verdict, text, cause, next } = story;
  return (
    <section id="story">
      {cause && <Result id="cause" verdict={cause.kind} text={cause.text} />}
      {cause && <Quotes id="source" quotes={cause.quotes} />}
      <Result id="verdict" verdict={verdict} text={text} />
      <div id="next">
        <div class="row">
          {momentsOf(story).map(({ step, label, tab }) => (
            <button key={label} type="button" onClick={() => update({ step, tab, isPlaying: false })}>
              {label}: step {step}
            </button>
          ))}
        </div>
        {next.length > 0 && <h3>Next</h3>}
        {next.map((command) => (
          <Command key={command} text={command} />
        ))}
      </div>
    </section>
  );
}
