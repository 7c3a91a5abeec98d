//! Bound conversations, and the messages to and from them.

use rusqlite::{Row, params};

use super::{Tx, sql::Columns};
use crate::{
    Result,
    model::{
        AgentId, Lane, MessageId,
        talk::{Binding, ReturnRoute},
    },
};

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT agent, host, conversation, reply_to, routed_since, last_turn, task, stopping, error, active_since
             FROM binding ",
            $rest
        )
    };
}

fn binding(row: &Row<'_>) -> rusqlite::Result<Binding> {
    let mut column = Columns::of(row);
    Ok(Binding {
        agent: column.take()?,
        host: column.take()?,
        conversation: column.take()?,
        route: Option::zip(column.take()?, column.take()?).map(|(to, since)| ReturnRoute { to, since }),
        last_turn: column.take()?,
        task: column.take()?,
        stopping: column.take()?,
        error: column.take()?,
        active_since: column.take()?,
    })
}

impl Tx<'_> {
    pub fn binding(&self, agent: AgentId) -> Result<Option<Binding>> {
        self.row(select!("WHERE agent = ?"), [agent], binding)
    }

    pub fn bindings(&self) -> Result<Vec<Binding>> {
        self.rows(select!("ORDER BY agent"), [], binding)
    }

    pub fn save_binding(&self, binding: &Binding) -> Result<()> {
        let Binding { agent, host, conversation, route, last_turn, task, stopping, error, active_since } =
            binding;
        let (to, since) = route.map(|route| (route.to, route.since)).unzip();
        self.run(
            "INSERT OR REPLACE INTO binding VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![agent, host, conversation, to, since, last_turn, task, stopping, error, active_since],
        )
        .map(drop)
    }

    /// The lane's messages that its recipient has not been handed, oldest first.
    pub fn unsent_messages(&self, lane: &Lane) -> Result<Vec<MessageId>> {
        let sql = "SELECT id FROM message WHERE lane = ? AND id > ? AND outcome IS NULL ORDER BY id";
        self.values(sql, params![lane.id, lane.batched_through])
    }

    /// The sender's request ids that start with `prefix`, each with its first message.
    pub fn requests_under(&self, sender: AgentId, prefix: &str) -> Result<Vec<(String, MessageId)>> {
        let sql =
            "SELECT id, first FROM request WHERE sender = ?1 AND id >= ?2 AND id < ?2 || char(0x10ffff)";
        self.rows(sql, params![sender, prefix], |row| row.try_into())
    }

    pub fn remove_request(&self, sender: AgentId, id: &str) -> Result<()> {
        self.run("DELETE FROM request WHERE sender = ? AND id = ?", params![sender, id]).map(drop)
    }

    /// As [`Self::requests_under`], for messages not yet handed to their recipient.
    pub fn unsent_requests(&self, sender: AgentId, prefix: &str) -> Result<Vec<(String, MessageId)>> {
        let sql = "SELECT request.id, m.id FROM request CROSS JOIN message m ON m.id = request.first
                   CROSS JOIN lane ON lane.id = m.lane
                   WHERE request.sender = ?1 AND substr(request.id, 1, length(?2)) = ?2
                     AND m.outcome IS NULL AND m.id > lane.batched_through";
        self.rows(sql, params![sender, prefix], |row| row.try_into())
    }
}
