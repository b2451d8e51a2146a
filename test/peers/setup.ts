import { buildRustPeer } from '../support/peers.ts';

// A missing peer fails the run, and is never skipped.
export const setup = buildRustPeer;
