import { field, items, word } from '../../wire/access.ts';
import { type Value, WireMap } from '../../wire/value.ts';

const ACTIONS = new Map<string, Value>([
  ...Object.entries({ up: 'MoveNorth', down: 'MoveSouth', left: 'MoveWest', right: 'MoveEast' }),
  ...Object.entries({ w: 'MoveNorth', s: 'MoveSouth', a: 'MoveWest', d: 'MoveEast' }),
  ...Object.entries({ y: 'MoveNorthwest', u: 'MoveNortheast', b: 'MoveSouthwest', n: 'MoveSoutheast' }),
  ...Object.entries({ '+': 'ToggleStanceUp', '=': 'ToggleStanceUp', '-': 'ToggleStanceDown' }),
  ...Object.entries({ h: 'TeleportToHub', home: 'TeleportToHub' }),
]);

/** What a key asks for, given what the player sees. */
export function actionForKey(key: string, snapshot: Value | undefined): Value | undefined {
  if (key === 'p' || key === 'space')
    return word(field(field(snapshot, 'game_time'), 'tick_rate')) === 'Paused' ? 'Unpause' : 'Pause';
  if (key !== 'e') return ACTIONS.get(key);
  const [nearest] = items(field(snapshot, 'nearby_interactions'));
  const verb = field(items(field(nearest, 'verbs'))[0], 'label') ?? null;
  return WireMap.of({ Interact: WireMap.of({ target_entity_id: field(nearest, 'entity_id') ?? null, verb }) });
}
