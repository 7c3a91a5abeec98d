//! This machine's membership, the other machines, and what is on its way between them.

use rusqlite::{
    Row, ToSql, params,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};
use serde::{Deserialize, Serialize};

use super::{Tx, sql::Columns};
use crate::{
    Result,
    model::{
        Agent, AgentId, Batch, Handle, Hold, LaneId, MachineId, MessageId,
        relay::{
            Link, Machine, MachineName, MachineState, Membership, Progress, PublicKey, Reference, Remote, Seq,
        },
        text, words,
    },
};

words! {
    /// Why a parcel is kept.
    pub enum Tray {
        /// The other machine has not confirmed it.
        Outbox,
        /// It came before an item that must take effect first.
        Early,
        /// It was set aside.
        Rejected,
    }
}

/// What the recipient's machine last said of a lane. Both machines keep it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LaneReport {
    pub hold: Option<Hold>,
    pub looped_from: Option<MessageId>,
    /// At the recipient's: batches up to this message have been reported.
    pub through: MessageId,
    /// At the recipient's: those of them that were not acknowledged then.
    pub open: Vec<Progress>,
}

macro_rules! stored_as_json {
    ($($name:ident),*) => {$(
        impl ToSql for $name {
            fn to_sql(&self, to: Assign<'_>) -> rusqlite::Result<()> {
                text::json(self).to_sql(to)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                serde_json::from_str(value.as_str()?).map_err(FromSqlError::other)
            }
        }
    )*};
}

stored_as_json!(LaneReport, Link, MachineName, Membership, Remote);

fn machine(row: &Row<'_>) -> rusqlite::Result<Machine> {
    let mut column = Columns::of(row);
    Ok(Machine {
        id: column.take()?,
        name: column.take()?,
        key: PublicKey(column.take()?),
        state: column.take()?,
        link: column.take()?,
    })
}

fn reference(row: &Row<'_>) -> rusqlite::Result<Reference> {
    Ok(if row.get(0)? { Reference::Mine(row.get(1)?) } else { Reference::Yours(row.get(1)?) })
}

fn columns(reference: Reference) -> (bool, Seq) {
    match reference {
        Reference::Mine(seq) => (true, seq),
        Reference::Yours(seq) => (false, seq),
    }
}

