// What it takes to read the world of a traced build.

import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { processFolder } from '../../builds/cache.ts';
import { cannotTrace, type GameSource } from '../../builds/traced/source.ts';
import type { WorldHead } from '../types.ts';
import { type DwarfTypes, readTypes } from './dwarf.ts';
import { encodePlan } from './plan.ts';
import { planOf } from './planner.ts';

export interface WorldReader extends Omit<WorldHead, 'port'> {
  planFile: string;
}

/** native/traced/rustc.sh hooks the same ones. */
const BEVY = { oldest: 16, newest: 20 };

export function requireKnownBevy({ bevy }: GameSource): void {
  if (!bevy) throw cannotTrace('it does not use Bevy.');
  const minor = Number(/^0\.(\d+)/.exec(bevy)?.[1]);
  if (!(minor >= BEVY.oldest && minor <= BEVY.newest))
    throw cannotTrace(`it has bevy_ecs ${bevy}, and sr-tape reads 0.${BEVY.oldest} to 0.${BEVY.newest}.`);
}

export async function worldReaderOf(
  program: string,
  { crates }: GameSource,
  signal: AbortSignal | undefined,
): Promise<WorldReader> {
  const [typesFile, planFile] = [`${program}.types.json`, join(processFolder(), `${hash('sha256', program)}.plan`)];
  if (!existsSync(typesFile)) await writeFileAtomic(typesFile, JSON.stringify(await readTypes(program, signal)));
  const dwarf: DwarfTypes = JSON.parse(await readFile(typesFile, 'utf8'));
  const plan = planOf(dwarf, crates);
  if (plan.roots.length === 0) throw cannotTrace('its own crates have no component or resource.');
  await writeFileAtomic(planFile, encodePlan(plan));
  return {
    planFile,
    types: plan.nodes.map(({ kind, name, parts }) => ({ kind, name, parts })),
    roots: plan.roots.map(({ name, type }) => ({ name, type })),
  };
}
