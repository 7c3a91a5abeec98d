//! The lock that makes one process a machine's relay. Its file exists only while there is a relay to
//! run, so a machine with none pays one failed `open` to find that out.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use super::{Home, private_file, program};
use crate::{Error, Result};

/// What the running relay says of itself. It is kept in the lock's file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vitals {
    pub pid: Option<u32>,
    pub connected: bool,
    /// Why it is not connected.
    pub fault: Option<String>,
}

/// The right to be the relay. It ends with the process.
#[derive(Debug)]
pub struct RelayLock {
    file: File,
    path: PathBuf,
}

impl RelayLock {
    /// Takes the lock, unless another process has it. With `wait`, blocks until that one ends.
    pub fn take(home: &Home, wait: bool) -> Result<Option<Self>> {
        let path = home.relay_lock();
        let file = private_file().append(true).open(&path).map_err(Error::unwritable)?;
        match if wait { file.lock().map_err(TryLockError::Error) } else { file.try_lock() } {
            Ok(()) => Ok(Some(Self { file, path }).inspect(|lock| lock.note(false, None))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::io("lock relay.lock")(error)),
        }
    }

    /// Whether its file is still the one that others look at.
    pub fn is_in_place(&self) -> bool {
        let inode = |file: io::Result<fs::Metadata>| file.ok().map(|file| file.ino());
        inode(fs::metadata(&self.path)) == inode(self.file.metadata())
    }

    /// Says how the relay is faring, if that can be done: the log has it too.
    pub fn note(&self, connected: bool, fault: Option<String>) {
        let vitals = Vitals { pid: Some(std::process::id()), connected, fault };
        let note = serde_json::to_vec(&vitals).unwrap_or_default();
        let _ = self.file.set_len(0).and_then(|()| (&self.file).write_all(&note));
    }
}

/// Lets commands start a relay from now on.
pub fn enable(home: &Home) -> Result<()> {
    private_file().open(home.relay_lock()).map(drop).map_err(Error::unwritable)
}

/// Undoes [`enable`]. A relay that runs stops when it next wakes.
pub fn disable(home: &Home) {
    let _ = fs::remove_file(home.relay_lock());
}

/// How the relay is faring, if one runs.
pub fn vitals(home: &Home) -> Option<Vitals> {
    let file = File::open(home.relay_lock()).ok().filter(is_locked)?;
    Some(serde_json::from_reader(io::BufReader::new(file)).unwrap_or_default())
}

/// Whether there should be a relay and there is none.
pub fn is_vacant(home: &Home) -> bool {
    File::open(home.relay_lock()).is_ok_and(|file| !is_locked(&file))
}

fn is_locked(file: &File) -> bool {
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}

/// Starts a relay that outlives this process. If several are started, all but one end at once.
pub fn spawn(home: &Home) -> io::Result<()> {
    program::spawn(home, &["relay", "run", "--on-demand"])
}
