//! Stream tickets that have been issued and not yet used.

use rusqlite::params;

use super::Tx;
use crate::{
    Result,
    model::{Path, SeatId, Ticket, Timestamp},
};

/// A ticket and its terms.
#[derive(Debug)]
pub struct Issued {
    pub ticket: Ticket,
    pub subscriber: Path,
    pub issued_at: Timestamp,
    pub expires_at: Timestamp,
}

impl Tx<'_> {
    /// Adds a ticket, and drops those of the seat that have expired.
    pub fn add_ticket(&self, seat: SeatId, issued: &Issued) -> Result<()> {
        let Issued { ticket, subscriber, issued_at, expires_at } = issued;
        self.run("DELETE FROM ticket WHERE seat = ? AND expires_at <= ?", params![seat, issued_at])?;
        let insert = "INSERT INTO ticket VALUES (?, ?, ?, ?, ?)";
        self.run(insert, params![seat, ticket, subscriber, issued_at, expires_at]).map(drop)
    }

    /// Removes and returns the seat's ticket that equals `offered`.
    pub fn take_ticket(&self, seat: SeatId, offered: &Ticket) -> Result<Option<Issued>> {
        let sql = "SELECT secret, subscriber, issued_at, expires_at FROM ticket WHERE seat = ?";
        let tickets = self.rows(sql, [seat], |row| {
            Ok(Issued {
                ticket: row.get(0)?,
                subscriber: row.get(1)?,
                issued_at: row.get(2)?,
                expires_at: row.get(3)?,
            })
        })?;
        // Compared here and not in SQL, where the time taken would depend on the secret.
        let found = tickets.into_iter().find(|issued| issued.ticket == *offered);
        if found.is_some() {
            self.run("DELETE FROM ticket WHERE seat = ? AND secret = ?", params![seat, offered])?;
        }
        Ok(found)
    }

    pub fn revoke_tickets(&self, seat: SeatId) -> Result<()> {
        self.run("DELETE FROM ticket WHERE seat = ?", [seat]).map(drop)
    }
}
