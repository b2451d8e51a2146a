pub mod link;
pub mod plain;
pub mod stepper;
pub mod types;

use crate::observer::Observer;
use crate::options::{has, number};
use crate::simulation::{Actions, Simulation};
use bevy_app::{App, AppExit, FixedUpdate, Update};
use bevy_ecs::{intern::Interned, prelude::*, schedule::ScheduleLabel};
use bevy_time::{Fixed, Time};
use link::Link;
use std::io::{self, ErrorKind};
use std::time::Duration;
use tracing::{error, info, warn};
use types::PlayerInput;

/// How many snapshots have been sent.
#[derive(Resource, Default)]
pub struct Step(pub u64);

/// Where the server reads, simulates and sends.
pub fn schedule() -> Interned<dyn ScheduleLabel> {
    if has("--fixed-io") { FixedUpdate.intern() } else { Update.intern() }
}

pub fn plugin(app: &mut App) {
    let length = Duration::from_micros(number("--update-us").unwrap_or(1400));
    let work = move || work_for(length);
    app.init_resource::<Step>();
    app.add_systems(schedule(), (receive_inputs.before(Simulation), (work, send_snapshot).chain().after(Simulation)));
    if has("--fixed-io") {
        app.insert_resource(Time::<Fixed>::from_hz(20.0));
    }
}

fn receive_inputs(mut link: ResMut<Link>, step: Res<Step>, mut actions: ResMut<Actions>, mut exit: MessageWriter<AppExit>) {
    let frames = match link.receive(if has("--one-frame") { 1 } else { usize::MAX }) {
        Ok(frames) => frames,
        Err(error) => {
            exit.write(exit_after(&error).unwrap_or_else(|| {
                info!("the client has gone");
                AppExit::Success
            }));
            return;
        }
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

/// Keeps this thread busy. It goes by the thread's CPU time, which is real even where the clock is held.
pub fn work_for(length: Duration) {
    const CLOCK_THREAD_CPUTIME_ID: i32 = 3;
    unsafe extern "C" {
        safe fn clock_gettime(clock: i32, time: &mut [i64; 2]) -> i32;
    }
    let used = || {
        let mut time = [0; 2];
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &mut time);
        Duration::new(time[0] as u64, time[1] as u32)
    };
    let end = used() + length;
    while used() < end {}
}

fn send_snapshot(mut link: ResMut<Link>, mut step: ResMut<Step>, observer: Observer, mut exit: MessageWriter<AppExit>) {
    let snapshot = observer.snapshot();
    let payload = if has("--positional") { rmp_serde::to_vec(&snapshot) } else { rmp_serde::to_vec_named(&snapshot) };
    step.0 += 1;
    if let Err(error) = link.send(&payload.expect("a snapshot encodes")) {
        exit.write(exit_after(&error).unwrap_or(AppExit::Success));
    }
}

/// Only `--io` fails in these ways. Any other error means that the client has gone.
fn exit_after(error: &io::Error) -> Option<AppExit> {
    let code = match error.kind() {
        ErrorKind::WouldBlock => 1,
        ErrorKind::InvalidData => 3,
        _ => return None,
    };
    error!("the link has failed: {error}");
    Some(AppExit::from_code(code))
}
