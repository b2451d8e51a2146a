//! With `--campaign`: content from files, NPCs who patrol, a save, and faults that reach outside the process.

mod content;
mod faults;
mod npcs;
mod patrol;
mod save;
mod storage;
mod suspicion;
pub mod view;

use crate::bridge::schedule;
use crate::options::seed;
use crate::simulation::{GameClock, Simulation, apply_actions};
use bevy_app::App;
use bevy_ecs::prelude::*;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

type Tile = (i32, i32);

/// The simulation's only source of chance.
#[derive(Resource)]
struct SimRng(ChaCha8Rng);

/// Each runs once a tick, in this order, after the player has acted.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
enum Tick {
    Npcs,
    Faults,
    Save,
}

pub fn plugin(app: &mut App) {
    app.insert_resource(SimRng(ChaCha8Rng::seed_from_u64(seed()))).insert_resource(content::load_world());
    let sets = (Tick::Npcs, Tick::Faults, Tick::Save).chain();
    app.configure_sets(schedule(), sets.in_set(Simulation).after(apply_actions).distributive_run_if(is_new_tick));
    app.add_systems(schedule(), (suspicion::listen, suspicion::investigate, patrol::walk).chain().in_set(Tick::Npcs));
    app.add_plugins((npcs::plugin, save::plugin, faults::plugin));
}

/// By now a pause may have begun or ended, so the clock's rate does not tell whether it advanced.
fn is_new_tick(clock: Res<GameClock>, mut last: Local<u64>) -> bool {
    std::mem::replace(&mut *last, clock.tick) != clock.tick
}

fn every(ticks: u64) -> impl Fn(Res<GameClock>) -> bool {
    move |clock| clock.tick.is_multiple_of(ticks)
}
