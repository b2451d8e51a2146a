//! Maps, clock reads and randomness that never reach a snapshot.

use super::{Mill, VILLAGERS, Villager, add};
use crate::simulation::{GameClock, Identity, Position};
use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_time::Time;
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use tracing::{debug, info, trace};

#[derive(Resource, Default)]
struct Register {
    names: HashMap<u64, String>,
    seen: HashSet<u64>,
    visits: HashMap<(i32, i32), u32>,
}

#[derive(Resource)]
struct Uptime(Instant, SystemTime);

pub fn plugin(app: &mut App) {
    let loading = Instant::now();
    let prices = HashMap::from([("flour", 3), ("salt", 5), ("rope", 8)]);
    let tags: HashSet<_> = ["mill", "well", "gate"].into_iter().collect();
    let settings: HashMap<String, u8> = serde_json::from_str(r#"{"a":1,"b":2}"#).unwrap();
    info!("session s{:x} has {prices:?}, {tags:?} and {settings:?}", getrandom::u64().unwrap());
    info!("the town took {:?} to load", loading.elapsed());
    app.init_resource::<Register>().insert_resource(Uptime(Instant::now(), SystemTime::now()));
    add(app, (take_census, count_visits, profile, watch_uptime, pay_wages.run_if(super::at(20))));
}

pub fn new_table<Value>() -> HashMap<u64, Value> {
    HashMap::new() // planted: helper-map
}

fn take_census(mut register: ResMut<Register>, villagers: Query<&Identity, With<Villager>>) {
    let present: HashSet<u64> = villagers.iter().map(|identity| identity.0).collect();
    for id in &present {
        register.names.entry(*id).or_insert_with(|| format!("villager {id}"));
    }
    register.seen.extend(present);
}

fn count_visits(mut register: ResMut<Register>, villagers: Query<(&Identity, &Position), With<Villager>>) {
    let mut tiles = new_table();
    for (identity, position) in &villagers {
        tiles.insert(identity.0, (position.x as i32, position.y as i32));
    }
    for tile in tiles.into_values() {
        *register.visits.entry(tile).or_default() += 1;
    }
}

/// These maps do reach the snapshot, but not by their order.
fn pay_wages(mut mill: Mill) {
    let wages: HashMap<u64, u64> = VILLAGERS.iter().map(|id| (*id, id % 7)).collect();
    let rates = wages.values().copied().collect::<HashSet<_>>();
    let mut sorted: Vec<_> = rates.into_iter().collect();
    sorted.sort();
    mill.y += (wages.values().sum::<u64>() + sorted[0]) as f32;
}

fn profile(time: Res<Time>, mut slowest: Local<Duration>, mut frames: Local<HashMap<u128, u32>>) {
    let started = Instant::now();
    *frames.entry(time.delta().as_millis()).or_default() += 1;
    *slowest = slowest.max(started.elapsed());
    trace!("the slowest frame took {:?}", *slowest);
}

fn watch_uptime(clock: Res<GameClock>, uptime: Res<Uptime>) {
    if clock.tick.is_multiple_of(25) {
        let date = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        let by_the_wall = uptime.1.elapsed().unwrap();
        debug!("at {date:?}, up for {:?} or {by_the_wall:?}", uptime.0.elapsed());
    }
}
