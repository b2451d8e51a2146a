//! What the campaign adds to a snapshot.

use super::Tile;
use super::content::WorldConfig;
use super::save::Sessions;
use crate::bridge::types::{ObserverSnapshot, TileKind};
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;

#[derive(SystemParam)]
pub struct CampaignView<'w> {
    world: Option<Res<'w, WorldConfig>>,
    sessions: Option<Res<'w, Sessions>>,
}

impl CampaignView<'_> {
    pub fn furnish(&self, snapshot: &mut ObserverSnapshot, here: Tile) {
        let (Some(world), Some(sessions)) = (&self.world, &self.sessions) else { return };
        snapshot.game_time.day = sessions.0;
        for tile in &mut snapshot.visible_tiles {
            // As on the plain, the player tramples walls. They block only NPCs.
            let is_wall = world.walls.contains(&(tile.x, tile.y)) && (tile.x, tile.y) != here;
            tile.tile_kind = if is_wall { TileKind::Wall } else { TileKind::Floor };
        }
    }
}
