//! A guard who patrols in the way that `--movement` names: by tick, by `Time::delta`, on a `Timer` or in `FixedUpdate`.

use crate::bridge::types::EntityKind;
use crate::bridge::{Step, schedule};
use crate::options::{has, is_faulty, number, seed, value};
use crate::simulation::{GameClock, Identity, Player, Position, Simulation, advance_clock, is_running};
use bevy_app::{App, FixedUpdate, Update};
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time, Timer, TimerMode};
use std::time::Duration;

#[derive(Component)]
struct Guard;

#[derive(Component)]
struct Bystander;

type Place<'w, 's> = Single<'w, 's, &'static mut Position, With<Guard>>;

#[derive(Resource)]
struct Shift(Timer);

/// The order in which two systems ran.
#[derive(Resource, Default)]
struct Claims(std::sync::Mutex<Vec<u8>>);

pub fn plugin(app: &mut App) {
    app.world_mut().spawn((Identity(102, EntityKind::Npc), Position { x: (seed() % 7) as f32 + 8.5, y: 18.1 }, Guard));
    let period = Duration::from_millis(number("--timer-ms").unwrap_or(333));
    app.insert_resource(Shift(Timer::new(period, TimerMode::Repeating)));
    app.add_systems(schedule(), patrol.run_if(is_running).in_set(Simulation).after(advance_clock));
    match value("--movement").as_deref().unwrap_or("tick") {
        "tick" => &mut *app,
        "delta" => app.add_systems(Update, drift.before(Simulation)),
        "timer" => app.add_systems(Update, change_post.before(Simulation)),
        "fixed" => app.add_systems(FixedUpdate, drift.before(Simulation)),
        "days" => app.add_systems(Update, sleep_late.before(Simulation)),
        other => panic!("there is no movement {other}"),
    };
    for id in 0..number("--crowd").unwrap_or(0) {
        let place = Position { x: (id % 300) as f32 + 0.5, y: (id / 300) as f32 + 0.5 };
        app.world_mut().spawn((Identity(1000 + id, EntityKind::Npc), place, Bystander));
    }
    if has("--crowd") {
        app.add_systems(schedule(), mill_about.run_if(is_running).in_set(Simulation).after(patrol));
    }
    if is_faulty("race") {
        let systems = ((claim::<1>, claim::<2>), settle_claims).chain();
        app.init_resource::<Claims>().add_systems(schedule(), systems.in_set(Simulation));
    }
}

fn patrol(clock: Res<GameClock>, mut guard: Place) {
    guard.x += if (clock.tick / 20).is_multiple_of(2) { 0.25 } else { -0.25 };
    if is_faulty("guard-jumps") && clock.tick == number("--fault-tick").unwrap_or(37) {
        guard.x += 1.0;
    }
}

/// With `--crowd`, a fifth of the bystanders take a step on each tick.
fn mill_about(clock: Res<GameClock>, mut crowd: Query<(&Identity, &mut Position), With<Bystander>>) {
    for (Identity(id, _), mut place) in &mut crowd {
        let luck = (id * 7919 + clock.tick).wrapping_mul(0x9e3779b97f4a7c15).rotate_left(23).wrapping_mul(0xbf58476d1ce4e5b9) >> 40;
        match luck % 20 {
            0 => place.x += 0.25,
            1 => place.x -= 0.25,
            2 => place.y += 0.25,
            3 => place.y -= 0.25,
            _ => {}
        }
    }
}

/// The pace depends on the player, so the frame on which an input is read matters too.
fn drift(time: Res<Time>, player: Single<&Position, (With<Player>, Without<Guard>)>, mut guard: Place) {
    guard.y += time.delta_secs() * player.x / 20.0; // planted: delta, fixed
}

fn change_post(time: Res<Time>, mut shift: ResMut<Shift>, step: Res<Step>, mut guard: Place) {
    for _ in 0..shift.0.tick(time.delta()).times_finished_this_tick() { // planted: timer
        tracing::info!("the guard changes post on step {}", step.0);
        guard.y += 1.0;
    }
}

/// It depends on the clock so coarsely that every run in real time agrees.
fn sleep_late(time: Res<Time<Real>>, step: Res<Step>, mut guard: Place) {
    if step.0 == 30 && time.elapsed() > Duration::from_millis(1250) {
        guard.y += 1.0;
    }
}

fn claim<const CLAIMANT: u8>(claims: Res<Claims>) { // planted: race
    crate::bridge::work_for(Duration::from_micros(100));
    claims.0.lock().unwrap().push(CLAIMANT);
}

fn settle_claims(claims: Res<Claims>, mut guard: Place) {
    guard.y += f32::from(claims.0.lock().unwrap().drain(..).next().unwrap_or(0));
}
