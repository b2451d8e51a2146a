import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { encode } from '@msgpack/msgpack';
import { expect, it } from 'vitest';
import { ScratchFolder } from '../../base/scratch.ts';
import { formatLine, readBatch, readJsonl } from '../../wire/jsonl.ts';
import { buildProfile } from '../../wire/profile.ts';
import { REFUSED_FORMS, SAVED_FORMS } from '../support/saved-forms.ts';

const profile = buildProfile();
const packed = (value) => Buffer.from(encode(value));

async function parse(content) {
  using scratch = new ScratchFolder();
  const [warnings, path] = [[], join(scratch.path, 'walk.jsonl')];
  writeFileSync(path, content);
  return { batches: [...(await readJsonl(path, profile, (message) => warnings.push(message)))], warnings };
}

const CLEAN = `[{"tick":0,"action":"MoveNorth"}]

[]
{"tick":3.0,"action":{"Interact":{"verb":"Parlé","target_entity_id":100}}}
`;
const MEANT = [[[0, 'MoveNorth']], [], [], [[3, { Interact: [100, 'Parlé'] }]]].map(packed);

it('reads arrays, blank lines and bare inputs, and sends structs as arrays', async () => {
  expect(await parse(CLEAN)).toEqual({ batches: MEANT, warnings: [] });
});

it.each(SAVED_FORMS)('reads the same from a file with %s', async (_, save) => {
  expect((await parse(save(CLEAN))).batches).toEqual(MEANT);
});

it.each(REFUSED_FORMS)('refuses a file with %s, and says how to save it', async (_, save) => {
  await expect(parse(save('[{"tick":1,"action":"Café"}]\n'))).rejects.toThrow(
    /walk.jsonl is not UTF-8. Save it as UTF-8/,
  );
});

it.each(SAVED_FORMS)('reads the same from a file that is read in pieces, with %s', async (_, save) => {
  const padded = CLEAN.replace('[]', `[${' '.repeat(600)}]`);
  const { batches } = await parse(save(padded.repeat(1100)));
  expect(batches.map((batch) => batch.toString('hex')).join()).toBe(
    Array(1100)
      .fill(MEANT.map((batch) => batch.toString('hex')))
      .join(),
  );
});

it('names a bad line far into a long file', async () => {
  await expect(parse(`${'[]\r\n'.repeat(200_000)}[}`)).rejects.toThrow(/walk.jsonl:200001:2/);
});

it('never skips a blank line, at the start or at the end', async () => {
  expect((await parse('\n[]\n\n\n')).batches).toHaveLength(4);
});

it('warns of a misspelt action, and sends it as written', async () => {
  expect(await parse('[]\n[{"tick":1,"action":"MoveNroth"}]')).toEqual({
    batches: [packed([]), packed([[1, 'MoveNroth']])],
    warnings: [expect.stringMatching(/walk.jsonl:2: "MoveNroth" .*Did you mean "MoveNorth"/)],
  });
});

it.each([
  ['[]\n[{"tick":1,}]', /walk.jsonl:2:12: .*comma/],
  ['[{"tick":1.5,"action":"Pause"}]', /walk.jsonl:1: tick: the float 1.5/],
  ['[{"tick":-1,"action":"Pause"}]', /walk.jsonl:1: tick: -1 in an unsigned field/],
  ['[{"action":"Pause"}]', /walk.jsonl:1: .*lacks its field tick/],
  ['[] []', /walk.jsonl:1: there are several values/],
  ['[\n{"tick":1}]', /walk.jsonl:1:2: .*must stand on one line/],
  ['[{“tick”:1}]', /straight double quotes/],
])('refuses %j, naming the line and the cause', async (text, message) => {
  await expect(parse(text)).rejects.toThrow(message);
});

it.each([
  [[[3, { Interact: [100, 'Talk'] }]], '[{"tick":3,"action":{"Interact":{"target_entity_id":100,"verb":"Talk"}}}]'],
  [[{ tick: 3, action: { SetTickRate: 'Half' } }], '[{"tick":3,"action":{"SetTickRate":"Half"}}]'],
  [[[3, { Throw: [1, 2.5] }]], '[{"tick":3,"action":{"Throw":[1,2.5]}}]'],
  [[[3, { Interact: [1, 'Talk', true] }]], '[{"tick":3,"action":{"Interact":[1,"Talk",true]}}]'],
  [[[-128, 'Pause']], '[]'],
])('writes %j as %s', (sent, line) => {
  expect(formatLine(readBatch(packed(sent), profile).inputs)).toBe(line);
});
