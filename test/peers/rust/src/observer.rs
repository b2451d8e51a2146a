//! What the player sees of the world.

use crate::bridge::types::*;
use crate::campaign::view::CampaignView;
use crate::maze::{Maze, tile_of};
use crate::options::{has, is_faulty, seed};
use crate::simulation::{GameClock, Identity, Player, Position};
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use std::collections::HashSet;

const SIGHT: i32 = 8;

#[derive(SystemParam)]
pub struct Observer<'w, 's> {
    clock: Res<'w, GameClock>,
    player: Single<'w, 's, (&'static Player, &'static Position)>,
    maze: Option<Res<'w, Maze>>,
    campaign: CampaignView<'w>,
    entities: Query<'w, 's, (&'static Identity, &'static Position)>,
}

impl Observer<'_, '_> {
    pub fn snapshot(&self) -> ObserverSnapshot {
        let (player, position) = *self.player;
        let mut entities: Vec<_> = self.entities.iter().map(visible_entity).collect();
        if !is_faulty("query-order") {
            entities.sort_by_key(|entity| entity.entity_id);
        }
        let mut snapshot = ObserverSnapshot {
            version: 7,
            tick: self.clock.tick,
            game_time: GameTime {
                day: 0,
                time_of_day: seed() % 60 + self.clock.tick / 10,
                day_phase: DayPhase::Morning,
                tick_rate: self.clock.rate.clone(),
            },
            player_facing: player.facing.clone(),
            player_stance: player.stance.clone(),
            player_inventory: Vec::new(),
            entities,
            visible_tiles: tiles_around(position.x.floor() as i32, position.y.floor() as i32),
            nearby_interactions: Vec::new(),
            current_monologue: None,
            pending_recognitions: Vec::new(),
        };
        self.campaign.furnish(&mut snapshot, tile_of(position));
        if let Some(maze) = &self.maze {
            maze.furnish(&mut snapshot, tile_of(position));
        }
        snapshot
    }
}

fn visible_entity((Identity(entity_id, kind), position): (&Identity, &Position)) -> VisibleEntity {
    VisibleEntity {
        entity_id: *entity_id,
        x: position.x,
        y: position.y,
        z: 0,
        kind: kind.clone(),
        visibility: Sector::Forward,
        relationship: Relationship::Known,
        observation: Observation::Visible,
    }
}

fn tiles_around(x: i32, y: i32) -> Vec<VisibleTile> {
    let mut seen: Vec<_> = (x - SIGHT..=x + SIGHT).flat_map(|x| (y - SIGHT - 1..=y + SIGHT + 1).map(move |y| (x, y))).collect();
    if is_faulty("hash-set") {
        seen = seen.into_iter().collect::<HashSet<_>>().into_iter().collect(); // planted: hash-set
    }
    // Nothing blocks the player on the plain. The sample tape of format 2 has it standing on walls.
    let is_trampled = |tile_x, tile_y| (tile_x, tile_y) == (x, y) && !has("--stands-on-walls");
    let tile = |(tile_x, tile_y): (i32, i32)| VisibleTile {
        x: tile_x,
        y: tile_y,
        z: 0,
        visibility: if tile_y <= y { Sector::Forward } else { Sector::Peripheral },
        tile_kind: if (tile_x * 7 + tile_y * 13) % 11 == 0 && !is_trampled(tile_x, tile_y) { TileKind::Wall } else { TileKind::Floor },
    };
    seen.into_iter().map(tile).collect()
}
