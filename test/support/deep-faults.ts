import { RUST_PEER } from './peers.ts';

export const MAZE = `${RUST_PEER} --maze --update-us 0`;

/**
 * Faults that lie far from the start, each with the kind of its finding and words from its description.
 * They were written with no knowledge of how `hunt` plays. Once it is tuned to them, they no longer measure it.
 */
export const DEEP_FAULTS = {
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
