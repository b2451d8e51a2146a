//! An NPC rests, picks a spot near one of its posts, and walks there.

use super::content::WorldConfig;
use super::npcs::StableId;
use super::{SimRng, Tile};
use crate::maze::tile_of;
use crate::simulation::Position;
use bevy_ecs::prelude::*;
use pathfinding::prelude::astar;
use rand::Rng;
use rand::seq::IndexedRandom;
use std::collections::VecDeque;

#[derive(Component)]
pub struct Patrol {
    posts: Vec<Tile>,
    path: VecDeque<Tile>,
    /// Ticks until it next acts.
    wait: u32,
}

impl Patrol {
    pub fn new(posts: Vec<Tile>, wait: u32) -> Self {
        Self { posts, path: VecDeque::new(), wait }
    }

    /// The path is empty if there is no way.
    pub fn head_for(&mut self, goal: Tile, from: Tile, world: &WorldConfig) {
        let neighbours = |&(x, y): &Tile| {
            [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)].into_iter().filter(|tile| world.is_open(*tile)).map(|tile| (tile, 1))
        };
        // A search for a wall would visit the whole map.
        let found = world.is_open(goal).then(|| astar(&from, neighbours, |tile| distance(*tile, goal), |tile| *tile == goal));
        self.path = found.flatten().into_iter().flat_map(|(path, _)| path).skip(1).collect();
    }
}

pub fn walk(world: Res<WorldConfig>, mut rng: ResMut<SimRng>, mut npcs: Query<(&StableId, &mut Patrol, &mut Position)>) {
    // They share one generator, so they must draw in a fixed order.
    for (_, mut patrol, mut position) in npcs.iter_mut().sort_by::<&StableId>(|one, other| one.0.cmp(&other.0)) {
        patrol.wait = patrol.wait.saturating_sub(1);
        if patrol.wait > 0 {
            continue;
        }
        if patrol.path.is_empty()
            && let Some(&(x, y)) = patrol.posts.choose(&mut rng.0)
        {
            let mut stray = || rng.0.random_range(-world.wander..=world.wander);
            patrol.head_for((x + stray(), y + stray()), tile_of(&position), &world);
        }
        if let Some(next) = patrol.path.pop_front() {
            *position = centre_of(next);
        }
        patrol.wait = world.stride_ticks + if patrol.path.is_empty() { world.patrol_pause } else { 0 };
    }
}

pub fn distance(one: Tile, other: Tile) -> u32 {
    one.0.abs_diff(other.0) + one.1.abs_diff(other.1)
}

pub fn centre_of((x, y): Tile) -> Position {
    Position { x: x as f32 + 0.5, y: y as f32 + 0.5 }
}
