//! The receipt store: one SQLite file, in WAL mode, shared by every process.
//!
//! A commit is not synced while the write lock is held. Whoever must report something as durable
//! calls [`Store::sync`] afterwards, so concurrent senders share syncs and a recipient is woken
//! while the disk works.

mod agents;
mod batches;
mod bindings;
mod history;
mod index;
mod lanes;
mod messages;
mod migrate;
mod prune;
mod relay;
mod seats;
mod sql;
mod tickets;

use std::{
    fs::{self, File},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

pub use history::Inbox;
pub use index::{Index, IndexTx};
pub use messages::Request;
pub use migrate::FORMAT;
pub use prune::RequestKey;
pub use relay::{LaneReport, Tray};
use rusqlite::{Connection, OpenFlags, config::DbConfig};
pub use tickets::Issued;

use crate::{
    Error, Result,
    os::{Home, create_private_dir, private_file},
};

/// One connection to the store.
#[derive(Debug)]
pub struct Store {
    connection: Connection,
    path: PathBuf,
    inode: u64,
    wal: Option<File>,
    /// How long a lock is waited for.
    pub patience: Duration,
}

/// A transaction. Its methods are the queries; dropping it rolls back.
#[derive(Debug)]
pub struct Tx<'a>(&'a Connection);

impl Store {
    /// Opens the store, creating or upgrading it if need be. Locks are waited for up to `patience`.
    pub fn open(home: &Home, patience: Duration) -> Result<Self> {
        let path = home.store();
        let inode = inode(&path).map_or_else(|| create(home), Ok)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&path, flags)?;
        connection.busy_timeout(Duration::ZERO)?;
        // Or a cached statement whose plan looks at a parameter is compiled again at each use.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.set_prepared_statement_cache_capacity(64);
        let store = Self { connection, path, inode, wal: None, patience };
        store.patiently(|| Ok(store.connection.execute_batch(SETTINGS)?))?;
        Ok(store)
    }

    /// Begins a transaction that sees one state of the store.
    pub fn read(&self) -> Result<Tx<'_>> {
        self.begin("BEGIN")
    }

    /// Begins a transaction that holds the write lock, so no query in it can find the store busy.
    pub fn write(&self) -> Result<Tx<'_>> {
        self.begin("BEGIN IMMEDIATE")
    }

    /// Makes every commit so far, by any process, survive power loss.
    ///
    /// A commit is either still in the log, which this syncs, or was copied out by a checkpoint,
    /// which SQLite syncs before it reuses the log.
    pub fn sync(&mut self) -> Result<()> {
        let wal = match &self.wal {
            Some(wal) => wal,
            // SQLite holds no lock on this file, so closing a second descriptor releases none.
            None => {
                self.wal.insert(File::open(self.path.with_extension("db-wal")).map_err(Error::SyncFailed)?)
            }
        };
        wal.sync_data().map_err(Error::SyncFailed)
    }

    /// Moves the log into the file and empties it, so that it keeps no earlier version of a page.
    pub fn empty_log(&self) -> Result<()> {
        self.patiently(|| {
            match self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
                true => Err(Error::StoreBusy),
                false => Ok(()),
            }
        })
    }

    /// Whether the file that was opened is still the one at its path.
    pub fn is_in_place(&self) -> bool {
        inode(&self.path) == Some(self.inode)
    }

    /// The format is checked in every transaction, since a newer binary may upgrade it at any time.
    fn begin(&self, statement: &str) -> Result<Tx<'_>> {
        let (tx, found) = self.patiently(|| {
            let tx = Tx::begin(&self.connection, statement)?;
            let found = tx.format()?;
            Ok((tx, found))
        })?;
        if found == FORMAT {
            return Ok(tx);
        }
        drop(tx);
        self.upgrade(found)?;
        self.begin(statement)
    }

    /// Retries in short steps. SQLite's own handler sleeps ever longer, which starves a writer.
    ///
    /// At first it only yields, whatever its patience: most transactions end sooner than a sleep does.
    fn patiently<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let start = Instant::now();
        loop {
            match attempt() {
                Err(Error::StoreBusy) if start.elapsed() < Duration::from_millis(5) => thread::yield_now(),
                Err(Error::StoreBusy) if start.elapsed() < self.patience => {
                    thread::sleep((start.elapsed() / 4).min(Duration::from_millis(10)));
                }
                result => return result,
            }
        }
    }
}

/// The cache is small because a coordinator keeps it for hours and the kernel has the pages anyway.
const SETTINGS: &str =
    "PRAGMA synchronous = NORMAL; PRAGMA checkpoint_fullfsync = ON; PRAGMA cache_size = -128;";

impl<'a> Tx<'a> {
    fn begin(connection: &'a Connection, statement: &str) -> Result<Self> {
        connection.prepare_cached(statement)?.execute([])?;
        Ok(Self(connection))
    }

    /// Makes the changes visible to other processes. They are durable after [`Store::sync`].
    pub fn commit(self) -> Result<()> {
        self.run("COMMIT", []).map(drop)
    }

    /// Keeps what `work` writes only if it gives something.
    pub fn tentatively<T>(&self, work: impl FnOnce() -> Result<Option<T>>) -> Result<Option<T>> {
        self.run("SAVEPOINT tentative", [])?;
        let done = work()?;
        if done.is_none() {
            self.run("ROLLBACK TO tentative", [])?;
        }
        self.run("RELEASE tentative", []).map(|_| done)
    }

    /// What SQLite's check of the file finds wrong, if anything.
    pub fn damage(&self) -> Result<Option<String>> {
        Ok(self.value::<String>("PRAGMA quick_check(1)", [])?.filter(|verdict| verdict != "ok"))
    }
}

impl Drop for Tx<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit() {
            let _ = self.0.execute_batch("ROLLBACK");
        }
    }
}

fn inode(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| file.ino())
}

/// Creates the file before SQLite does, to give it the mode that the log and its index inherit.
fn create(home: &Home) -> Result<u64> {
    let created =
        create_private_dir(home.state()).and_then(|()| private_file().open(home.store())?.metadata());
    created.map(|file| file.ino()).map_err(|error| match Error::unwritable(error) {
        Error::StoreUnwritable(why) => Error::StoreUnwritable(format!("{}: {why}", home.state().display())),
        other => other,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn sqlite_has_the_fix_for_concurrent_checkpoints() {
        assert!(rusqlite::version_number() >= 3_051_003);
    }
}
