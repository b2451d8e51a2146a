import { buildCrowd } from '../support/crowd.ts';
import { buildRustPeer } from '../support/peers.ts';
import { buildDebugPeer } from '../support/planted.ts';
import { buildSprintDependencies } from '../support/sprints.ts';
import { buildVillageDependencies } from '../support/village.ts';

// A missing peer fails the run, and is never skipped.
export async function setup() {
  // It compiles sooner, and no test measures speed.
  process.env.CARGO_PROFILE_RELEASE_OPT_LEVEL = '1';
  await Promise.all([
    buildRustPeer().then(buildSprintDependencies),
    buildDebugPeer().then(buildVillageDependencies).then(buildCrowd),
  ]);
}
