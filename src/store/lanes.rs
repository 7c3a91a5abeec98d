//! Chats, each a pair of lanes.

use rusqlite::{Row, params, params_from_iter};

use super::{Tx, sql::Columns};
use crate::{
    Result,
    model::{AgentId, Backlog, ChatId, Handle, Lane, LaneId},
};

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT id, chat, sender, recipient, batched_through, low, medium, high, critical, looped_from,
                    looped, trust, listened FROM lane ",
            $rest
        )
    };
}

const BETWEEN: &str = select!("WHERE sender = ? AND recipient = ?");

fn lane(row: &Row<'_>) -> rusqlite::Result<Lane> {
    let mut column = Columns::of(row);
    Ok(Lane {
        id: column.take()?,
        chat: column.take()?,
        sender: column.take()?,
        recipient: column.take()?,
        batched_through: column.take()?,
        backlog: Backlog([column.take()?, column.take()?, column.take()?, column.take()?]),
        looped_from: column.take()?,
        looped: column.take()?,
        trust: column.take()?,
        listened: column.take()?,
    })
}

impl Tx<'_> {
    pub fn lane(&self, id: LaneId) -> Result<Lane> {
        self.existing(select!("WHERE id = ?"), [id], lane)
    }

    pub fn lane_between(&self, sender: AgentId, recipient: AgentId) -> Result<Option<Lane>> {
        self.row(BETWEEN, [sender, recipient], lane)
    }

    /// The lane from `sender` to `recipient`, in a new chat if they have none.
    pub fn lane_or_new(&self, sender: AgentId, recipient: AgentId) -> Result<Lane> {
        if let Some(lane) = self.lane_between(sender, recipient)? {
            return Ok(lane);
        }
        let chat = ChatId(self.value("SELECT max(chat) FROM lane", [])?.unwrap_or(0) + 1);
        // An agent's chat with itself has one lane.
        let insert = "INSERT OR IGNORE INTO lane (chat, sender, recipient) VALUES (?1, ?2, ?3), (?1, ?3, ?2)";
        self.run(insert, params![chat, sender, recipient])?;
        self.existing(BETWEEN, [sender, recipient], lane)
    }

    pub fn lanes_of_chat(&self, chat: ChatId) -> Result<Vec<Lane>> {
        self.rows(select!("WHERE chat = ?"), [chat], lane)
    }

    /// One for each of the agent's chats.
    pub fn lanes_to(&self, recipient: AgentId) -> Result<Vec<Lane>> {
        self.rows(select!("WHERE recipient = ? ORDER BY chat"), [recipient], lane)
    }

    /// The chats of one agent, whose handle comes first in each, or of all.
    pub fn chats(&self, of: Option<AgentId>) -> Result<Vec<(ChatId, [Handle; 2])>> {
        let filter = if of.is_some() { "recipient = ?" } else { "sender <= recipient" };
        let sql = format!(
            "SELECT chat, own.handle, peer.handle FROM lane CROSS JOIN agent own ON own.id = recipient
             CROSS JOIN agent peer ON peer.id = sender WHERE {filter} ORDER BY +chat"
        );
        self.rows(&sql, params_from_iter(of), |row| Ok((row.get(0)?, [row.get(1)?, row.get(2)?])))
    }

    /// Those with messages in no batch yet.
    pub fn waiting_lanes(&self, recipient: AgentId) -> Result<Vec<Lane>> {
        self.rows(select!("INDEXED BY lane_waiting WHERE recipient = ? AND waiting"), [recipient], lane)
    }

    /// Those, in the whole store, that the loop guard holds.
    pub fn looped_lanes(&self) -> Result<Vec<Lane>> {
        self.rows(select!("INDEXED BY lane_waiting WHERE waiting AND looped > 0"), [], lane)
    }

    /// Those of one agent's chats. Each typed prompt asks, so others' mail must not slow it.
    pub fn looped_lanes_of(&self, agent: AgentId) -> Result<Vec<Lane>> {
        self.rows(
            select!("WHERE chat IN (SELECT chat FROM lane WHERE recipient = ?) AND looped > 0"),
            [agent],
            lane,
        )
    }

    pub fn save_lane(&self, lane: &Lane) -> Result<()> {
        let Lane { id, batched_through, looped_from, looped, trust, listened, .. } = lane;
        let Backlog([low, medium, high, critical]) = lane.backlog;
        let waiting = lane.waiting();
        self.run(
            "UPDATE lane SET batched_through = ?2, low = ?3, medium = ?4, high = ?5, critical = ?6,
                    looped_from = ?7, looped = ?8, trust = ?9, listened = ?10, waiting = ?11 WHERE id = ?1",
            params![
                id,
                batched_through,
                low,
                medium,
                high,
                critical,
                looped_from,
                looped,
                trust,
                listened,
                waiting
            ],
        )
        .map(drop)
    }
}
