//! A house of three floors, for `hunt`. Its faults each need several things done in order, and no snapshot shows how far they are.

mod secrets;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use std::io::{ErrorKind, Read, Write};
use std::net::TcpListener;
use std::time::Duration;

pub type Tile = (i32, i32, i32);

const SIDE: i32 = 24;
/// One is climbed by an action that the profile lacks, and the other by an interaction.
const STAIRS: [Tile; 2] = [(21, 3, 0), (21, 3, 1)];
const LADDER: u64 = 210;
const THINGS: [(u64, Tile, &[&str]); 11] = [
    (201, (3, 3, 0), &["Ring", "Examine"]),
    (202, (20, 8, 0), &["Light", "Examine"]),
    (203, (4, 19, 0), &["Draw", "Examine"]),
    (204, (19, 20, 0), &["Pull"]),
    (205, (15, 15, 0), &["Pull"]),
    (206, (8, 8, 0), &["Pull"]),
    (207, (8, 16, 0), &["Pull"]),
    (208, (16, 3, 0), &["Read", "Burn"]),
    (209, (14, 6, 1), &["Open"]),
    (LADDER, (17, 9, 1), &["Climb"]),
    (211, (19, 5, 2), &["Wind"]),
];

#[derive(Clone, Deserialize, PartialEq)]
pub enum Action {
    MoveNorth,
    MoveSouth,
    MoveEast,
    MoveWest,
    ToggleStanceUp,
    ToggleStanceDown,
    Pause,
    Unpause,
    TeleportToHub,
    UseStairs,
    Interact { target_entity_id: Option<u64>, verb: Option<String> },
}

#[derive(Deserialize)]
struct Input {
    #[allow(dead_code)]
    tick: u64,
    action: Action,
}

#[derive(Resource, Default)]
pub struct Play {
    pub tick: u64,
    pub at: Tile,
    pub stance: usize,
    pub is_paused: bool,
}

/// What the player has done in this update.
#[derive(Resource, Default)]
pub struct Deed {
    pub action: Option<Action>,
    pub used: Option<(u64, &'static str)>,
}

#[derive(Component)]
struct Thing(u64, Tile, &'static [&'static str]);

#[derive(Serialize)]
struct Seen {
    entity_id: u64,
    kind: &'static str,
    x: i32,
    y: i32,
    z: i32,
}

#[derive(Serialize)]
struct Ground {
    x: i32,
    y: i32,
    z: i32,
    tile_kind: &'static str,
}

#[derive(Serialize)]
struct Offer {
    entity_id: u64,
    verbs: &'static [&'static str],
}

#[derive(Serialize)]
struct Time {
    tick_rate: &'static str,
}

#[derive(Serialize)]
struct Snapshot {
    version: u32,
    tick: u64,
    game_time: Time,
    player_stance: &'static str,
    entities: Vec<Seen>,
    visible_tiles: Vec<Ground>,
    nearby_interactions: Vec<Offer>,
}

fn is_wall((x, y, z): Tile) -> bool {
    let (left, bottom) = if z == 0 { (0, SIDE) } else { (12, 12) };
    x <= left || y <= 0 || x >= SIDE || y >= bottom || (z == 0 && ((x == 12 && y % 12 != 6) || (y == 12 && x % 12 != 6)))
}

fn distance(from: Tile, to: Tile) -> i32 {
    (from.0 - to.0).abs() + (from.1 - to.1).abs() + 99 * (from.2 - to.2).abs()
}

