//! Makes an entity of each NPC in the content.

use super::content::{WorldConfig, load_npcs};
use super::patrol::{Patrol, centre_of};
use super::suspicion::{Knowledge, Suspicion};
use crate::bridge::types::EntityKind;
use crate::simulation::Identity;
use bevy_app::App;
use bevy_ecs::prelude::*;
use std::collections::BTreeMap;

const FIRST_ID: u64 = 500;

/// The content's name for an NPC, which does not depend on the order of loading.
#[derive(Component)]
pub struct StableId(pub String);

pub fn plugin(app: &mut App) {
    let pause = app.world().resource::<WorldConfig>().patrol_pause;
    for (id, npc) in (FIRST_ID..).zip(load_npcs()) {
        app.world_mut().spawn((
            Identity(id, EntityKind::Npc),
            StableId(npc.id),
            centre_of(npc.home),
            Patrol::new(npc.posts, pause),
            Suspicion(0),
            Knowledge { noises: BTreeMap::new(), searched: Vec::new(), lead: None },
        ));
    }
}
