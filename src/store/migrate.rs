//! Brings a store of any earlier format up to the present one.

use super::{Store, Tx};
use crate::{Error, Result};

/// Each takes the store from its index to the next format. A released one never changes.
const MIGRATIONS: &[&str] = &[concat!(
    include_str!("migrations/0001/receipts.sql"),
    include_str!("migrations/0001/relay.sql"),
    include_str!("migrations/0001/talk.sql"),
)];

/// The format that this binary reads and writes.
pub const FORMAT: u32 = MIGRATIONS.len() as u32;

impl Store {
    pub(super) fn upgrade(&self, found: u32) -> Result<()> {
        pending(found)?;
        let tx = self.patiently(|| {
            self.connection.pragma_update(None, "journal_mode", "WAL")?;
            Tx::begin(&self.connection, "BEGIN IMMEDIATE")
        })?;
        // Read again under the lock: another process may have been first.
        for migration in pending(tx.format()?)? {
            tx.0.execute_batch(migration)?;
        }
        tx.0.pragma_update(None, "user_version", FORMAT)?;
        tx.commit()
    }
}

fn pending(found: u32) -> Result<&'static [&'static str]> {
    MIGRATIONS.get(found as usize..).ok_or(Error::StoreTooNew { found, known: FORMAT })
}

impl Tx<'_> {
    pub(super) fn format(&self) -> Result<u32> {
        Ok(self.value("PRAGMA user_version", [])?.unwrap_or_default())
    }
}
