//! Each needs a sprint and then a pause.

use super::plant;
use crate::bridge::types::{Stance, TickRate};
use crate::simulation::{GameClock, Player};
use bevy_app::App;
use bevy_ecs::prelude::*;
use std::hint::black_box;
use std::time::Duration;

pub fn plugin(app: &mut App) {
    plant(app, "library-panic", wait_for_breath.run_if(is_caught_sprinting));
    plant(app, "abort", give_up.run_if(is_caught_sprinting));
}

fn is_caught_sprinting(clock: Res<GameClock>, player: Single<&Player>) -> bool {
    clock.rate == TickRate::Paused && player.stance == Stance::Sprint
}

fn wait_for_breath() {
    black_box(Duration::from_secs(1) - Duration::from_secs(black_box(2))); // planted: library-panic
}

fn give_up() {
    std::process::abort(); // planted: abort
}
