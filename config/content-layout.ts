/** The folder that holds each kind of file. */
export const DEFAULT_FOLDERS = {
  npc: 'npcs',
  location: 'locations',
  triangle: 'triangles',
  dialogue: 'dialogue',
  monologue: 'monologue',
  routine: 'routines',
  template: 'templates',
  knowledge: 'knowledge',
};

export type FolderKind = keyof typeof DEFAULT_FOLDERS;
export type Kind = FolderKind | 'district';

/** Where a pack departs from what is assumed. */
export interface Layout {
  folders?: Partial<Record<FolderKind, string>>;
  /** Without its extension. */
  districtFile?: string;
  /** The folder of JSON Schemas. */
  schemas?: string;
}
