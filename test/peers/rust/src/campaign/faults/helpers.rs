//! Two ways to wait for another program, with a limit.

use super::{Gauge, Reading, plant};
use crate::simulation::GameClock;
use bevy_app::App;
use bevy_ecs::prelude::*;
use std::process::{Child, Command};
use std::sync::mpsc::channel;
use std::thread;
use std::time::{Duration, Instant};

const POLLED: u64 = 602;
const AWAITED: u64 = 603;
const LIMIT: Duration = Duration::from_secs(3);

pub fn plugin(app: &mut App) {
    let is_due = |clock: Res<GameClock>| clock.tick == 5;
    plant(app, "helper-poll", Gauge::<POLLED>, poll.run_if(is_due));
    plant(app, "helper-thread", Gauge::<AWAITED>, wait_on_a_thread.run_if(is_due));
}

fn start_helper() -> Child {
    Command::new("sleep").arg("0.1").spawn().expect("the helper starts")
}

fn poll(mut gauge: Reading<POLLED>) {
    let (mut helper, started) = (start_helper(), Instant::now());
    let mut has_finished = || helper.try_wait().expect("the helper's status").is_some();
    while !has_finished() && started.elapsed() < LIMIT { // planted: helper-poll
        thread::sleep(Duration::from_millis(10));
    }
    gauge.x = f32::from(has_finished());
}

fn wait_on_a_thread(mut gauge: Reading<AWAITED>) {
    let (mut helper, (sender, receiver)) = (start_helper(), channel());
    thread::spawn(move || sender.send(helper.wait()));
    gauge.x = f32::from(receiver.recv_timeout(LIMIT).is_ok()); // planted: helper-thread
}
