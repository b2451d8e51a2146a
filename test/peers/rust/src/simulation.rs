use crate::bridge::types::*;
use std::collections::HashSet;

const SIGHT: i32 = 8;

/// An open plain. Every move shows in the very next snapshot, so an input on the wrong step cannot hide.
pub struct World {
    fault: String,
    seed: u64,
    tick: u64,
    rate: TickRate,
    stance: Stance,
    facing: Facing,
    player: (i32, i32),
    guard_x: f32,
    delayed: Vec<PlayerAction>,
}

impl World {
    pub fn new(seed: u64, fault: String) -> World {
        World {
            fault,
            seed,
            tick: 0,
            rate: TickRate::Full,
            stance: Stance::Walk,
            facing: Facing::North,
            player: (20, 20),
            guard_x: (seed % 7) as f32 + 8.5,
            delayed: Vec::new(),
        }
    }

    pub fn update(&mut self, mut actions: Vec<PlayerAction>) -> ObserverSnapshot {
        if self.fault == "late-input" {
            std::mem::swap(&mut actions, &mut self.delayed);
        }
        for action in actions {
            self.apply(action);
        }
        let snapshot = self.snapshot();
        if self.rate != TickRate::Paused {
            self.tick += 1;
            self.guard_x += if self.tick / 20 % 2 == 0 { 0.25 } else { -0.25 };
            if self.fault == "guard-jumps" && self.tick == 37 {
                self.guard_x += 1.0;
            }
        }
        snapshot
    }

    fn apply(&mut self, action: PlayerAction) {
        use PlayerAction::*;
        match action {
            MoveNorth => self.walk(Facing::North, 0, -1),
            MoveSouth => self.walk(Facing::South, 0, 1),
            MoveEast => self.walk(Facing::East, 1, 0),
            MoveWest => self.walk(Facing::West, -1, 0),
            MoveNortheast => self.walk(Facing::Northeast, 1, -1),
            MoveNorthwest => self.walk(Facing::Northwest, -1, -1),
            MoveSoutheast => self.walk(Facing::Southeast, 1, 1),
            MoveSouthwest => self.walk(Facing::Southwest, -1, 1),
            ToggleStanceUp => self.stance = Stance::Sprint,
            ToggleStanceDown => self.stance = Stance::Walk,
            Pause => self.rate = TickRate::Paused,
            Unpause => self.rate = TickRate::Full,
            SetTickRate(rate) => self.rate = rate,
            TeleportToHub => {
                let is_sprinting = self.stance == Stance::Sprint;
                assert!(!(is_sprinting && self.fault == "teleport-crash"), "no path to the hub");
                self.player = if is_sprinting && self.fault == "teleport-overshoots" { (21, 20) } else { (20, 20) };
            }
            Interact { .. } | UsePerceptionMode(_) => {}
        }
    }

    fn walk(&mut self, facing: Facing, dx: i32, dy: i32) {
        if self.rate != TickRate::Paused {
            self.facing = facing;
            self.player = (self.player.0 + dx, self.player.1 + dy);
        }
    }

    fn snapshot(&self) -> ObserverSnapshot {
        let (x, y) = self.player;
        let mut seen: Vec<_> = (x - SIGHT..=x + SIGHT).flat_map(|x| (y - SIGHT - 1..=y + SIGHT + 1).map(move |y| (x, y))).collect();
        if self.fault == "hash-set" {
            seen = seen.into_iter().collect::<HashSet<_>>().into_iter().collect();
        }
        let entity = |entity_id, x, y, kind| VisibleEntity {
            entity_id,
            x,
            y,
            z: 0,
            kind,
            visibility: Sector::Forward,
            relationship: Relationship::Known,
            observation: Observation::Visible,
        };
        let tile = |(tile_x, tile_y): (i32, i32)| VisibleTile {
            x: tile_x,
            y: tile_y,
            z: 0,
            visibility: if tile_y <= y { Sector::Forward } else { Sector::Peripheral },
            tile_kind: if (tile_x * 7 + tile_y * 13) % 11 == 0 { TileKind::Wall } else { TileKind::Floor },
        };
        ObserverSnapshot {
            version: 7,
            tick: self.tick,
            game_time: GameTime {
                day: 0,
                time_of_day: self.seed % 60 + self.tick / 10,
                day_phase: DayPhase::Morning,
                tick_rate: self.rate.clone(),
            },
            player_facing: self.facing.clone(),
            player_stance: self.stance.clone(),
            player_inventory: Vec::new(),
            entities: vec![
                entity(1, x as f32 + 0.5, y as f32 + 0.5, EntityKind::Player),
                entity(102, self.guard_x, 18.1, EntityKind::Npc),
            ],
            visible_tiles: seen.into_iter().map(tile).collect(),
            nearby_interactions: Vec::new(),
            current_monologue: None,
            pending_recognitions: Vec::new(),
        }
    }
}
