//! The system's randomness, and its addresses.

use super::{Mill, VILLAGERS, at, plant};
use crate::options::is_faulty;
use bevy_app::App;
use bevy_ecs::prelude::*;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::sync::Arc;

#[derive(Resource)]
struct Dice(u64);

pub fn plugin(app: &mut App) {
    if is_faulty("unseeded") {
        app.insert_resource(Dice(getrandom::u64().unwrap())); // planted: unseeded
    }
    plant(app, "unseeded", throw_dice.run_if(at(200)));
    plant(app, "os-roll", roll_for_loot.run_if(at(33)));
    plant(app, "urandom", read_the_device.run_if(at(66)));
    plant(app, "pointer-seed", name_a_cart.run_if(at(25)));
    plant(app, "pointer-order", queue_at_the_well.run_if(at(110)));
}

fn throw_dice(dice: Res<Dice>, mut mill: Mill) {
    mill.x += (dice.0 % 6) as f32;
}

fn roll_for_loot(mut mill: Mill) {
    mill.x += (getrandom::u32().unwrap() % 20) as f32; // planted: os-roll
}

fn read_the_device(mut mill: Mill) {
    let mut device = File::open("/dev/urandom").unwrap();
    let mut byte = [0];
    device.read_exact(&mut byte).unwrap(); // planted: urandom
    mill.y += f32::from(byte[0]);
}

fn name_a_cart(mut mill: Mill) {
    let cart = Box::new([0_u8; 40]); // planted: pointer-seed
    mill.x = (cart.as_ptr() as usize / 16 % 1009) as f32;
}

fn queue_at_the_well(mut mill: Mill) {
    let mut queue = Vec::new();
    for id in VILLAGERS {
        let ticket = Arc::new(id); // planted: pointer-order
        queue.push(ticket);
    }
    queue.sort_by_key(|ticket| {
        let mut hasher = DefaultHasher::new();
        Arc::as_ptr(ticket).hash(&mut hasher);
        hasher.finish()
    });
    mill.x = (*queue[0] * 7 + *queue[1]) as f32;
}
