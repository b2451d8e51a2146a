/** A struct or an enum, as the built-in profile and `sr-tape.yaml` both write it. */
export interface TypeSpec {
  /** Field names in wire order, alone or with their types: `u64`, `f32`, `str`, `any`, `Name`, `T[]`, `T?`. */
  fields?: Record<string, string> | string[];
  key?: string[];
  /** Variant names with their payload's type, or `null`. */
  variants?: Record<string, string | null>;
}

const units = (...names: string[]): Record<string, null> => Object.fromEntries(names.map((name) => [name, null]));

export const INPUT_TYPES: Record<string, TypeSpec> = {
  PlayerInput: { fields: { tick: 'u64', action: 'PlayerAction' } },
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
};

/** Protocol version 7. The order of these fields is not known, so they name nothing by position. */
export const SNAPSHOT_TYPES: Record<string, TypeSpec> = {
  ObserverSnapshot: {
    fields: {
      version: 'u32',
      tick: 'u64',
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
};
