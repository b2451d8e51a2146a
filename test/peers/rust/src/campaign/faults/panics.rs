//! Panics that no snapshot shows.

use crate::bridge::schedule;
use crate::bridge::types::PlayerAction;
use crate::campaign::save::save;
use crate::options::is_faulty;
use crate::simulation::{Actions, Simulation, apply_actions};
use bevy_app::{App, AppExit, Last};
use bevy_ecs::prelude::*;
use std::thread;

pub fn plugin(app: &mut App) {
    if is_faulty("worker-panic") {
        app.add_systems(schedule(), preload_the_hub.in_set(Simulation).before(apply_actions));
    }
    if is_faulty("exit-panic") {
        app.add_systems(Last, say_goodbye.after(save));
    }
}

fn preload_the_hub(actions: Res<Actions>) {
    if actions.0.contains(&PlayerAction::TeleportToHub) {
        let _ = thread::spawn(|| panic!("the hub has no chunk to load")).join(); // planted: worker-panic
    }
}

fn say_goodbye(mut exits: MessageReader<AppExit>) {
    // A server that quits over an error still has its client.
    if exits.read().next().is_some_and(AppExit::is_success) {
        panic!("there is no client to say goodbye to"); // planted: exit-panic
    }
}
