pub mod link;
pub mod stepper;
pub mod types;

use crate::observer::Observer;
use crate::options::{has, number};
use crate::simulation::{Actions, Simulation};
use bevy_app::{App, AppExit, Update};
use bevy_ecs::prelude::*;
use link::Link;
use std::time::{Duration, Instant};
use tracing::{info, warn};
use types::PlayerInput;

/// How many snapshots have been sent.
#[derive(Resource, Default)]
pub struct Step(pub u64);

pub fn plugin(app: &mut App) {
    app.init_resource::<Step>();
    app.add_systems(Update, (receive_inputs.before(Simulation), (work, send_snapshot).chain().after(Simulation)));
}

fn receive_inputs(mut link: ResMut<Link>, step: Res<Step>, mut actions: ResMut<Actions>, mut exit: MessageWriter<AppExit>) {
    let Ok(frames) = link.receive(if has("--one-frame") { 1 } else { usize::MAX }) else {
        info!("the client has gone");
        exit.write(AppExit::Success);
        return;
    };
    for frame in frames {
        match rmp_serde::from_slice::<Vec<PlayerInput>>(&frame) {
            Ok(batch) => {
                // Tests take this line as the truth about where an input landed.
                info!("applied a batch on step {}", step.0);
                actions.0.extend(batch.into_iter().map(|input| input.action));
            }
            Err(error) => warn!("dropped a batch on step {}: {error}", step.0),
        }
    }
}

/// Makes an update take as long as the game's.
fn work() {
    let (started, length) = (Instant::now(), Duration::from_micros(number("--update-us").unwrap_or(1400)));
    while started.elapsed() < length {
        std::hint::spin_loop();
    }
}

fn send_snapshot(mut link: ResMut<Link>, mut step: ResMut<Step>, observer: Observer, mut exit: MessageWriter<AppExit>) {
    let snapshot = observer.snapshot();
    let payload = if has("--positional") { rmp_serde::to_vec(&snapshot) } else { rmp_serde::to_vec_named(&snapshot) };
    step.0 += 1;
    if link.send(&payload.expect("a snapshot encodes")).is_err() {
        exit.write(AppExit::Success);
    }
}
