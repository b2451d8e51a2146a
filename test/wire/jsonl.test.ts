import { encode } from '@msgpack/msgpack';
import { expect, it } from 'vitest';
import { decodeText } from '../../base/text-file.ts';
import { formatLine, parseJsonl, readBatch } from '../../wire/jsonl.ts';
import { buildProfile } from '../../wire/profile.ts';
import { SAVED_FORMS } from '../support/saved-forms.ts';

const profile = buildProfile();
const packed = (value) => Buffer.from(encode(value));

function parse(content) {
  const warnings = [];
  const warn = (message) => warnings.push(message);
  return {
    batches: parseJsonl(decodeText(Buffer.from(content), 'walk.jsonl', warn), 'walk.jsonl', profile, warn),
    warnings,
  };
}

const CLEAN = `[{"tick":0,"action":"MoveNorth"}]

[]
{"tick":3.0,"action":{"Interact":{"verb":"Parlé","target_entity_id":100}}}
`;
const MEANT = [[[0, 'MoveNorth']], [], [], [[3, { Interact: [100, 'Parlé'] }]]].map(packed);

it('reads arrays, blank lines and bare inputs, and sends structs as arrays', () => {
  expect(parse(CLEAN)).toEqual({ batches: MEANT, warnings: [] });
});

it.each(SAVED_FORMS)('reads the same from a file with %s', (_, save) => {
  expect(parse(save(CLEAN)).batches).toEqual(MEANT);
});

it('never skips a blank line, at the start or at the end', () => {
  expect(parse('\n[]\n\n\n').batches).toHaveLength(4);
});

it('warns of a misspelt action, and sends it as written', () => {
  expect(parse('[]\n[{"tick":1,"action":"MoveNroth"}]')).toEqual({
    batches: [packed([]), packed([[1, 'MoveNroth']])],
    warnings: [expect.stringMatching(/^walk.jsonl:2: "MoveNroth" .*Did you mean "MoveNorth"/)],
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
  ['[]\n[\0]\0', /walk.jsonl:2: it holds NUL bytes/],
])('refuses %j, naming the line and the cause', (text, message) => {
  expect(() => parse(text)).toThrow(message);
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
