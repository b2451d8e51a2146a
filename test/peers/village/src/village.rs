//! Villagers who hear the player, gossip and forget. Tests plant faults here, by replacing text.

use crate::{Clock, Player, Position, StableId, number};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleConfigs;
use bevy_ecs::system::ScheduleSystem;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::{AtomicU32, Ordering};

#[derive(Resource)]
struct SimRng(ChaCha8Rng);

impl SimRng {
    fn roll(&mut self, sides: u32) -> u32 {
        self.0.random::<u32>() % sides
    }
}

#[derive(Resource, Default)]
pub struct Ledger {
    days: u32,
    by_id: HashMap<u64, Entity>,
    whispers: AtomicU32,
}

#[derive(Component)]
struct Suspicion(u32);

enum Mood {
    Calm,
    Wary { of: Entity, since: u64 },
}

struct Memory {
    heard: u32,
    last: Option<(i32, i32)>,
}

#[derive(Component)]
struct Mind {
    mood: Mood,
    memory: Memory,
    trust: HashMap<String, i32>,
    topics: HashSet<u32>,
    debts: BTreeMap<u64, f32>,
}

impl Mind {
    fn remember(&mut self, at: Position) {
        self.memory.heard += 1;
        self.memory.last = Some((at.x, at.y));
    }
}

/// It has no id.
#[derive(Component)]
struct Rumour {
    from: Entity,
    born: u64,
}

#[derive(Component)]
#[component(storage = "SparseSet")]
struct Asleep;

pub fn settle(world: &mut World) {
    let mut ledger = Ledger::default();
    for id in 101..101 + number("--villagers").unwrap_or(10) {
        let trust = ["baker", "clerk", "medic", "warden"].map(|name| (name.to_string(), 0)).into();
        let mind = Mind { mood: Mood::Calm, memory: Memory { heard: 0, last: None }, trust, topics: (0..5).collect(), debts: BTreeMap::new() };
        let home = Position { x: 20 + (id % 10) as i32, y: 10 + (id % 7) as i32 };
        ledger.by_id.insert(id, world.spawn((StableId(id), home, Suspicion(0), mind)).id());
    }
    world.insert_resource(ledger);
    world.insert_resource(SimRng(ChaCha8Rng::seed_from_u64(42)));
}

pub fn systems() -> ScheduleConfigs<ScheduleSystem> {
    (hear, forget, (gossip, doze), fade, count_days).chain().into_configs()
}

/// A tenth of the villagers act on each tick.
fn has_turn(id: &StableId, clock: &Clock) -> bool {
    id.0 % 10 == clock.tick % 10
}

fn hear(clock: Res<Clock>, player: Single<(Entity, &Position), With<Player>>, mut villagers: Query<(&StableId, &mut Suspicion, &mut Mind)>) {
    let (stranger, noise) = *player;
    for (id, mut suspicion, mut mind) in &mut villagers {
        if !has_turn(id, &clock) {
            continue;
        }
        suspicion.0 += if noise.y < 18 { 6 } else { 3 };
        mind.remember(*noise);
        if suspicion.0 > 8 && matches!(mind.mood, Mood::Calm) {
            mind.mood = Mood::Wary { of: stranger, since: clock.tick };
        }
        mind.debts.insert(clock.tick % 30, 0.5);
    }
}

fn forget(clock: Res<Clock>, mut villagers: Query<(&StableId, &mut Suspicion, &mut Mind)>) {
    for (id, mut suspicion, mut mind) in &mut villagers {
        if has_turn(id, &clock) {
            suspicion.0 -= 1;
            mind.topics.retain(|topic| {
                let age = clock.tick.saturating_sub(u64::from(*topic));
                age < 40
            });
            if matches!(mind.mood, Mood::Wary { of, since } if of != Entity::PLACEHOLDER && clock.tick > since + 50) {
                mind.mood = Mood::Calm;
            }
        }
    }
}

fn gossip(mut commands: Commands, clock: Res<Clock>, ledger: Res<Ledger>, mut rng: ResMut<SimRng>, mut minds: Query<&mut Mind>) {
    let teller = ledger.by_id[&(101 + clock.tick % 10)];
    let Ok(mut mind) = minds.get_mut(teller) else { return };
    let about = ["baker", "clerk", "medic", "warden"][clock.tick as usize % 4];
    *mind.trust.entry(about.into()).or_default() += 1;
    mind.topics.insert(clock.tick as u32);
    let _weather = rng.roll(6);
    let _volume = rng.roll(3);
    ledger.whispers.fetch_add(1, Ordering::Relaxed);
    if clock.tick.is_multiple_of(5) {
        commands.spawn(Rumour { from: teller, born: clock.tick });
    }
}

fn doze(mut commands: Commands, clock: Res<Clock>, villagers: Query<(Entity, &StableId), With<Suspicion>>) {
    for (villager, _) in villagers.iter().filter(|(_, id)| id.0 == 103) {
        if clock.tick % 40 == 10 {
            commands.entity(villager).insert(Asleep);
        }
        if clock.tick % 40 == 30 {
            commands.entity(villager).remove::<Asleep>();
        }
    }
}

fn fade(mut commands: Commands, clock: Res<Clock>, rumours: Query<(Entity, &Rumour)>) {
    for (entity, rumour) in &rumours {
        if clock.tick >= rumour.born + 22 && rumour.from != entity {
            commands.entity(entity).despawn();
        }
    }
}

fn count_days(world: &mut World) {
    world.resource_scope(|world, mut ledger: Mut<Ledger>| {
        if world.resource::<Clock>().tick % 24 == 23 {
            ledger.days += 1;
        }
    });
}

pub fn after_snapshot(mut ledger: ResMut<Ledger>, clock: Res<Clock>) {
    if clock.tick.is_multiple_of(100) {
        *ledger.whispers.get_mut() = 0;
    }
}
