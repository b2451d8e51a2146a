//! An open plain. Every move shows in the very next snapshot, so an input on the wrong step cannot hide.

use crate::bridge::{Step, schedule};
use crate::bridge::types::{EntityKind, Facing, PlayerAction, Stance, TickRate};
use crate::options::is_faulty;
use bevy_app::App;
use bevy_ecs::prelude::*;

const HUB: Position = Position { x: 20.5, y: 20.5 };

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Simulation;

/// What the player asked for since the last update.
#[derive(Resource, Default)]
pub struct Actions(pub Vec<PlayerAction>);

#[derive(Resource)]
pub struct GameClock {
    pub tick: u64,
    pub rate: TickRate,
}

#[derive(Component)]
pub struct Identity(pub u64, pub EntityKind);

#[derive(Component, Clone, Copy)]
pub struct Position {
    pub x: f32,
    pub y: f32,
}

#[derive(Component)]
pub struct Player {
    pub stance: Stance,
    pub facing: Facing,
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Actions>().insert_resource(GameClock { tick: 0, rate: TickRate::Full });
    let world = app.world_mut();
    world.spawn((Identity(1, EntityKind::Player), HUB, Player { stance: Stance::Walk, facing: Facing::North }));
    let delay = delay_actions.run_if(|| is_faulty("late-input"));
    app.add_systems(schedule(), (advance_clock.run_if(is_running), delay, apply_actions).chain().in_set(Simulation));
}

pub fn is_running(clock: Res<GameClock>, step: Res<Step>) -> bool {
    step.0 > 0 && clock.rate != TickRate::Paused
}

pub fn advance_clock(mut clock: ResMut<GameClock>) {
    clock.tick += 1;
}

fn delay_actions(mut actions: ResMut<Actions>, mut delayed: Local<Vec<PlayerAction>>) {
    std::mem::swap(&mut actions.0, &mut delayed);
}

pub fn apply_actions(mut actions: ResMut<Actions>, mut clock: ResMut<GameClock>, player: Single<(&mut Player, &mut Position)>) {
    use PlayerAction::*;
    let (mut player, mut position) = player.into_inner();
    for action in actions.0.drain(..) {
        if let Some((facing, dx, dy)) = direction_of(&action).filter(|_| clock.rate != TickRate::Paused) {
            player.facing = facing;
            *position = Position { x: position.x + dx, y: position.y + dy };
        }
        match action {
            ToggleStanceUp => player.stance = Stance::Sprint,
            ToggleStanceDown => player.stance = Stance::Walk,
            Pause => clock.rate = TickRate::Paused,
            Unpause => clock.rate = TickRate::Full,
            SetTickRate(rate) => clock.rate = rate,
            TeleportToHub => {
                let is_sprinting = player.stance == Stance::Sprint;
                assert!(!(is_sprinting && is_faulty("teleport-crash")), "no path to the hub"); // planted: teleport-crash
                *position = HUB;
                if is_sprinting && is_faulty("teleport-overshoots") {
                    position.x += 1.0;
                }
            }
            _ => {}
        }
    }
}

pub fn direction_of(action: &PlayerAction) -> Option<(Facing, f32, f32)> {
    use PlayerAction::*;
    Some(match action {
        MoveNorth => (Facing::North, 0.0, -1.0),
        MoveSouth => (Facing::South, 0.0, 1.0),
        MoveEast => (Facing::East, 1.0, 0.0),
        MoveWest => (Facing::West, -1.0, 0.0),
        MoveNortheast => (Facing::Northeast, 1.0, -1.0),
        MoveNorthwest => (Facing::Northwest, -1.0, -1.0),
        MoveSoutheast => (Facing::Southeast, 1.0, 1.0),
        MoveSouthwest => (Facing::Southwest, -1.0, 1.0),
        _ => return None,
    })
}
