use serde::{Deserialize, Serialize};

macro_rules! wire {
    ($($item:item)*) => { $(#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)] $item)* };
}

wire! {
    pub struct PlayerInput {
        pub tick: u64,
        pub action: PlayerAction,
    }

    pub enum PlayerAction {
        MoveNorth,
        MoveSouth,
        MoveEast,
        MoveWest,
        MoveNortheast,
        MoveNorthwest,
        MoveSoutheast,
        MoveSouthwest,
        ToggleStanceUp,
        ToggleStanceDown,
        Pause,
        Unpause,
        TeleportToHub,
        Interact { target_entity_id: Option<u64>, verb: Option<String> },
        SetTickRate(TickRate),
        UsePerceptionMode(String),
    }

    pub enum TickRate { Full, Half, Paused }
    pub enum DayPhase { Night, Morning, Afternoon, Evening }
    pub enum Facing { North, South, East, West, Northeast, Northwest, Southeast, Southwest }
    pub enum Stance { Crouch, Careful, Walk, Sprint }
    pub enum EntityKind { Player, Npc, Object, Terrain }
    pub enum Sector { Forward, Peripheral }
    pub enum Relationship { Unknown, Known, Friendly, PersonOfInterest, Hostile }
    pub enum Observation { Visible, Remembered, Fogged }
    pub enum TileKind { Floor, Wall, Fog, ResetPlate, Door }

    pub struct ObserverSnapshot {
        pub version: u32,
        pub tick: u64,
        pub game_time: GameTime,
        pub player_facing: Facing,
        pub player_stance: Stance,
        pub player_inventory: Vec<InventoryItem>,
        pub entities: Vec<VisibleEntity>,
        pub visible_tiles: Vec<VisibleTile>,
        pub nearby_interactions: Vec<NearbyInteraction>,
        pub current_monologue: Option<Monologue>,
        pub pending_recognitions: Vec<PendingRecognition>,
    }

    pub struct GameTime {
        pub day: u64,
        pub time_of_day: u64,
        pub day_phase: DayPhase,
        pub tick_rate: TickRate,
    }

    pub struct InventoryItem {
        pub item_id: u64,
        pub name: String,
        pub slot: u8,
    }

    pub struct VisibleEntity {
        pub entity_id: u64,
        pub x: f32,
        pub y: f32,
        pub z: i32,
        pub kind: EntityKind,
        pub visibility: Sector,
        pub relationship: Relationship,
        pub observation: Observation,
    }

    pub struct VisibleTile {
        pub x: i32,
        pub y: i32,
        pub z: i32,
        pub visibility: Sector,
        pub tile_kind: TileKind,
    }

    pub struct NearbyInteraction {
        pub entity_id: u64,
        pub entity_type: EntityKind,
        pub distance: u32,
        pub verbs: Vec<Verb>,
    }

    pub struct Verb {
        pub label: String,
        pub priority: u8,
    }

    pub struct Monologue {
        pub text: String,
    }

    pub struct PendingRecognition {
        pub entity_id: u64,
        pub x: f32,
        pub y: f32,
        pub remaining_ticks: u32,
        pub total_delay_ticks: u32,
    }
}
