import type { VNode } from 'preact';
import type { SuitePage } from '../model.ts';
import { Badge, Command, Report } from './parts.tsx';
import { hashOf, type State } from './state.ts';

export function Suite({ page, theme }: { page: SuitePage; theme: State['theme'] }): VNode {
  const { title, ok, summary, changes, tapes, notes } = page;
  const pages = new Map(tapes.map(({ file, page: name }) => [file, name]));
  const linkTo = (file: string): VNode | string => {
    const name = pages.get(file);
    return name ? <a href={`./${encodeURIComponent(name)}${hashOf({ choice: '', theme })}`}>{file}</a> : file;
  };
  return (
    <>
      <Report id="verdict" tone={ok ? 'good' : 'bad'} title={title} text={summary.length > 0 ? '' : notes} />
      <div id="summary">
        {summary.map(({ title: name, text, items, next }) => (
          <section key={name}>
            <p>
              <b>{name}:</b> {text}
            </p>
            <ul>
              {items.map((item) => (
                <li key={item.text}>
                  {item.text}
                  {item.source && <pre>{item.source}</pre>}
                  {item.command && <Command text={item.command} />}
                </li>
              ))}
              {next && (
                <li>
                  {next.text}:
                  <Command text={next.command} />
                </li>
              )}
            </ul>
          </section>
        ))}
        {summary.length > 0 && (
          <details>
            <summary>Coverage and notes</summary>
            <pre>{notes}</pre>
          </details>
        )}
      </div>
      <section id="changes">
        {changes.length > 0 && <h2>Changes, by kind</h2>}
        <div>
          {changes.map(({ text, files }) => (
            <details key={text}>
              <summary>{text}</summary>
              <ul>
                {files.map((file) => (
                  <li key={file}>{linkTo(file)}</li>
                ))}
              </ul>
            </details>
          ))}
        </div>
      </section>
      <h2>Tapes</h2>
      <table id="tapes" class="list">
        <tbody>
          {tapes.map(({ file, outcome, where, report }) => (
            <tr key={file}>
              <td>{linkTo(file)}</td>
              <td>
                <Badge verdict={outcome} />
              </td>
              <td>
                <details>
                  <summary>{where || 'Report'}</summary>
                  <pre>{report}</pre>
                </details>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}
