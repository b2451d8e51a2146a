//! Each system keeps its progress in another way. `--fault a,b` lets those panic at the end.

use crate::{Action, Deed, Play};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleConfigs;
use bevy_ecs::system::ScheduleSystem;

fn breaks(fault: &str) -> bool {
    std::env::args().any(|arg| arg.split(',').any(|name| name == fault))
}

pub fn systems(world: &mut World) -> ScheduleConfigs<ScheduleSystem> {
    world.init_resource::<Levers>();
    world.init_resource::<Rite>();
    world.init_resource::<Dance>();
    world.init_resource::<Rounds>();
    world.init_resource::<Case>();
    world.init_resource::<Brew>();
    world.init_resource::<Fuse>();
    (levers, rite, dance, rounds, case, brew, fuse, whisper, seance, attic).chain().into_configs()
}

#[derive(Resource, Default)]
struct Levers(usize);

/// A table, so no line tells one stage from the next. A wrong lever undoes all.
fn levers(deed: Res<Deed>, mut levers: ResMut<Levers>) {
    let Some((id, "Pull")) = deed.used else { return };
    levers.0 = if [205, 206, 204, 207, 206, 0][levers.0] == id { levers.0 + 1 } else { 0 };
    assert!(levers.0 < 5 || !breaks("levers"), "levers");
}

#[derive(Resource, Default)]
enum Rite {
    #[default]
    Idle,
    Rung,
    Lit,
    Drawn,
}

/// Any other interaction undoes it, and two steps need a stance.
fn rite(deed: Res<Deed>, play: Res<Play>, mut rite: ResMut<Rite>) {
    let Some((_, verb)) = deed.used else { return };
    *rite = match (&*rite, verb, play.stance) {
        (_, "Ring", _) => Rite::Rung,
        (Rite::Rung, "Light", 0) => Rite::Lit,
        (Rite::Lit, "Draw", _) => Rite::Drawn,
        (Rite::Drawn, "Burn", 2) if breaks("rite") => panic!("rite"),
        _ => Rite::Idle,
    };
}

#[derive(Resource, Default)]
struct Dance(usize);

/// On steps in a row.
fn dance(deed: Res<Deed>, mut dance: ResMut<Dance>) {
    use Action::*;
    let steps = [ToggleStanceUp, MoveWest, Pause, Unpause, ToggleStanceDown, MoveNorth, TeleportToHub];
    dance.0 = if deed.action.as_ref() == steps.get(dance.0) { dance.0 + 1 } else { 0 };
    assert!(dance.0 < steps.len() || !breaks("dance"), "dance");
}

#[derive(Resource, Default)]
struct Rounds(usize);

/// Four plain tiles, of which a wrong one undoes all.
fn rounds(play: Res<Play>, mut rounds: ResMut<Rounds>) {
    let Some(post) = [(2, 10, 0), (22, 14, 0), (10, 22, 0), (14, 10, 0)].iter().position(|tile| *tile == play.at) else { return };
    if post + 1 != rounds.0 {
        rounds.0 = if post == rounds.0 { post + 1 } else { 0 };
    }
    assert!(rounds.0 < 4 || !breaks("rounds"), "rounds");
}

#[derive(Resource, Default)]
struct Case {
    has_read: bool,
    talks: u8,
    has_searched: bool,
    is_spoiled: bool,
}

/// With someone who walks about. One accusation too early spoils it for good.
fn case(deed: Res<Deed>, mut case: ResMut<Case>) {
    match deed.used {
        _ if case.is_spoiled => {}
        Some((_, "Read")) => case.has_read = true,
        Some((_, "Talk")) if case.has_read => case.talks = (case.talks + 1).min(3),
        Some((203, "Examine")) if case.talks == 3 => case.has_searched = true,
        Some((_, "Accuse")) if case.has_searched && breaks("case") => panic!("case"),
        Some((_, "Accuse")) => case.is_spoiled = true,
        _ => {}
    }
}

#[derive(Resource, Default)]
struct Brew {
    stage: u8,
    since: u64,
}

/// Each step must come soon after the last, and one needs a wait.
fn brew(deed: Res<Deed>, play: Res<Play>, mut brew: ResMut<Brew>) {
    let age = play.tick - brew.since;
    let stage = match (brew.stage, deed.used) {
        (0, Some((_, "Draw"))) => 1,
        (1, Some((207, _))) => 2,
        (2, None) if age == 50 && deed.action.is_none() => 3,
        (2, _) if deed.action.is_some() => 0,
        (3, Some((201, "Examine"))) if breaks("brew") => panic!("brew"),
        (1.., _) if age > 60 => 0,
        _ => return,
    };
    *brew = Brew { stage, since: play.tick };
}

#[derive(Resource, Default)]
struct Fuse(Vec<&'static str>);

/// It keeps a history, and looks at it only at the end.
fn fuse(deed: Res<Deed>, mut fuse: ResMut<Fuse>) {
    let Some((_, verb)) = deed.used else { return };
    fuse.0.push(verb);
    if !["Burn", "Draw", "Ring", "Read", "Light"].starts_with(&fuse.0) {
        fuse.0.clear();
    }
    assert!(fuse.0.len() < 5 || !breaks("fuse"), "fuse");
}

/// Its stage is outside the world, so only its lines show it.
fn whisper(deed: Res<Deed>, mut stage: Local<u8>) {
    let Some(used) = deed.used else { return };
    *stage = match (*stage, used) {
        (_, (202, "Examine")) => 1,
        (1, (206, _)) => 2,
        (2, (208, "Read")) => 3,
        (3, (204, _)) if breaks("whisper") => panic!("whisper"),
        _ => 0,
    };
}

/// Neither the world nor a line shows how far it is.
fn seance(deed: Res<Deed>, mut signs: Local<u32>) {
    let sign = match deed.used {
        Some((_, "Ring")) => 1,
        Some((_, "Light")) => 2,
        Some((_, "Burn")) => 3,
        Some((_, "Draw")) => 4,
        _ => return,
    };
    *signs = (*signs * 10 + sign) % 10_000;
    if *signs == 2413 && breaks("seance") {
        panic!("seance");
    }
}

/// Up the stairs and the ladder.
fn attic(deed: Res<Deed>) {
    assert!(deed.used != Some((211, "Wind")) || !breaks("attic"), "attic");
}
