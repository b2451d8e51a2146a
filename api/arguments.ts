import * as z from 'zod';
import { SrTapeError } from '../base/error.ts';
import { didYouMean } from '../base/suggest.ts';
import { listOf } from '../config/yaml/fields.ts';
import { GATE_MODES } from '../proxy/gate.ts';
import { NETWORKS } from '../replayer/network.ts';
import { PACES } from '../replayer/options.ts';

// JavaScript callers have no type checker, and a rule that is passed over in silence would change a verdict.

const text = z.string();
const flag = z.boolean();
const textOrNumber = z.union([text, z.number()], 'expected a string or a number');
const ms = z.number().positive();
const callback = z.custom<(...args: unknown[]) => void>((value) => typeof value === 'function', 'expected a function');

const common = { store: text, config: text, onNotice: callback, signal: z.instanceof(AbortSignal) };
const start = { serverArgs: text, startTimeout: ms };
const rules = {
  ignore: listOf(text),
  ignoreAdded: flag,
  unordered: listOf(text),
  tolerance: listOf(textOrNumber.transform(String)),
  bytes: flag,
};
const comparing = { ...rules, first: flag, until: textOrNumber, html: text };
const running = {
  ...common,
  ...start,
  good: text,
  runs: z.int().min(1),
  pace: z.enum(PACES),
  stallTimeout: ms,
  entropy: text,
  network: z.enum(NETWORKS),
  saves: text,
  world: flag,
};
const optional = <Shape extends z.ZodRawShape>(shape: Shape) => z.strictObject(shape).partial();

export const OPTIONS = {
  rules: optional(rules),
  openTape: optional(common),
  diff: optional({ ...common, ...comparing }),
  record: optional({
    ...common,
    ...start,
    listen: textOrNumber.transform(String),
    upstream: textOrNumber.transform(String),
    server: text,
    name: text,
    once: flag,
    out: text,
    gate: z.enum(GATE_MODES),
    shim: flag,
    entropy: text,
    resume: text,
    until: textOrNumber,
    saves: text,
    pace: running.pace,
    stallTimeout: ms,
    onTape: callback,
  }),
  replay: optional({ ...running, ...comparing, name: text, invariants: flag }).extend({ against: text }),
  why: optional({ ...running, ...rules, until: textOrNumber, out: text, html: text, jobs: z.int().min(1) }).extend({
    against: text,
  }),
};

export function checkedOptions<Schema extends z.ZodObject>(schema: Schema, options: unknown): z.output<Schema> {
  const result = schema.safeParse(options ?? {});
  if (result.success) return result.data;
  const problems = result.error.issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => `There is no option "${key}".${didYouMean(key, Object.keys(schema.shape))}`)
      : [`The option${issue.path.length > 0 ? ` ${issue.path.join('.')} is` : 's are'} wrong. ${issue.message}.`],
  );
  throw new SrTapeError('bad-flag', problems.join('\n'));
}

export function checkedReference(tape: unknown): string {
  if (typeof tape === 'string') return tape;
  const hint = tape === null ? ' An identical replay keeps no run, unless it is given a name.' : '';
  throw new SrTapeError('no-such-tape', `A tape is named by a string, not by ${String(tape)}.${hint}`);
}
