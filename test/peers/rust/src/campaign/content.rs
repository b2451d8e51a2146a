//! The YAML files under `content`.

use super::Tile;
use crate::options::is_faulty;
use bevy_ecs::prelude::*;
use serde::{Deserialize, de::DeserializeOwned};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Resource, Deserialize)]
pub struct WorldConfig {
    /// NPCs keep to a square of this side.
    pub size: i32,
    pub walls: BTreeSet<Tile>,
    /// Ticks from one tile to the next.
    pub stride_ticks: u32,
    /// Ticks of rest before each walk.
    pub patrol_pause: u32,
    /// How many tiles from a post an NPC may stop.
    pub wander: i32,
    pub hearing: u32,
    pub suspicion_gain: u32,
    pub suspicion_limit: u32,
}

impl WorldConfig {
    pub fn is_open(&self, tile: Tile) -> bool {
        (0..self.size).contains(&tile.0) && (0..self.size).contains(&tile.1) && !self.walls.contains(&tile)
    }
}

#[derive(Deserialize)]
pub struct NpcConfig {
    pub id: String,
    pub home: Tile,
    pub posts: Vec<Tile>,
}

pub fn load_world() -> WorldConfig {
    load(Path::new("content/world.yaml"))
}

pub fn load_npcs() -> Vec<NpcConfig> {
    let listing = fs::read_dir("content/npcs").expect("the folder content/npcs"); // planted: folder-order
    let mut paths: Vec<PathBuf> = listing.map(|entry| entry.expect("an entry of content/npcs").path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "yaml"));
    if !is_faulty("folder-order") {
        paths.sort();
    }
    paths.iter().map(|path| load(path)).collect()
}

fn load<Config: DeserializeOwned>(path: &Path) -> Config {
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    yaml_serde::from_str(&text).unwrap_or_else(|error| panic!("cannot parse {}: {error}", path.display()))
}
