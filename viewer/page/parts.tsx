// Small things that several pages have. Children are only ever text, so nothing from the wire can become markup.

import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Quote } from '../model.ts';

export const SIDE_NAMES = ['Expected', 'Actual'];

export function Problem({ text }: { text: string | null | undefined }): VNode | null {
  return text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;
}

export function toneOf(verdict: string): string {
  if (['identical', 'recorded', 'updated', 'none'].includes(verdict)) return 'good';
  return ['inconclusive', 'unknown', 'error'].includes(verdict) ? 'unsure' : 'bad';
}

export function Report(props: { id: string; tone: string; title?: string; text: string }): VNode {
  return (
    <div id={props.id} class={`report ${props.tone}`}>
      <h2>{props.title}</h2>
      {props.text && <pre>{props.text}</pre>}
    </div>
  );
}

export function Quotes({ id, quotes }: { id: string; quotes: Quote[] }): VNode {
  return (
    <div id={id} class="quotes">
      {quotes.map(({ title, lines }) => (
        <figure key={title}>
          <figcaption>{title}</figcaption>
          <pre>
            {lines.map(({ number, text, isGuilty }) => {
              const Line = isGuilty ? 'mark' : 'span';
              return <Line key={number}>{`${isGuilty ? '▶' : ' '}${String(number).padStart(5)}  ${text}\n`}</Line>;
            })}
          </pre>
        </figure>
      ))}
    </div>
  );
}

export function TableHead({ names }: { names: string[] }): VNode {
  return (
    <thead>
      <tr>
        {names.map((name) => (
          <th key={name}>{name}</th>
        ))}
      </tr>
    </thead>
  );
}

export function Badge({ verdict }: { verdict: string }): VNode {
  return <b class={`badge ${toneOf(verdict)}`}>{verdict}</b>;
}

export function Command({ text }: { text: string }): VNode {
  const [label, setLabel] = useState('Copy');
  const copy = async (): Promise<void> => navigator.clipboard.writeText(text);
  const click = (): Promise<void> =>
    copy().then(
      () => setLabel('Copied'),
      () => setLabel('Select it'),
    );
  return (
    <div class="command">
      <button type="button" onClick={click} onBlur={() => setLabel('Copy')}>
        {label}
      </button>
      <code>{text}</code>
    </div>
  );
}