impl Tx<'_> {
    pub fn membership(&self) -> Result<Option<Membership>> {
        self.value("SELECT membership FROM relay", [])
    }

    pub fn save_membership(&self, membership: &Membership) -> Result<()> {
        self.run("INSERT OR REPLACE INTO relay (rowid, membership) VALUES (1, ?)", [membership]).map(drop)
    }

    pub fn remove_membership(&self) -> Result<()> {
        self.run("DELETE FROM relay", [])?;
        self.run("DELETE FROM parcel", []).map(drop)
    }

    pub fn machine(&self, id: MachineId) -> Result<Machine> {
        self.existing("SELECT id, name, key, state, link FROM machine WHERE id = ?", [id], machine)
    }

    /// The machine of this relay that has or had this key.
    pub fn machine_with_key(&self, key: PublicKey) -> Result<Option<Machine>> {
        let sql = "SELECT id, name, key, state, link FROM machine WHERE key = ? AND state <> 'former'";
        self.row(sql, [key.0], machine)
    }

    /// All that this relay has had, in the order in which they became known.
    pub fn machines(&self) -> Result<Vec<Machine>> {
        let sql = "SELECT id, name, key, state, link FROM machine WHERE state <> 'former' ORDER BY id";
        self.rows(sql, [], machine)
    }

    pub fn add_machine(&self, name: &MachineName, key: PublicKey, state: MachineState) -> Result<Machine> {
        let sql = "INSERT INTO machine (name, key, state, link) VALUES (?, ?, ?, ?)";
        self.machine(MachineId(self.insert(sql, params![name, key.0, state, Link::default()])?))
    }

    pub fn save_machine(&self, Machine { id, state, link, .. }: &Machine) -> Result<()> {
        self.run("UPDATE machine SET state = ?2, link = ?3 WHERE id = ?1", params![id, state, link]).map(drop)
    }

    pub fn put_parcel(&self, tray: Tray, machine: MachineId, seq: Seq, body: &[u8]) -> Result<()> {
        self.run("INSERT OR REPLACE INTO parcel VALUES (?, ?, ?, ?)", params![tray, machine, seq, body])
            .map(drop)
    }

    /// The outbox after `after`: the first item, and as many more as fit in `bytes`.
    pub fn outbox(&self, machine: MachineId, after: Seq, through: Seq, bytes: usize) -> Result<Vec<Vec<u8>>> {
        let sql = "SELECT body FROM parcel WHERE tray = 'outbox' AND machine = ? AND seq > ? AND seq <= ? ORDER BY seq";
        let mut size = 0;
        self.rows_while(
            sql,
            params![machine, after, through],
            |row| row.get(0),
            |taken, next: &Vec<u8>| {
                size += next.len();
                taken.is_empty() || size <= bytes
            },
        )
    }

    pub fn take_parcel(&self, tray: Tray, machine: MachineId, seq: Seq) -> Result<Option<Vec<u8>>> {
        let sql = "DELETE FROM parcel WHERE tray = ? AND machine = ? AND seq = ? RETURNING body";
        self.value(sql, params![tray, machine, seq])
    }

    pub fn discard_parcels(&self, tray: Tray, machine: MachineId, through: Seq) -> Result<()> {
        let sql = "DELETE FROM parcel WHERE tray = ? AND machine = ? AND seq <= ?";
        self.run(sql, params![tray, machine, through]).map(drop)
    }

    pub fn add_crossing(
        &self,
        message: MessageId,
        lane: LaneId,
        machine: MachineId,
        called: Reference,
    ) -> Result<()> {
        let (outbound, seq) = columns(called);
        self.run(
            "INSERT INTO crossing VALUES (?, ?, ?, ?, ?)",
            params![message, lane, machine, outbound, seq],
        )
        .map(drop)
    }

    /// What the message is called on the link to `machine`, if it crossed that.
    pub fn reference_to(&self, message: MessageId, machine: MachineId) -> Result<Option<Reference>> {
        let sql = "SELECT outbound, seq FROM crossing WHERE message = ? AND machine = ?";
        self.row(sql, params![message, machine], reference)
    }

    /// The first message of the thread that crossed the link to `machine`.
    pub fn reference_to_thread(&self, thread: MessageId, machine: MachineId) -> Result<Option<Reference>> {
        let sql = "SELECT outbound, seq FROM message m CROSS JOIN crossing c ON c.message = m.id
                   WHERE m.thread = ? AND +c.machine = ? ORDER BY m.id LIMIT 1";
        match self.reference_to(thread, machine)? {
            None => self.row(sql, params![thread, machine], reference),
            first => Ok(first),
        }
    }

    /// The message that has this name on the link to `machine`. It may have been pruned.
    pub fn crossed(&self, machine: MachineId, reference: Reference) -> Result<Option<MessageId>> {
        let (outbound, seq) = columns(reference);
        let sql = "SELECT message FROM crossing WHERE machine = ? AND outbound = ? AND seq = ?";
        self.value(sql, params![machine, outbound, seq])
    }

    /// The numbers of the first and last message of the lane from `first` to `last`, pruned or not.
    pub fn crossed_run(&self, lane: LaneId, first: MessageId, last: MessageId) -> Result<Option<(Seq, Seq)>> {
        let sql = "SELECT min(seq), max(seq) FROM crossing WHERE message BETWEEN ? AND ? AND lane = ?";
        self.existing(sql, params![first, last, lane], |row| Ok(Option::zip(row.get(0)?, row.get(1)?)))
    }

    /// How many messages, as against receipts and the like, the machine has not confirmed.
    pub fn count_crossing_after(&self, machine: MachineId, after: Seq) -> Result<u32> {
        let sql = "SELECT count(*) FROM crossing c CROSS JOIN message m ON m.id = c.message
                   WHERE machine = ? AND outbound = 1 AND seq > ? AND outcome IS NULL";
        self.existing(sql, params![machine, after], |row| row.get(0))
    }

    pub fn lane_report(&self, lane: LaneId) -> Result<LaneReport> {
        Ok(self.value("SELECT report FROM lane_report WHERE lane = ?", [lane])?.unwrap_or_default())
    }

    pub fn save_lane_report(&self, lane: LaneId, report: &LaneReport, watched: bool) -> Result<()> {
        self.run("INSERT OR REPLACE INTO lane_report VALUES (?, ?, ?)", params![lane, watched, report])
            .map(drop)
    }

    pub fn watch_lane(&self, lane: LaneId) -> Result<()> {
        let sql = "INSERT INTO lane_report VALUES (?, 1, ?) ON CONFLICT DO UPDATE SET watched = 1 WHERE NOT watched";
        self.run(sql, params![lane, LaneReport::default()]).map(drop)
    }

    pub fn watched_lanes(&self) -> Result<Vec<LaneId>> {
        self.values("SELECT lane FROM lane_report WHERE watched", [])
    }

    /// The lane's batches that end after `message`, oldest first.
    pub fn batches_after(&self, lane: LaneId, message: MessageId) -> Result<Vec<Batch>> {
        let sql = "SELECT id FROM batch WHERE lane = ? AND last > ? ORDER BY last";
        let ids = self.values(sql, params![lane, message])?;
        ids.into_iter().filter_map(|id| self.batch(id).transpose()).collect()
    }

    /// The agents that live on `machine`.
    pub fn agents_on(&self, machine: MachineId) -> Result<Vec<Agent>> {
        let sql = "SELECT id FROM agent WHERE remote IS NOT NULL AND remote ->> 'machine' = ?";
        self.values(sql, [machine])?.into_iter().map(|id| self.agent(id)).collect()
    }

    /// The agent that has the id `origin` on `machine`.
    pub fn agent_on(&self, machine: MachineId, origin: AgentId) -> Result<Option<Agent>> {
        self.agent_named(&origin_name(machine, origin).0)
    }

    /// Makes [`Self::agent_on`] find the agent, and `handle` reach it, whomever that reached before.
    pub fn name_remote_agent(&self, agent: AgentId, remote: &Remote, handle: &Handle) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO name VALUES (?2, ?1), (?3, ?1)";
        self.run(sql, params![agent, origin_name(remote.machine, remote.origin), handle]).map(drop)
    }

    /// The agent with this id, unless there is none or it lives elsewhere.
    pub fn local_agent(&self, id: AgentId) -> Result<Option<Agent>> {
        let found = self.value("SELECT id FROM agent WHERE id = ? AND remote IS NULL", [id])?;
        found.map(|id| self.agent(id)).transpose()
    }
}

/// A name that no handle can be. The table of names serves as the index, which saves having another.
fn origin_name(machine: MachineId, origin: AgentId) -> Handle {
    Handle(format!("#{}.{}", machine.0, origin.0))
}
