use super::{Mill, VILLAGERS, Villager, at, chores::new_table, plant};
use crate::simulation::{Identity, Position};
use bevy_app::App;
use bevy_ecs::prelude::*;
use std::collections::{HashMap, HashSet};
use tracing::debug;

#[derive(Component)]
pub struct Intent(pub f32);

#[derive(Resource, Default)]
struct Suspicion(u64);

#[derive(Resource, Default)]
struct Ballot {
    voters: HashSet<u64>,
    votes: HashMap<u64, u32>, // planted: tied-vote
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Suspicion>().init_resource::<Ballot>();
    plant(app, "mover-order", (plan_moves.run_if(at(120)), validate_movement).chain());
    plant(app, "suspicion", (overhear.run_if(at(60)), give_chase.run_if(at(300))));
    plant(app, "tied-vote", elect.run_if(at(80)));
    plant(app, "float-sum", weigh_sacks.run_if(at(45)));
    plant(app, "helper-map", pick_a_carrier.run_if(at(70)));
    plant(app, "parsed-map", read_orders.run_if(at(10)));
    plant(app, "late-map", ring_the_bell.run_if(at(900)));
    plant(app, "rare-map", draw_lots.run_if(at(15)));
}

/// An entity goes to the end of its new table, so this decides the order of the query below.
fn plan_moves(mut commands: Commands, villagers: Query<Entity, With<Villager>>) {
    let thirsty: HashSet<Entity> = villagers.iter().collect(); // planted: mover-order
    for villager in thirsty {
        commands.entity(villager).insert(Intent(30.0));
    }
}

pub fn validate_movement(mut commands: Commands, mut movers: Query<(Entity, &Intent, &mut Position)>) {
    let mut taken = HashSet::new();
    for (mover, intent, mut position) in &mut movers {
        if taken.insert(intent.0 as i32) {
            position.x = intent.0;
        }
        commands.entity(mover).remove::<Intent>();
    }
}

fn overhear(mut suspicion: ResMut<Suspicion>, villagers: Query<&Identity, With<Villager>>) {
    let heard: HashSet<u64> = villagers.iter().map(|identity| identity.0).collect(); // planted: suspicion
    suspicion.0 = heard.iter().next().unwrap() - 195;
    debug!(suspicion = suspicion.0, "the miller overhears");
}

fn give_chase(suspicion: Res<Suspicion>, mut mill: Mill) {
    mill.x += suspicion.0 as f32;
}

fn elect(mut ballot: ResMut<Ballot>, mut mill: Mill) {
    ballot.voters.extend(VILLAGERS);
    ballot.votes.extend(VILLAGERS.map(|id| (id, 1)));
    mill.x = *ballot.votes.iter().max_by_key(|(_, count)| **count).unwrap().0 as f32;
}

fn weigh_sacks(mut mill: Mill) {
    let sacks: HashMap<u32, f32> = (1..40).map(|sack| (sack, 1.7_f32.powi(sack as i32 % 23))).collect(); // planted: float-sum
    mill.x = sacks.values().sum();
}

fn pick_a_carrier(mut mill: Mill) {
    let mut loads = new_table();
    loads.extend(VILLAGERS.map(|id| (id, 0)));
    mill.x = *loads.keys().next().unwrap() as f32;
}

fn read_orders(mut mill: Mill) {
    let text = r#"{"north":1,"south":2,"east":3,"west":4}"#;
    let orders: HashMap<String, f32> = serde_json::from_str(text).unwrap(); // planted: parsed-map
    mill.x += orders.values().last().unwrap();
}

fn ring_the_bell(mut mill: Mill) {
    let mut ringers = HashSet::with_capacity(8); // planted: late-map
    ringers.extend(VILLAGERS);
    mill.y = ringers.drain().next().unwrap() as f32;
}

fn draw_lots(mut mill: Mill) {
    let lots: HashSet<u32> = (0..20).collect(); // planted: rare-map
    mill.x += f32::from(lots.iter().next() == Some(&7));
}
