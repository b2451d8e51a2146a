//! State that passes through the file system.

use super::{Gauge, Reading, plant};
use crate::campaign::every;
use crate::maze::tile_of;
use crate::options::is_faulty;
use crate::simulation::{GameClock, Player, Position};
use bevy_app::{App, Startup};
use bevy_ecs::prelude::*;
use std::fs;
use std::time::Duration;

const SCRATCH: u64 = 600;
const AGE: u64 = 601;

pub fn plugin(app: &mut App) {
    // On the first tick the file could only be an earlier session's.
    let has_written = |clock: Res<GameClock>| clock.tick > 1;
    plant(app, "scratch-file", Gauge::<SCRATCH>, (read_scratch.run_if(has_written), write_scratch).chain());
    plant(app, "file-age", Gauge::<AGE>, (stamp.run_if(every(20)), check_stamp).chain());
    if is_faulty("file-age") {
        app.add_systems(Startup, stamp);
    }
}

fn write_scratch(clock: Res<GameClock>, player: Single<&Position, With<Player>>) {
    let (x, y) = tile_of(&player);
    let number = (i64::from(x) * 31 + i64::from(y) * 17 + clock.tick as i64).rem_euclid(1000);
    fs::write("scratch.tmp", number.to_string()).expect("scratch.tmp is written");
}

fn read_scratch(mut gauge: Reading<SCRATCH>) {
    let text = fs::read_to_string("scratch.tmp").expect("scratch.tmp is read"); // planted: scratch-file
    gauge.x = text.parse().expect("a number in scratch.tmp");
}

fn stamp(clock: Res<GameClock>) {
    fs::write("stamp.txt", clock.tick.to_string()).expect("stamp.txt is written");
}

fn check_stamp(mut gauge: Reading<AGE>) {
    let modified = fs::metadata("stamp.txt").and_then(|metadata| metadata.modified()).expect("the time of stamp.txt");
    gauge.x = f32::from(modified.elapsed().unwrap_or_default() > Duration::from_millis(500)); // planted: file-age
}
