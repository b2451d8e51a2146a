use super::{Mill, at, plant};
use bevy_app::App;
use bevy_ecs::prelude::*;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

pub fn plugin(app: &mut App) {
    plant(app, "wall-seed", roll_the_weather.run_if(at(50)));
    plant(app, "time-budget", search_a_path.run_if(at(90)));
    plant(app, "cooldown", rest_between_loads);
}

fn roll_the_weather(mut mill: Mill) {
    let now = SystemTime::now(); // planted: wall-seed
    mill.x = (now.duration_since(UNIX_EPOCH).unwrap().as_secs() % 97) as f32;
}

fn search_a_path(mut mill: Mill) {
    let started = Instant::now(); // planted: time-budget
    let has_time = |_: &u32| started.elapsed() < Duration::from_millis(2); // planted: time-budget
    mill.x += (0..50).take_while(has_time).count() as f32;
}

fn rest_between_loads(mut mill: Mill, mut last_load: Local<Option<Instant>>) {
    let now = Instant::now(); // planted: cooldown
    if now - *last_load.get_or_insert(now) > Duration::from_secs(8) {
        *last_load = Some(now);
        mill.y += 1.0;
    }
}
