import { CONTENT_PACK, inDistrict } from '../test/support/content-pack.ts';
import type { Sandbox } from '../test/support/sandbox.ts';
import { race, type Scoreboard } from './measure.ts';

const FILES = 1000;
const LINES = 10;

/** A sound pack, nearly all of it dialogue. */
export async function measureContent(box: Sandbox, board: Scoreboard): Promise<void> {
  for (const [name, text] of Object.entries(CONTENT_PACK)) box.write(name, text);
  const lines = Array.from(
    { length: LINES },
    (_, line) =>
      `  - id: line_${line}\n    text: "The cargo was here on the night shift."\n    knowledge_grant: { fact_id: cargo.found }\n`,
  );
  for (let file = Object.keys(CONTENT_PACK).length; file < FILES; file++)
    box.write(inDistrict(`dialogue/bar/talk_${file}.yaml`), `location: bar\nrole: barkeep\nlines:\n${lines.join('')}`);
  const [ms = 0] = await race(5, async () => {
    const { files, errors } = await box.json('content', 'content');
    if (files !== FILES || errors > 0) throw new Error(`content found ${errors} errors in ${files} files.`);
  });
  board.add(`content on ${FILES} files`, `${(ms / 1000).toFixed(1)} s`, '', ms < 2000);
}
