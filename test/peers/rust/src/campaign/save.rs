//! What is saved, and when.

use super::storage::Storage;
use super::{Tick, every};
use crate::bridge::schedule;
use crate::simulation::{Player, Position};
use bevy_app::{App, AppExit, Last, Startup};
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

const AUTOSAVE_TICKS: u64 = 10;

#[derive(Serialize, Deserialize)]
struct SaveGame {
    sessions: u64,
    x: f32,
    y: f32,
}

/// It counts this one.
#[derive(Resource)]
pub struct Sessions(pub u64);

pub fn plugin(app: &mut App) {
    app.insert_resource(Storage::open()).insert_resource(Sessions(1));
    app.add_systems(Startup, load);
    app.add_systems(schedule(), save.run_if(every(AUTOSAVE_TICKS)).in_set(Tick::Save));
    app.add_systems(Last, save.run_if(on_message::<AppExit>));
}

fn load(storage: Res<Storage>, mut sessions: ResMut<Sessions>, mut player: Single<&mut Position, With<Player>>) {
    let Some(text) = storage.read() else { return };
    let saved: SaveGame = serde_json::from_str(&text).expect("a valid save");
    sessions.0 = saved.sessions + 1;
    **player = Position { x: saved.x, y: saved.y };
}

pub fn save(storage: Res<Storage>, sessions: Res<Sessions>, player: Single<&Position, With<Player>>) {
    let game = SaveGame { sessions: sessions.0, x: player.x, y: player.y };
    storage.write(&(serde_json::to_string(&game).expect("a save encodes") + "\n"));
}
