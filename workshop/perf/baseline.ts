import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { promisify } from 'node:util';
import * as z from 'zod';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { SeenFiles } from '../../base/seen-files.ts';
import { readTextFile } from '../../base/text-file.ts';
import { git } from '../../builds/git.ts';
import { writeFileWhole } from '../../store/outputs.ts';
import { JsonError, parseJsonValues } from '../../wire/json-read.ts';
import type { Measurement } from './results.ts';

const FORMAT_VERSION = 1;
const text = z.string().optional();

const SCHEMA = z.looseObject({
  _meta: z.looseObject({
    format_version: z.literal(FORMAT_VERSION, 'only format 1 is known'),
    updated_at: text,
    commit: text,
    machine: text,
    build_profile: text,
  }),
  benchmarks: z.record(z.string(), z.looseObject({ median_ms: z.number().nonnegative() })),
});

export type Baseline = z.output<typeof SCHEMA>;

export async function readBaseline(path: string): Promise<Baseline | undefined> {
  if (!existsSync(path)) return undefined;
  const source = await readTextFile(path);
  try {
    // Our reader goes first, because it names the line of a fault.
    Array.from(parseJsonValues(source));
    return SCHEMA.parse(JSON.parse(source.replaceAll('\u00a0', ' ')));
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    const where = error instanceof JsonError ? `${path}:${error.line}` : path;
    throw new SrTapeError(
      'bad-baseline',
      `${where}: ${issue ? `${issue.path.join('.')}: ${issue.message}` : messageOf(error)}.`,
    );
  }
}

/** Keeps each benchmark's description. Gives the names that it drops. */
export async function writeBaseline(path: string, results: Map<string, Measurement>): Promise<string[]> {
  const seen = await SeenFiles.of([path]);
  const old = await readBaseline(path);
  const rustc = await promisify(execFile)('rustc', ['--version']).catch(() => undefined);
  const _meta = {
    format_version: FORMAT_VERSION,
    updated_at: new Date().toISOString().replace(/\.\d+/, ''),
    updated_by: process.env.USER ?? process.env.USERNAME ?? 'unknown',
    commit: await git('.', 'rev-parse', '--short', 'HEAD').catch(() => 'unknown'),
    machine: hostname(),
    rust_version: rustc?.stdout.split(' ')[1] ?? 'unknown',
    build_profile: old?._meta.build_profile ?? 'release',
  };
  const benchmarks = Object.fromEntries(
    [...results].map(([name, measured]) => [name, { ...measured, description: old?.benchmarks[name]?.description }]),
  );
  await seen.refuseIfChanged(path);
  await writeFileWhole(path, `${JSON.stringify({ _meta, benchmarks }, null, 2)}\n`);
  return Object.keys(old?.benchmarks ?? {}).filter((name) => !results.has(name));
}
