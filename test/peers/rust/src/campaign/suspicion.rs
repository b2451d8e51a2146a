//! What NPCs make of a player who sprints. No snapshot shows it until one of them comes to look.

use super::Tile;
use super::content::WorldConfig;
use super::patrol::{Patrol, distance};
use crate::bridge::types::Stance;
use crate::maze::tile_of;
use crate::simulation::{Player, Position};
use bevy_ecs::prelude::*;
use std::collections::BTreeMap;

#[derive(Component)]
pub struct Suspicion(pub u32);

#[derive(Component)]
pub struct Knowledge {
    /// For how many ticks it has heard the player on each tile.
    pub noises: BTreeMap<Tile, u32>,
    pub searched: Vec<Tile>,
    /// The noisiest tile that it has not searched.
    pub lead: Option<Tile>,
}

pub fn listen(world: Res<WorldConfig>, player: Single<(&Player, &Position)>, mut npcs: Query<(&Position, &mut Suspicion, &mut Knowledge)>) {
    let (is_sprinting, source) = (player.0.stance == Stance::Sprint, tile_of(player.1));
    for (position, mut suspicion, mut knowledge) in &mut npcs {
        if is_sprinting && distance(tile_of(position), source) <= world.hearing {
            suspicion.0 += world.suspicion_gain;
            *knowledge.noises.entry(source).or_default() += 1;
            let unsearched = knowledge.noises.iter().filter(|(tile, _)| !knowledge.searched.contains(tile));
            knowledge.lead = unsearched.max_by_key(|(_, ticks)| **ticks).map(|(tile, _)| *tile);
        } else {
            suspicion.0 = suspicion.0.saturating_sub(1);
        }
    }
}

pub fn investigate(world: Res<WorldConfig>, mut npcs: Query<(&Position, &mut Suspicion, &mut Knowledge, &mut Patrol)>) {
    for (position, mut suspicion, mut knowledge, mut patrol) in &mut npcs {
        if suspicion.0 >= world.suspicion_limit
            && let Some(lead) = knowledge.lead.take()
        {
            patrol.head_for(lead, tile_of(position), &world);
            knowledge.searched.push(lead);
            suspicion.0 = 0;
        }
    }
}
