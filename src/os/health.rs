//! A coordinator's note on its own health, kept outside the store because the store may be the fault.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use super::{Home, bell, private_file};
use crate::model::{BellId, Handle, SeatKey, SessionKey, Timestamp};

/// The note is always this long, so that it can be rewritten on a full disk.
const SIZE: usize = 2048;

/// Who a coordinator serves, and what is wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub seat: SeatKey,
    pub session: Option<SessionKey>,
    pub agent: Option<Handle>,
    pub fault: Option<Fault>,
    /// The code and the advice for a route that works, but poorly.
    pub caveat: Option<(String, String)>,
}

/// A failure that keeps a coordinator from delivering.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub code: String,
    pub message: String,
    /// It will not pass by itself.
    pub needs_action: bool,
    /// None if the coordinator has stopped trying.
    pub next_at: Option<Timestamp>,
}

/// A coordinator's own note. The file is removed on drop.
#[derive(Debug)]
pub struct Health {
    path: PathBuf,
    file: Option<File>,
}

impl Health {
    /// The note that goes with this bell. Nothing is written yet.
    pub fn new(home: &Home, bell: &BellId) -> Self {
        Self { path: path(home, bell), file: None }
    }

    /// Rewrites it if that can be done: there is nowhere further to report a failure here.
    pub fn write(&mut self, note: &Note) {
        if !self.path.exists() {
            self.file = private_file().open(&self.path).ok();
        }
        let mut bytes = serde_json::to_vec(note).unwrap_or_default();
        bytes.resize(bytes.len().max(SIZE), b' ');
        if let Some(file) = &self.file {
            let _ = file.write_all_at(&bytes, 0).and_then(|()| file.set_len(bytes.len() as u64));
        }
    }
}

impl Drop for Health {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// The note of the coordinator that hung this bell.
pub fn read(home: &Home, bell: &BellId) -> Option<Note> {
    serde_json::from_slice(&fs::read(path(home, bell)).ok()?).ok()
}

/// The fault of a live coordinator whose note is `wanted`.
pub fn find_fault(home: &Home, wanted: impl Fn(&Note) -> bool) -> Option<Fault> {
    let names =
        fs::read_dir(home.run()).ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let bells = names.filter_map(|name| Some(BellId(name.strip_suffix(".health")?.to_owned())));
    bells
        .filter(|id| bell::is_held(home, id))
        .filter_map(|id| read(home, &id))
        .filter(wanted)
        .find_map(|note| note.fault)
}

fn path(home: &Home, bell: &BellId) -> PathBuf {
    home.run().join(format!("{bell}.health"))
}
