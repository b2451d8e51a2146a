import { resolve } from 'node:path';
import { plural } from '../../base/units.ts';
import { printable } from '../../base/wording.ts';
import type { Project } from '../../config/project.ts';
import { type ContentProblem, readPack } from './pack.ts';
import { CrossReferences } from './references.ts';

export interface ContentResult {
  files: number;
  errors: number;
  warnings: number;
  /** False after broken YAML or a schema error, which would make references fail that are sound. */
  referencesChecked: boolean;
  problems: ContentProblem[];
}

export async function checkContent(
  { config, base }: Project,
  root: string,
  factIdsOnly: boolean,
): Promise<ContentResult> {
  const layout = config.content ?? {};
  const { files, problems } = readPack(root, layout);
  const count = files.length + problems.length;
  if (!factIdsOnly) {
    const { checkSchemas } = await import('./schemas.ts');
    problems.push(...checkSchemas(files, root, layout.schemas && resolve(base, layout.schemas)));
  }
  const referencesChecked = problems.length === 0;
  if (referencesChecked) {
    const references = new CrossReferences(files, layout);
    if (factIdsOnly) references.checkFacts();
    else references.checkAll();
    problems.push(...references.problems);
  }
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  return { files: count, errors, warnings: problems.length - errors, referencesChecked, problems };
}

export function formatContent({ files, errors, warnings, problems, referencesChecked }: ContentResult): string {
  const skipped = `Schema validation failed (${plural(errors, 'error')}) -- skipping cross-references`;
  const lines = [...problems.map(({ message }) => printable(message)), ...(referencesChecked ? [] : [skipped])];
  return `${[...lines, `Validated ${files} files: ${errors} errors, ${warnings} warnings`].join('\n')}\n`;
}
