import { expect } from 'vitest';
import { LogStream } from '../../builds/log.ts';
import { it } from '../support/fixtures.ts';

const mark = (step) => `\x1esr${step.toString(16).padStart(8, '0')}\x1e`;

function linesOf(chunks) {
  const lines = [];
  const log = new LogStream((text, step) =>
    lines.push(
      ...text
        .toString()
        .split(/(?<=\n)/)
        .map((line) => [step, line]),
    ),
  );
  for (const chunk of chunks) log.push(Buffer.from(chunk));
  log.end();
  return lines;
}

it('gives each line its step, wherever the stream is cut', () => {
  const stream = Buffer.from(
    `loading\n${mark(0)}café\nhalf${mark(1)} a line\n\x1esr is no mark\n${mark(26)}last\n${mark(2 ** 32 - 1)}unfinished`,
  );
  for (let cut = 0; cut <= stream.length; cut++) {
    expect(linesOf([stream.subarray(0, cut), stream.subarray(cut)]), `cut at ${cut}`).toEqual([
      [undefined, 'loading\n'],
      [0, 'café\n'],
      [1, 'half a line\n'],
      [1, '\x1esr is no mark\n'],
      [26, 'last\n'],
      [undefined, 'unfinished'],
    ]);
  }
});

it('passes on a very long line in pieces, and still finds a mark that is cut in two', () => {
  const long = 'x'.repeat(100_000);
  const lines = linesOf([long + mark(3).slice(0, 5), `${mark(3).slice(5)}\n`]);
  expect(lines.map(([step]) => step)).toEqual([undefined, 3]);
  expect(lines.map(([, text]) => text).join('')).toBe(`${long}\n`);
});
