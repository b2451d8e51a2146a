//! A log line's arguments are evaluated only if its level is on, so `RUST_LOG` changes this game.

use crate::bridge::schedule;
use crate::campaign::{SimRng, Tick};
use crate::options::is_faulty;
use crate::simulation::GameClock;
use bevy_app::App;
use bevy_ecs::prelude::*;
use rand::Rng;
use tracing::debug;

pub fn plugin(app: &mut App) {
    if is_faulty("log-draws") {
        app.add_systems(schedule(), log_the_mood.run_if(|clock: Res<GameClock>| clock.tick >= 8).in_set(Tick::Faults));
    }
}

fn log_the_mood(mut rng: ResMut<SimRng>) {
    debug!("the mood in the street is {}", rng.0.random_range(0..100)); // planted: log-draws
}
