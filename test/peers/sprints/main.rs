//! A small game on real serde, whose source a test changes sprint by sprint.

use serde::{Deserialize, Serialize};
use std::io::{Read, Write};
use std::net::TcpListener;
use std::time::Duration;

const VERSION: u32 = 7;

#[derive(Deserialize)]
enum Action {
    MoveNorth,
    MoveEast,
    Take { item: u32 },
}

#[derive(Deserialize)]
struct Input {
    #[allow(dead_code)]
    tick: u64,
    action: Action,
}

#[derive(Serialize)]
enum Stance {
    Walk,
}

#[derive(Serialize)]
struct Entity {
    entity_id: u64,
    kind: &'static str,
    x: f32,
    y: f32,
}

#[derive(Serialize)]
struct Item {
    item_id: u32,
    name: &'static str,
    slot: usize,
}

#[derive(Serialize)]
struct Snapshot {
    version: u32,
    tick: u64,
    player_facing: &'static str,
    player_stance: Stance,
    player_inventory: Vec<Item>,
    entities: [Entity; 2],
}

fn apply(world: &mut Snapshot, action: Action) {
    match action {
        Action::MoveNorth => (world.player_facing, world.entities[0].y) = ("North", world.entities[0].y - 1.0),
        Action::MoveEast => (world.player_facing, world.entities[0].x) = ("East", world.entities[0].x + 1.0),
        Action::Take { item } => {
            let slot = world.player_inventory.len();
            world.player_inventory.push(Item { item_id: item, name: "crate", slot });
        }
    }
}

fn main() -> std::io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("LISTENING:{}", listener.local_addr()?.port());
    let (mut client, _) = listener.accept()?;
    client.set_nodelay(true)?;
    let mut world = Snapshot {
        version: VERSION,
        tick: 1,
        player_facing: "South",
        player_stance: Stance::Walk,
        player_inventory: vec![],
        entities: [(1, "Player"), (102, "Npc")].map(|(entity_id, kind)| Entity { entity_id, kind, x: 0.5, y: 9.5 }),
    };
    let (mut unread, mut chunk) = (Vec::new(), [0; 4096]);
    loop {
        client.set_nonblocking(true)?;
        while let Ok(size) = client.read(&mut chunk) {
            if size == 0 {
                return Ok(());
            }
            unread.extend(&chunk[..size]);
        }
        client.set_nonblocking(false)?;
        while let Some(end) = unread.first_chunk().map(|prefix| 4 + u32::from_be_bytes(*prefix) as usize) {
            let Some(payload) = unread.get(4..end) else { break };
            match rmp_serde::from_slice::<Vec<Input>>(payload) {
                Ok(inputs) => inputs.into_iter().for_each(|input| apply(&mut world, input.action)),
                Err(error) => eprintln!("WARN bad input: {error}"),
            }
            unread.drain(..end);
        }
        if world.tick % 8 == 0 {
            world.entities[1].x += 1.0;
        }
        let payload = rmp_serde::to_vec_named(&world).expect("a snapshot serialises");
        client.write_all(&[&(payload.len() as u32).to_be_bytes()[..], &payload].concat())?;
        world.tick += 1;
        std::thread::sleep(Duration::from_millis(5));
    }
}