fn act(mut play: ResMut<Play>, mut deed: ResMut<Deed>, things: Query<&Thing>) {
    let (x, y, z) = play.at;
    let mut next = play.at;
    deed.used = None;
    match deed.action.clone() {
        Some(Action::Pause) => play.is_paused = true,
        Some(Action::Unpause) => play.is_paused = false,
        _ if play.is_paused => deed.action = None,
        Some(Action::MoveNorth) => next = (x, y - 1, z),
        Some(Action::MoveSouth) => next = (x, y + 1, z),
        Some(Action::MoveEast) => next = (x + 1, y, z),
        Some(Action::MoveWest) => next = (x - 1, y, z),
        Some(Action::ToggleStanceUp) => play.stance = (play.stance + 1).min(2),
        Some(Action::ToggleStanceDown) => play.stance = play.stance.saturating_sub(1),
        Some(Action::TeleportToHub) => next = (6, 6, 0),
        Some(Action::UseStairs) if STAIRS.contains(&play.at) => next = (x, y, 1 - z),
        Some(Action::Interact { target_entity_id, verb }) => {
            let thing = things.iter().find(|thing| Some(thing.0) == target_entity_id && distance(thing.1, play.at) <= 1);
            deed.used = thing.and_then(|thing| Some((thing.0, *thing.2.iter().find(|own| Some(**own) == verb.as_deref())?)));
            if deed.used == Some((LADDER, "Climb")) {
                next = (14, 2, 2);
            }
        }
        _ => {}
    }
    if !is_wall(next) {
        play.at = next;
    }
    play.tick += u64::from(!play.is_paused);
}

fn pace(play: Res<Play>, mut things: Query<&mut Thing>) {
    for mut thing in things.iter_mut().filter(|thing| thing.0 < 200) {
        thing.1.0 = 14 + ((play.tick / 9) as i32 % 16 - 8).abs();
    }
}

fn snapshot(world: &mut World) -> Snapshot {
    let things = world.query::<&Thing>();
    let play = world.resource::<Play>();
    let (x, y, z) = play.at;
    let within = |reach| things.iter_manual(world).filter(move |thing| distance(thing.1, play.at) <= reach);
    let seen = |entity_id, kind, (x, y, z): Tile| Seen { entity_id, kind, x, y, z };
    let ground = |x, y| Ground { x, y, z, tile_kind: if is_wall((x, y, z)) { "Wall" } else { "Floor" } };
    Snapshot {
        version: 7,
        tick: play.tick,
        game_time: Time { tick_rate: if play.is_paused { "Paused" } else { "Full" } },
        player_stance: ["Crouch", "Walk", "Sprint"][play.stance],
        entities: [seen(1, "Player", play.at)].into_iter().chain(within(8).map(|thing| seen(thing.0, "Object", thing.1))).collect(),
        visible_tiles: (x - 2..=x + 2).flat_map(|x| (y - 2..=y + 2).map(move |y| ground(x, y))).collect(),
        nearby_interactions: within(1).map(|thing| Offer { entity_id: thing.0, verbs: thing.2 }).collect(),
    }
}

fn main() -> std::io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("LISTENING:{}", listener.local_addr()?.port());
    let (mut stream, _) = listener.accept()?;
    let (mut world, mut schedule) = (World::new(), Schedule::default());
    world.insert_resource(Play { at: (6, 6, 0), stance: 1, ..Play::default() });
    world.init_resource::<Deed>();
    world.spawn_batch(THINGS.map(|(id, tile, verbs)| Thing(id, tile, verbs)));
    world.spawn(Thing(101, (14, 18, 0), &["Talk", "Accuse"]));
    schedule.set_executor(bevy_ecs::schedule::SingleThreadedExecutor::new());
    schedule.add_systems((act, pace, secrets::systems(&mut world)).chain());
    let (mut unread, mut chunk) = (Vec::new(), [0; 4096]);
    loop {
        stream.set_nonblocking(true)?;
        match stream.read(&mut chunk) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Ok(size @ 1..) => unread.extend(&chunk[..size]),
            _ => return Ok(()),
        }
        let end = unread.first_chunk().map(|prefix| 4 + u32::from_be_bytes(*prefix) as usize).filter(|end| *end <= unread.len());
        let frame: Vec<u8> = unread.drain(..end.unwrap_or(0)).skip(4).collect();
        world.resource_mut::<Deed>().action = rmp_serde::from_slice::<Vec<Input>>(&frame).unwrap_or_default().pop().map(|input| input.action);
        schedule.run(&mut world);
        let payload = rmp_serde::to_vec_named(&snapshot(&mut world)).expect("a snapshot encodes");
        stream.set_nonblocking(false)?;
        if stream.write_all(&[&(payload.len() as u32).to_be_bytes(), &payload[..]].concat()).is_err() {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}
