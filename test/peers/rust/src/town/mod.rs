//! With `--town`: six villagers, much innocent bookkeeping, and faults for `why` to find.
//! A comment that starts with "planted" marks each line that may be named for a fault.

mod chores;
mod clocks;
mod crashes;
mod luck;
mod maps;
mod races;

use crate::bridge::schedule;
use crate::bridge::types::EntityKind;
use crate::options::is_faulty;
use crate::simulation::{GameClock, Identity, Position, Simulation, apply_actions};
use bevy_app::App;
use bevy_ecs::{prelude::*, system::ScheduleSystem};
use std::collections::HashMap;

const VILLAGERS: [u64; 6] = [200, 201, 202, 203, 204, 205];

#[derive(Component)]
struct Villager;

#[derive(Component)]
struct Miller;

type Mill<'w, 's> = Single<'w, 's, &'static mut Position, With<Miller>>;

pub fn plugin(app: &mut App) {
    let mut ids = VILLAGERS.to_vec();
    if is_faulty("query-order") {
        let homes: HashMap<u64, &str> = ids.iter().map(|id| (*id, "home")).collect(); // planted: query-order
        ids = homes.into_keys().collect();
    }
    for id in ids {
        app.world_mut().spawn((Identity(id, EntityKind::Npc), Position { x: (id - 190) as f32, y: 4.0 }, Villager));
    }
    app.world_mut().spawn((Identity(300, EntityKind::Npc), Position { x: 2.0, y: 2.0 }, Miller));
    app.add_plugins((chores::plugin, maps::plugin, clocks::plugin, luck::plugin, races::plugin, crashes::plugin));
}

fn add<Marker>(app: &mut App, systems: impl IntoScheduleConfigs<ScheduleSystem, Marker>) {
    app.add_systems(schedule(), systems.in_set(Simulation).after(apply_actions));
}

fn plant<Marker>(app: &mut App, fault: &str, systems: impl IntoScheduleConfigs<ScheduleSystem, Marker>) {
    if is_faulty(fault) {
        add(app, systems);
    }
}

fn at(tick: u64) -> impl Fn(Res<GameClock>) -> bool {
    move |clock| clock.tick == tick
}
