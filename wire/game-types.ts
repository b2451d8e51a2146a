/** A struct or an enum, as the built-in profile and `sr-tape.yaml` both write it. */
export interface TypeSpec {
  /** Field names in wire order, alone or with their types: `u64`, `f32`, `str`, `any`, `Name`, `T[]`, `T?`. */
  fields?: Record<string, string> | string[];
  key?: string[];
  /** Variant names with their payload's type, or `null`. */
  variants?: Record<string, string | null>;
  /** This is the whole type. Otherwise it adds to the built-in one of its name. */
  replace?: boolean;
}

const units = (...names: string[]): Record<string, null> => Object.fromEntries(names.map((name) => [name, null]));

export const FIELD_NAMES = { tick: 'tick', version: 'version', action: 'action' };
/** What the game calls the fields that sr-tape looks at. */
export type FieldNames = typeof FIELD_NAMES;

export const MAP_FIELDS = {
  tiles: 'visible_tiles',
  entities: 'entities',
  x: 'x',
  y: 'y',
  tileKind: 'tile_kind',
  visibility: 'visibility',
  id: 'entity_id',
  kind: 'kind',
  observation: 'observation',
};
/** What the game calls the two lists that the viewer draws, and the fields of their items. */
export type MapFields = typeof MAP_FIELDS;

export const inputTypes = ({ tick, action }: FieldNames): Record<string, TypeSpec> => ({
  PlayerInput: { fields: { [tick]: 'u64', [action]: 'PlayerAction' } },
  PlayerAction: {
    variants: {
      ...units('MoveNorth', 'MoveSouth', 'MoveEast', 'MoveWest'),
      ...units('MoveNortheast', 'MoveNorthwest', 'MoveSoutheast', 'MoveSouthwest'),
      ...units('ToggleStanceUp', 'ToggleStanceDown', 'Pause', 'Unpause', 'TeleportToHub'),
      Interact: 'Interact',
      SetTickRate: 'TickRate',
      UsePerceptionMode: 'any',
    },
  },
  Interact: { fields: { target_entity_id: 'u64?', verb: 'str?' } },
  TickRate: { variants: units('Full', 'Half', 'Paused') },
});

export const BUILT_IN_VERSION = 7;

/** Of that version. The order of these fields is not known, so they name nothing by position. */
export const snapshotTypes = ({ tick, version }: FieldNames): Record<string, TypeSpec> => ({
  ObserverSnapshot: {
    fields: {
      [version]: 'u32',
      [tick]: 'u64',
      game_time: 'GameTime',
      player_facing: 'any',
      player_stance: 'any',
      player_inventory: 'InventoryItem[]',
      entities: 'VisibleEntity[]',
      visible_tiles: 'VisibleTile[]',
      nearby_interactions: 'NearbyInteraction[]',
      current_monologue: 'any',
      pending_recognitions: 'PendingRecognition[]',
    },
  },
  GameTime: { fields: { day: 'u64', time_of_day: 'u64', day_phase: 'any', tick_rate: 'TickRate' } },
  InventoryItem: { fields: { slot: 'u8', name: 'str' }, key: ['slot'] },
  VisibleEntity: { fields: { entity_id: 'u64', x: 'f32', y: 'f32', z: 'i32' }, key: ['entity_id'] },
  VisibleTile: { fields: { x: 'i32', y: 'i32', z: 'i32' }, key: ['x', 'y', 'z'] },
  NearbyInteraction: { fields: { entity_id: 'u64', verbs: 'Verb[]' }, key: ['entity_id'] },
  Verb: { fields: { label: 'str', priority: 'any' } },
  PendingRecognition: {
    fields: { entity_id: 'u64', remaining_ticks: 'u32', total_delay_ticks: 'u32' },
    key: ['entity_id'],
  },
});

/** A rectangle of tiles, both corners included. */
export interface RoomBounds {
  name: string;
  from: [x: number, y: number];
  to: [x: number, y: number];
}

/** The test world: a long hub, with four rooms on either side. */
export const GAUNTLET_ROOMS = {
  hub: { name: 'Hub', from: [0, 16], to: [63, 23] },
  warehouse: { name: 'Inventory Warehouse', from: [0, 0], to: [15, 15] },
  corridor: { name: 'Occlusion Corridor', from: [16, 0], to: [31, 15] },
  gallery: { name: 'Interaction Gallery', from: [48, 0], to: [63, 15] },
  plaza: { name: 'Crowd Plaza', from: [32, 0], to: [47, 15] },
  theater: { name: 'Fog Theater', from: [0, 24], to: [15, 39] },
  dialogue: { name: 'Dialogue Room', from: [16, 24], to: [31, 39] },
  chamber: { name: 'Pause Chamber', from: [32, 24], to: [47, 39] },
  track: { name: 'Sprint Gauntlet', from: [48, 24], to: [63, 39] },
} satisfies Record<string, RoomBounds>;

/** Its second floor: a long landing, and five rooms off it. */
export const GAUNTLET_UPPER_ROOMS = {
  landing: { name: 'Zone Gate', from: [0, 48], to: [79, 53] },
  alcove: { name: 'Eavesdrop Alcove', from: [0, 54], to: [15, 63] },
  stage: { name: 'Confrontation Stage', from: [16, 54], to: [31, 63] },
  lab: { name: 'Sound Lab', from: [32, 54], to: [47, 63] },
  observatory: { name: 'Decay Observatory', from: [48, 54], to: [63, 63] },
  guardroom: { name: 'Shift Change', from: [64, 54], to: [79, 63] },
} satisfies Record<string, RoomBounds>;

export function isInside({ from, to }: RoomBounds, x: number, y: number): boolean {
  return x >= from[0] && x <= to[0] && y >= from[1] && y <= to[1];
}
