//! Seats. These queries return the dead ones too: only the operating system knows which are alive.

use rusqlite::{Row, params};

use super::{Tx, sql::Columns};
use crate::{
    Result,
    model::{AgentId, Host, ProcessId, Seat, SeatId, SeatKey, SeatState, SessionKey},
};

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT id, key, host, pid, started, session, agent, chat, bell, url, path, verified, unattended,
                    bypasses_permissions, activity, unsure_since, interrupted, rides, mod_expected_since,
                    empty_watches FROM seat ",
            $rest
        )
    };
}

fn seat(row: &Row<'_>) -> rusqlite::Result<Seat> {
    let mut column = Columns::of(row);
    Ok(Seat {
        id: column.take()?,
        key: column.take()?,
        host: column.take()?,
        process: Option::zip(column.take()?, column.take()?).map(|(pid, started)| ProcessId { pid, started }),
        session: column.take()?,
        agent: column.take()?,
        chat: column.take()?,
        state: SeatState {
            bell: column.take()?,
            url: column.take()?,
            path: column.take()?,
            verified: column.take()?,
            unattended: column.take()?,
            bypasses_permissions: column.take()?,
            activity: column.take()?,
            unsure_since: column.take()?,
            interrupted: column.take()?,
            rides: column.take()?,
            mod_expected_since: column.take()?,
            empty_watches: column.take()?,
        },
    })
}

impl Tx<'_> {
    pub fn seat(&self, key: &SeatKey) -> Result<Option<Seat>> {
        self.row(select!("WHERE key = ?"), [key], seat)
    }

    pub fn seats(&self) -> Result<Vec<Seat>> {
        self.rows(select!(""), [], seat)
    }

    pub fn seats_of_agent(&self, agent: AgentId) -> Result<Vec<Seat>> {
        self.rows(select!("WHERE agent = ?"), [agent], seat)
    }

    /// More than one if the session was resumed twice.
    pub fn seats_of_session(&self, session: &SessionKey) -> Result<Vec<Seat>> {
        self.rows(select!("WHERE session = ? AND chat IS NULL"), [session], seat)
    }

    /// The seat with this key, made empty if there is none.
    pub fn seat_or_new(&self, key: &SeatKey, host: Host, process: Option<ProcessId>) -> Result<Seat> {
        let (pid, started) = process.map(|process| (process.pid, process.started)).unzip();
        let insert = "INSERT OR IGNORE INTO seat (key, host, pid, started) VALUES (?, ?, ?, ?)";
        self.run(insert, params![key, host, pid, started])?;
        self.existing(select!("WHERE key = ?"), [key], seat)
    }

    /// Saves who sits in it.
    pub fn save_occupant(&self, seat: &Seat) -> Result<()> {
        let sql = "UPDATE seat SET session = ?2, agent = ?3, chat = ?4 WHERE id = ?1";
        self.run(sql, params![seat.id, seat.session, seat.agent, seat.chat]).map(drop)
    }

    /// Saves what changes as it runs, which touches no index.
    pub fn save_seat_state(&self, Seat { id, state, .. }: &Seat) -> Result<()> {
        self.run(
            "UPDATE seat SET bell = ?2, url = ?3, path = ?4, verified = ?5, unattended = ?6,
                    bypasses_permissions = ?7, activity = ?8, unsure_since = ?9, interrupted = ?10, rides = ?11,
                    mod_expected_since = ?12, empty_watches = ?13 WHERE id = ?1",
            params![
                id,
                state.bell,
                state.url,
                state.path,
                state.verified,
                state.unattended,
                state.bypasses_permissions,
                state.activity,
                state.unsure_since,
                state.interrupted,
                state.rides,
                state.mod_expected_since,
                state.empty_watches,
            ],
        )
        .map(drop)
    }

    pub fn remove_seat(&self, seat: SeatId) -> Result<()> {
        self.revoke_tickets(seat)?;
        self.run("DELETE FROM seat WHERE id = ?", [seat]).map(drop)
    }
}
