import { RUST_PEER } from './peers.ts';

export const MAZE = `${RUST_PEER} --maze --update-us 0`;

/**
 * Faults that lie far from the start, each with the kind of its finding and words from its description.
 * They decide which novelty rules `hunt` keeps, so a blind test of it needs new ones.
 */
export const DEEP_FAULTS = {
  gauntlet: {
    'token-crash': ['crashed', ''],
    'lost-astronomer': ['invariant', 'targets-exist'],
    'shift-nan': ['invariant', 'no-nan'],
    'gate-rewind': ['invariant', 'tick-goes-on'],
  },
  maze: {
    'bucket-crash': ['crashed', 'the bucket is off its rope'],
    'far-interact-hangs': ['stalled', ''],
    'door-doubles-key': ['invariant', 'unique-items'],
    'late-tiles': ['diverged', 'visible_tiles'],
  },
};
