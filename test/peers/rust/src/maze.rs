//! With `--maze`: walls that block, a key, a locked vault, and faults for `hunt` to find at the far ends.

use crate::bridge::schedule;
use crate::bridge::types::*;
use crate::options::{is_faulty, seed};
use crate::simulation::{Actions, GameClock, Identity, Player, Position, Simulation, advance_clock, apply_actions, direction_of};
use bevy_app::App;
use bevy_ecs::prelude::*;
use std::collections::{BTreeMap, HashSet};

type Tile = (i32, i32);

const START: Tile = (20, 20);
const SIDE: i32 = 40;
const KEY: u64 = 400;
const LEVER: u64 = 401;
const BUCKET: u64 = 402;
/// How far the faulty search for the nearest thing can widen.
const SEARCH_TILES: i32 = 40;

#[derive(Resource)]
pub struct Maze {
    /// Each floor tile, with the one before it on the way from the start.
    floor: BTreeMap<Tile, Tile>,
    things: [(u64, Tile, &'static str); 3],
    cellar: Tile,
    vault: Tile,
    has_key: bool,
    is_lever_pulled: bool,
    /// Where the player's last move began.
    came_from: Tile,
}

pub fn plugin(app: &mut App) {
    let maze = Maze::dig(seed());
    for (id, (x, y), _) in maze.things {
        app.world_mut().spawn((Identity(id, EntityKind::Object), Position { x: x as f32 + 0.5, y: y as f32 + 0.5 }));
    }
    app.insert_resource(maze).add_systems(schedule(), play.in_set(Simulation).after(advance_clock).before(apply_actions));
}

impl Maze {
    fn dig(mut state: u64) -> Self {
        let (mut floor, mut trail, mut dead_ends) = (BTreeMap::from([(START, START)]), vec![START], vec![]);
        let mut is_digging = true;
        while let Some(&(x, y)) = trail.last() {
            let is_rock = |tile: &Tile| (0..=SIDE).contains(&tile.0) && (0..=SIDE).contains(&tile.1) && !floor.contains_key(tile);
            let ways: Vec<Tile> = [(x + 2, y), (x - 2, y), (x, y + 2), (x, y - 2)].into_iter().filter(is_rock).collect();
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            if let Some(&next) = ways.get((state >> 33) as usize % ways.len().max(1)) {
                let between = ((x + next.0) / 2, (y + next.1) / 2);
                floor.extend([(between, (x, y)), (next, between)]);
                trail.push(next);
            } else {
                dead_ends.extend(is_digging.then_some((2 * trail.len(), (x, y))));
                trail.pop();
            }
            is_digging = !ways.is_empty();
        }
        dead_ends.sort();
        let far: Vec<Tile> = dead_ends.into_iter().filter(|(distance, _)| *distance >= 100).map(|(_, tile)| tile).collect();
        let things = [(KEY, far[0], "Take"), (LEVER, far[2], "Pull"), (BUCKET, far[4], "Lift")];
        Self { floor, things, cellar: far[6], vault: far[8], has_key: false, is_lever_pulled: false, came_from: START }
    }

    pub fn tile_kind(&self, tile: Tile) -> TileKind {
        match self.floor.contains_key(&tile) {
            false => TileKind::Wall,
            true if tile == self.floor[&self.vault] => TileKind::Door,
            true => TileKind::Floor,
        }
    }

    fn thing_near(&self, (x, y): Tile) -> Option<(u64, Tile, &'static str)> {
        let is_near = |&(id, tile, _): &(u64, Tile, &str)| (tile.0 - x).abs() + (tile.1 - y).abs() <= 1 && !(id == KEY && self.has_key);
        self.things.into_iter().find(is_near)
    }

    pub fn furnish(&self, snapshot: &mut ObserverSnapshot, here: Tile) {
        for tile in &mut snapshot.visible_tiles {
            tile.tile_kind = self.tile_kind((tile.x, tile.y));
        }
        if self.has_key {
            snapshot.entities.retain(|entity| entity.entity_id != KEY);
            snapshot.player_inventory.push(InventoryItem { item_id: KEY, name: "key".into(), slot: 0 });
        }
        if let Some((entity_id, _, verb)) = self.thing_near(here) {
            let verbs = vec![Verb { label: verb.into(), priority: 1 }];
            snapshot.nearby_interactions.push(NearbyInteraction { entity_id, entity_type: EntityKind::Object, distance: 1, verbs });
        }
        if self.came_from == self.vault && self.tile_kind(here) == TileKind::Door && is_faulty("door-doubles-key") {
            snapshot.player_inventory.push(InventoryItem { item_id: KEY, name: "key".into(), slot: 1 });
        }
        let is_in_southwest = here.0 < SIDE / 4 && here.1 > SIDE * 3 / 4;
        let is_sprinting_north = snapshot.player_stance == Stance::Sprint && snapshot.player_facing == Facing::North;
        if is_in_southwest && is_sprinting_north && is_faulty("late-tiles") {
            let farthest_row = snapshot.visible_tiles.iter().map(|tile| tile.y).min();
            snapshot.visible_tiles.retain(|tile| Some(tile.y) != farthest_row);
        }
        if here == self.cellar && is_faulty("cellar-order") {
            let smells: HashSet<&str> = ["damp", "dust", "mould", "smoke", "wine"].into();
            snapshot.current_monologue = Some(Monologue { text: Vec::from_iter(smells).join(", ") });
        }
    }
}

pub fn tile_of(position: &Position) -> Tile {
    (position.x.floor() as i32, position.y.floor() as i32)
}

/// Takes one action a step, and drops it if it would lead into a wall.
fn play(mut maze: ResMut<Maze>, mut actions: ResMut<Actions>, clock: Res<GameClock>, player: Single<&Position, With<Player>>) {
    actions.0.truncate(1);
    let (Some(action), here) = (actions.0.first(), tile_of(&player)) else { return };
    if clock.rate == TickRate::Paused {
        return;
    }
    if let PlayerAction::Interact { target_entity_id, .. } = action {
        let is_far = |(_, (x, y), _): &(u64, Tile, &str)| (x - here.0).abs() + (y - here.1).abs() > SEARCH_TILES;
        if target_entity_id.is_none() && maze.things.iter().all(is_far) && is_faulty("far-interact-hangs") {
            loop {
                std::hint::spin_loop();
            }
        }
        match maze.thing_near(here).map(|(id, ..)| id).filter(|id| target_entity_id.is_none_or(|target| target == *id)) {
            Some(KEY) => maze.has_key = true,
            Some(LEVER) => maze.is_lever_pulled = true,
            Some(BUCKET) => assert!(!(maze.is_lever_pulled && is_faulty("bucket-crash")), "the bucket is off its rope"),
            _ => {}
        }
    } else if let Some((_, dx, dy)) = direction_of(action) {
        let next = (here.0 + dx as i32, here.1 + dy as i32);
        let kind = maze.tile_kind(next);
        if kind == TileKind::Wall || (kind == TileKind::Door && !maze.has_key) {
            actions.0.clear();
        } else {
            maze.came_from = here;
        }
    }
}
