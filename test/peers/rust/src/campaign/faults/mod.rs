//! The campaign's `--fault` switches, apart from `folder-order`.

mod files;
mod helpers;
mod logs;
mod panics;

use super::Tick;
use crate::bridge::schedule;
use crate::bridge::types::EntityKind;
use crate::options::is_faulty;
use crate::simulation::{Identity, Position};
use bevy_app::App;
use bevy_ecs::{prelude::*, system::ScheduleSystem};

/// An object whose `x` shows what a fault found. Each has its own, so that faults can be combined.
#[derive(Component)]
struct Gauge<const ID: u64>;

type Reading<'w, 's, const ID: u64> = Single<'w, 's, &'static mut Position, With<Gauge<ID>>>;

pub fn plugin(app: &mut App) {
    app.add_plugins((files::plugin, helpers::plugin, logs::plugin, panics::plugin));
}

fn plant<const ID: u64, Marker>(app: &mut App, fault: &str, gauge: Gauge<ID>, systems: impl IntoScheduleConfigs<ScheduleSystem, Marker>) {
    if is_faulty(fault) {
        app.world_mut().spawn((Identity(ID, EntityKind::Object), Position { x: 0.0, y: 0.0 }, gauge));
        app.add_systems(schedule(), systems.in_set(Tick::Faults));
    }
}
