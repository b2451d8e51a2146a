import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { messageOf, SrTapeError } from '../../base/error.ts';
import { readTextFile } from '../../base/text-file.ts';

export const MANIFEST_NAME = 'manifest.json';
export const DEFAULT_RUST_TYPE = 'Vec<settled_reach_server::bridge::types::PlayerInput>';

/** Names and types from a manifest go into paths and source code, so they can be nothing else. */
export const RUST_TYPE = /^[\w:<>, ]+$/;
const FIXTURE_NAME = /^(rejected\/)?[a-z][a-z0-9_]*$/;

const entry = z.object({
  name: z.string().regex(FIXTURE_NAME),
  /** The id that the tape had when it was first harvested, and the step to which the frame belongs. */
  tape: z.string(),
  step: z.int(),
  sha256: z.string(),
  rejection: z.string().optional(),
});

const common = { generator: z.literal('sr-tape'), rustType: z.string().regex(RUST_TYPE) };

const schema = z.discriminatedUnion('kind', [
  z.object({ ...common, kind: z.literal('boundaries') }),
  z.object({
    ...common,
    kind: z.literal('harvest'),
    direction: z.enum(['client', 'server']),
    /** In the order of harvest. A file's path counts from the manifest's folder. */
    sources: z.array(z.object({ tape: z.string(), file: z.string().optional() })),
    fixtures: z.array(entry),
  }),
]);

/** Says how a folder of fixtures was made, so that it can be made again. */
export type Manifest = z.output<typeof schema>;
export type HarvestManifest = Extract<Manifest, { kind: 'harvest' }>;
export type ManifestEntry = z.output<typeof entry>;

export async function readManifest(folder: string): Promise<Manifest | undefined> {
  const path = join(folder, MANIFEST_NAME);
  if (!existsSync(path)) return undefined;
  const text = await readTextFile(path);
  try {
    return schema.parse(JSON.parse(text));
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    const cause = issue ? `${issue.path.join('.')}: ${issue.message}` : messageOf(error);
    throw new SrTapeError(
      'bad-manifest',
      `${path} is not a manifest of sr-tape's (${cause}). Restore it, or choose another folder.`,
    );
  }
}

export function formatManifest(manifest: Manifest): string {
  return `${JSON.stringify(schema.parse(manifest), null, 2)}\n`;
}
