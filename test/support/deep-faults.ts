import { RUST_PEER } from './peers.ts';

export const MAZE = `${RUST_PEER} --maze --update-us 0`;

/** Faults that lie far from the start, each with the kind of its finding and words from its description. */
export const DEEP_FAULTS = {
  gauntlet: {
    'off-duty-crash': ['crashed', ''],
    'tenth-slot': ['invariant', 'nine-items'],
    'hollow-pillar': ['invariant', 'off-walls'],
    'crouch-through-pause': ['invariant', 'still-while-paused'],
  },
  maze: {
    'vault-crash': ['crashed', 'the vault has no zone'],
    'lever-hangs': ['stalled', ''],
    'cellar-order': ['nondeterministic', 'current_monologue'],
    'heavy-bucket': ['diverged', 'player_stance'],
  },
};

/** More of them, written with no knowledge of how `hunt` plays. */
export const BLIND_FAULTS = {
  gauntlet: {
    'examine-crash': ['crashed', ''],
    'shared-slot': ['invariant', 'unique-slots'],
    'double-guard': ['invariant', 'unique-ids'],
    'halved-delay': ['invariant', 'recognition-counts-down'],
  },
  maze: {
    'edge-crash': ['crashed', 'the column is out of range'],
    'vault-teleport-hangs': ['stalled', ''],
    'lever-nan': ['invariant', 'no-nan'],
    'sump-hides-key': ['diverged', 'player_inventory'],
  },
};
