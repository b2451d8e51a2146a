//! These need `multi_threaded`.

use super::maps::{Intent, validate_movement};
use super::{Mill, at, plant};
use crate::bridge::work_for;
use crate::simulation::{GameClock, Identity};
use bevy_app::App;
use bevy_ecs::prelude::*;
use std::sync::Mutex;
use std::time::Duration;
use tracing::debug;

#[derive(Resource, Default)]
struct Flour(f32);

#[derive(Resource, Default)]
struct Queue(Mutex<Vec<Entity>>);

#[derive(Resource, Default)]
struct Rumour(Mutex<u32>);

pub fn plugin(app: &mut App) {
    app.init_resource::<Flour>().init_resource::<Queue>().init_resource::<Rumour>();
    plant(app, "unordered-systems", (((harvest, deliver).chain(), (sweep, spoil).chain()), show_flour).chain());
    plant(app, "racing-movers", ((send_the_baker, send_the_smith), queue_up, validate_movement).chain().run_if(at(40)));
    plant(app, "old-rumour", ((gossip, slander), spread.run_if(at(60)), believe.run_if(at(100))).chain());
}

fn harvest() {
    work_for(Duration::from_micros(100));
}

fn sweep() {
    work_for(Duration::from_micros(100));
}

fn deliver(mut flour: ResMut<Flour>) { // planted: unordered-systems
    flour.0 += 3.0;
}

fn spoil(mut flour: ResMut<Flour>) { // planted: unordered-systems
    flour.0 *= 0.5;
}

fn show_flour(flour: Res<Flour>, mut mill: Mill) {
    mill.x = flour.0;
}

fn join(queue: &Queue, villagers: Query<(Entity, &Identity)>, id: u64) {
    work_for(Duration::from_micros(100));
    queue.0.lock().unwrap().extend(villagers.iter().filter(|(_, identity)| identity.0 == id).map(|(entity, _)| entity));
}

fn send_the_baker(queue: Res<Queue>, villagers: Query<(Entity, &Identity)>) { // planted: racing-movers
    join(&queue, villagers, 200);
}

fn send_the_smith(queue: Res<Queue>, villagers: Query<(Entity, &Identity)>) { // planted: racing-movers
    join(&queue, villagers, 201);
}

fn queue_up(mut commands: Commands, queue: Res<Queue>) {
    for villager in queue.0.lock().unwrap().drain(..) {
        commands.entity(villager).insert(Intent(30.0));
    }
}

fn gossip(clock: Res<GameClock>, rumour: Res<Rumour>) { // planted: old-rumour
    if clock.tick == 60 {
        *rumour.0.lock().unwrap() = 5;
    }
}

fn slander(clock: Res<GameClock>, rumour: Res<Rumour>) { // planted: old-rumour
    if clock.tick == 60 {
        *rumour.0.lock().unwrap() = 8;
    }
}

fn spread(rumour: Res<Rumour>) {
    debug!(rumour = *rumour.0.lock().unwrap(), "word gets round");
}

fn believe(rumour: Res<Rumour>, mut mill: Mill) {
    mill.x += *rumour.0.lock().unwrap() as f32;
}
