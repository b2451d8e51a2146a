//! Where the save is kept (`--save`), and the usual ways to put it there (`--save-by`).

use crate::options::value;
use bevy_ecs::prelude::*;
use rusqlite::{Connection, OptionalExtension};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs};
use tempfile::NamedTempFile;

/// The game loads from the first slot.
#[derive(Resource)]
pub struct Storage(Vec<Slot>);

impl Storage {
    pub fn open() -> Self {
        let path = match value("--save").as_deref().unwrap_or("saves/auto.sav") {
            "data" => in_data_folder(),
            path => path.into(),
        };
        make_folder_for(&path);
        Self(match value("--save-by").as_deref().unwrap_or("write") {
            "write" => vec![Slot::Write(path)],
            "rename" => vec![Slot::Rename(path)],
            "tempfile" => vec![Slot::Tempfile(path)],
            "sqlite" => vec![Slot::database(&path)],
            "all" => {
                let shared = in_data_folder();
                make_folder_for(&shared);
                vec![
                    Slot::Write(path.clone()),
                    Slot::Rename(suffixed(&path, ".renamed")),
                    Slot::Tempfile(suffixed(&path, ".temp")),
                    Slot::database(&suffixed(&path, ".db")),
                    Slot::Write(shared),
                ]
            }
            other => panic!("there is no way to save by {other}"),
        })
    }

    pub fn read(&self) -> Option<String> {
        self.0[0].read()
    }

    pub fn write(&self, text: &str) {
        for (index, slot) in self.0.iter().enumerate() {
            slot.write(text);
            if self.0.len() > 1 {
                assert_eq!(slot.read().as_deref(), Some(text), "copy {index} of the save is not what was written");
            }
        }
    }
}

enum Slot {
    Write(PathBuf),
    Rename(PathBuf),
    Tempfile(PathBuf),
    Sqlite(Mutex<Connection>),
}

impl Slot {
    fn database(path: &Path) -> Self {
        let database = Connection::open(path).expect("the database opens");
        database.pragma_update(None, "journal_mode", "WAL").expect("WAL mode");
        database.execute("CREATE TABLE IF NOT EXISTS saves (slot TEXT PRIMARY KEY, data TEXT NOT NULL)", ()).expect("a table of saves");
        Self::Sqlite(Mutex::new(database))
    }

    fn read(&self) -> Option<String> {
        match self {
            Self::Write(path) | Self::Rename(path) | Self::Tempfile(path) => match fs::read_to_string(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => None,
                result => Some(result.expect("the save is read")),
            },
            Self::Sqlite(database) => {
                let row = database.lock().unwrap().query_row("SELECT data FROM saves WHERE slot = 'auto'", (), |row| row.get(0));
                row.optional().expect("the save is selected")
            }
        }
    }

    fn write(&self, text: &str) {
        match self {
            Self::Write(path) => fs::write(path, text).expect("the save is written"),
            Self::Rename(path) => {
                let draft = suffixed(path, ".tmp");
                fs::write(&draft, text).expect("the draft is written");
                fs::rename(&draft, path).expect("the draft is renamed");
            }
            Self::Tempfile(path) => {
                let mut draft = NamedTempFile::new_in(folder_of(path)).expect("a temporary file");
                draft.write_all(text.as_bytes()).expect("the temporary file is written");
                draft.persist(path).expect("the temporary file persists");
            }
            Self::Sqlite(database) => {
                database.lock().unwrap().execute("REPLACE INTO saves VALUES ('auto', ?1)", [text]).expect("the save is stored");
            }
        }
    }
}

fn in_data_folder() -> PathBuf {
    let chosen = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let usual = || PathBuf::from(env::var_os("HOME").expect("XDG_DATA_HOME or HOME")).join(".local/share");
    chosen.unwrap_or_else(usual).join("settled-reach/auto.sav")
}

fn folder_of(path: &Path) -> &Path {
    path.parent().expect("the save is in a folder")
}

fn make_folder_for(path: &Path) {
    fs::create_dir_all(folder_of(path)).expect("a folder for the save");
}

fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
