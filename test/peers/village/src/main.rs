//! A server whose snapshots show only the player. The village around them is all hidden.

mod village;

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};
use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Deserialize)]
#[allow(clippy::enum_variant_names, reason = "the names are the protocol's")]
enum Action {
    MoveNorth,
    MoveSouth,
    MoveEast,
    MoveWest,
}

#[derive(Deserialize)]
struct Input {
    #[allow(dead_code)]
    tick: u64,
    action: Action,
}

#[derive(Serialize)]
struct Seen {
    entity_id: u64,
    kind: &'static str,
    x: f32,
    y: f32,
    z: i32,
}

#[derive(Serialize)]
struct Snapshot {
    version: u32,
    tick: u64,
    entities: [Seen; 1],
}

#[derive(Resource)]
struct Link {
    stream: TcpStream,
    unread: Vec<u8>,
    /// With `--reader`, a thread fills this, and exits as soon as the client goes.
    inbox: Option<Arc<Mutex<Vec<u8>>>>,
    is_closed: bool,
}

/// None of this is the same in two runs from two folders, and none of it is state.
#[allow(dead_code)]
#[derive(Resource)]
struct Settings {
    address: SocketAddr,
    port: u16,
    content: String,
    started: std::time::Instant,
}

#[derive(Resource)]
pub struct Clock {
    pub tick: u64,
}

#[derive(Component)]
pub struct StableId(pub u64);

#[derive(Component, Clone, Copy)]
pub struct Position {
    pub x: i32,
    pub y: i32,
}

#[derive(Component)]
pub struct Player;

pub fn number(flag: &str) -> Option<u64> {
    std::env::args().skip_while(|arg| arg != flag).nth(1).map(|text| text.parse().expect("a whole number"))
}

fn receive(mut link: ResMut<Link>, mut player: Single<&mut Position, With<Player>>) {
    let mut chunk = [0; 4096];
    if let Some(inbox) = link.inbox.clone() {
        link.unread.append(&mut inbox.lock().expect("the reader does not panic"));
    } else {
        match link.stream.read(&mut chunk) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Ok(size @ 1..) => link.unread.extend(&chunk[..size]),
            _ => link.is_closed = true,
        }
    }
    while let Some(end) = link.unread.first_chunk().map(|prefix| 4 + u32::from_be_bytes(*prefix) as usize).filter(|end| *end <= link.unread.len()) {
        let frame: Vec<u8> = link.unread.drain(..end).collect();
        for input in rmp_serde::from_slice::<Vec<Input>>(&frame[4..]).unwrap_or_default() {
            match input.action {
                Action::MoveNorth => player.y -= 1,
                Action::MoveSouth => player.y += 1,
                Action::MoveEast => player.x += 1,
                Action::MoveWest => player.x -= 1,
            }
        }
    }
}

fn send(mut link: ResMut<Link>, clock: Res<Clock>, player: Single<&Position, With<Player>>) {
    let seen = Seen { entity_id: 1, kind: "Player", x: player.x as f32, y: player.y as f32, z: 0 };
    let payload = rmp_serde::to_vec_named(&Snapshot { version: 7, tick: clock.tick, entities: [seen] }).expect("a snapshot encodes");
    link.stream.set_nonblocking(false).expect("a socket");
    link.is_closed |= link.stream.write_all(&[&(payload.len() as u32).to_be_bytes(), &payload[..]].concat()).is_err();
    link.stream.set_nonblocking(link.inbox.is_none()).expect("a socket");
}

fn advance(mut clock: ResMut<Clock>, mut updates: Local<u64>) {
    clock.tick = *updates;
    *updates += 1;
}

fn start_reader(mut stream: TcpStream) -> Arc<Mutex<Vec<u8>>> {
    let inbox = Arc::new(Mutex::new(Vec::new()));
    let (filled, mut chunk) = (inbox.clone(), [0; 4096]);
    std::thread::spawn(move || {
        while let Ok(size @ 1..) = stream.read(&mut chunk) {
            filled.lock().expect("no system panics").extend(&chunk[..size]);
        }
        std::process::exit(0)
    });
    inbox
}

fn main() -> std::io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    println!("LISTENING:{}", address.port());
    let (stream, _) = listener.accept()?;
    let inbox = number("--reader").map(|_| stream.try_clone().map(start_reader)).transpose()?;
    stream.set_nonblocking(inbox.is_none())?;
    stream.set_nodelay(true)?;
    let mut app = App::new();
    let content = concat!(env!("CARGO_MANIFEST_DIR"), "/content").into();
    app.insert_resource(Settings { address, port: address.port(), content, started: std::time::Instant::now() });
    app.insert_resource(Link { stream, unread: Vec::new(), inbox, is_closed: false }).insert_resource(Clock { tick: 0 });
    app.world_mut().spawn((StableId(1), Player, Position { x: 20, y: 20 }));
    village::settle(app.world_mut());
    let mut bare = Schedule::default();
    let systems = (advance, receive, village::systems(), send, village::after_snapshot).chain();
    let is_bare = number("--bare").is_some();
    if is_bare {
        bare.add_systems(systems);
    } else {
        app.add_systems(Update, systems);
    }
    while !app.world().resource::<Link>().is_closed {
        if is_bare { bare.run(app.world_mut()) } else { app.update() }
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}
