import type { WireMap } from '../wire/value.ts';
import type { Action } from './actions.ts';
import { interact, offersIn } from './interaction.ts';
import { moveEveryone } from './movement.ts';
import { blockedEntities, perceive, viewOf } from './perception.ts';
import { type Rules, SOUND_RULES } from './rules.ts';
import { snapshotOf } from './snapshot.ts';
import { GAUNTLET, type Heading, type Terrain } from './terrain.ts';
import { applyUpperRules } from './upper-rules.ts';
import type { SeenTile } from './vision.ts';
import { STANCES, World } from './world.ts';

export const TEST_SEED = 42n;

/** The Gauntlet without its socket: the same seed and actions always give the same snapshots. */
export class Simulation {
  readonly world: World;
  readonly #rules: Rules;
  #updates = 0;
  /** The last move asked for. At half rate it waits for the next tick. */
  #heading: Heading | undefined;
  #view = new Map<number, SeenTile>();
  #thought: string | undefined;

  constructor(seed: bigint = TEST_SEED, isTestMode = true, rules: Rules = SOUND_RULES, terrain: Terrain = GAUNTLET) {
    this.world = new World(seed, isTestMode, terrain);
    this.#rules = rules;
  }

  update(actions: Action[]): void {
    const { world } = this;
    for (const action of actions) {
      if (world.rate !== 'Paused' || this.#rules.worksWhilePaused(action)) this.#apply(action);
    }
    // The first update shows the world as it was made, at tick 0.
    const isNewTick =
      this.#updates > 0 && (world.rate === 'Full' || (world.rate === 'Half' && this.#updates % 2 === 0));
    this.#updates++;
    if (isNewTick) world.tick++;
    for (const { id, vanishesAt } of world.entities.all()) {
      if (vanishesAt !== undefined && vanishesAt <= world.tick) world.entities.unregister(id);
    }
    if (isNewTick || world.rate !== 'Half') {
      moveEveryone(world, this.#heading, isNewTick, this.#rules);
      this.#heading = undefined;
    }
    const room = world.terrain.roomAt(world.player.state.at);
    if (room && !world.visited.has(room)) {
      world.visited.add(room);
      world.thoughts.push(...room.thoughts);
    }
    if (isNewTick) applyUpperRules(world, this.#rules);
    this.#view = viewOf(world);
    perceive(world, this.#view, isNewTick);
    this.#thought = this.#rules.nextThought(world.thoughts);
  }

  snapshot(listsBlocked = false): WireMap {
    const snapshot = snapshotOf(this.world, this.#view, this.#thought, this.#rules);
    if (listsBlocked) snapshot.entries.push(['blocked_entities', blockedEntities(this.world, this.#view)]);
    return snapshot;
  }

  #apply(action: Action): void {
    const { world } = this;
    switch (action.type) {
      case 'Move':
        this.#heading = action.heading;
        break;
      case 'ToggleStanceUp':
      case 'ToggleStanceDown':
        world.stance =
          STANCES[STANCES.indexOf(world.stance) + (action.type === 'ToggleStanceUp' ? 1 : -1)] ?? world.stance;
        break;
      case 'Pause':
      case 'Unpause':
      case 'SetTickRate':
        world.rate = action.type === 'SetTickRate' ? action.rate : action.type === 'Pause' ? 'Paused' : 'Full';
        if (world.rate === 'Paused') this.#heading = undefined;
        break;
      case 'TeleportToHub':
        this.#heading = undefined;
        this.#rules.teleport(world);
        break;
      case 'UsePerceptionMode':
        world.isFocused = action.mode === 'Focus';
        break;
      case 'Interact':
        interact(world, offersIn(world, viewOf(world)), action.target, action.verb);
    }
  }
}
