//! Messages, and the request ids that make sending safe to repeat.

use rusqlite::{Row, params};

use super::{Tx, sql::Columns};
use crate::{
    Result,
    model::{
        AgentId, Batch, ChatId, Draft, Lane, LaneId, Lineage, Message, MessageId, Outcome, Priority,
        Timestamp,
    },
};

/// `CROSS` fixes the order of the joins, so that a query's plan follows from its `WHERE` alone.
macro_rules! select_messages {
    ($rest:literal) => {
        concat!(
            "SELECT m.id, sender.handle, recipient.handle, m.sent_at, m.kind, m.priority, m.reply_to, m.lane,
                    coalesce(m.thread, m.id), m.chain, m.awaited_until, m.alone, m.outcome, m.files, m.text
             FROM message m CROSS JOIN lane ON lane.id = m.lane
                  CROSS JOIN agent sender ON sender.id = lane.sender
                  CROSS JOIN agent recipient ON recipient.id = lane.recipient ",
            $rest
        )
    };
}

pub(super) fn message(row: &Row<'_>) -> rusqlite::Result<Message> {
    let mut column = Columns::of(row);
    Ok(Message {
        id: column.take()?,
        from: column.take()?,
        to: column.take()?,
        sent_at: column.take()?,
        kind: column.take()?,
        priority: column.take()?,
        reply_to: column.take()?,
        lane: column.take()?,
        thread: column.take()?,
        chain: column.take()?,
        awaited_until: column.take()?,
        alone: column.take()?,
        outcome: column.take()?,
        files: column.take()?,
        text: column.take()?,
    })
}

const RUN_OF_LANE: &str =
    select_messages!("WHERE m.lane = ? AND m.id BETWEEN ? AND ? AND m.outcome IS NULL ORDER BY m.id");

/// What a request id stored.
#[derive(Debug)]
pub struct Request {
    /// Whom it was for, in a form that renames do not change.
    pub audience: String,
    pub first: MessageId,
    pub last: MessageId,
}

impl Tx<'_> {
    pub fn add_message(
        &self,
        lane: LaneId,
        draft: &Draft,
        Lineage { thread, awaited }: Lineage,
        chain: u32,
        now: Timestamp,
    ) -> Result<MessageId> {
        let Draft { text, kind, priority, reply_to, files, awaited_until } = draft;
        let alone = awaited || awaited_until.is_some();
        self.insert(
            "INSERT INTO message (lane, sent_at, kind, priority, reply_to, thread, chain, awaited_until, alone,
                                  files, text) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![lane, now, kind, priority, reply_to, thread, chain, awaited_until, alone, files, text.as_str()],
        )
        .map(MessageId)
    }

    pub fn message(&self, id: MessageId) -> Result<Option<Message>> {
        self.row(select_messages!("WHERE m.id = ?"), [id], message)
    }

    pub fn messages_of_batch(&self, batch: &Batch) -> Result<Vec<Message>> {
        self.messages_between(batch.lane, batch.first, batch.last)
    }

    /// The lane's messages from `first` to `last`, less those with an outcome.
    pub fn messages_between(&self, lane: LaneId, first: MessageId, last: MessageId) -> Result<Vec<Message>> {
        self.rows(RUN_OF_LANE, params![lane, first, last], message)
    }

    /// As much of the front of the lane's backlog as one batch holds.
    pub fn messages_for_a_batch(&self, lane: &Lane) -> Result<Vec<Message>> {
        let last = lane.looped_from.map_or(i64::MAX, |held| held.0 - 1);
        self.rows_while(
            RUN_OF_LANE,
            params![lane.id, lane.batched_through.0 + 1, last],
            message,
            Batch::has_room,
        )
    }

    /// The oldest message of the lane that is in no batch yet, and when it was sent.
    pub fn head_of_backlog(&self, lane: &Lane) -> Result<Option<(MessageId, Timestamp)>> {
        let sql = "SELECT id, sent_at FROM message WHERE lane = ? AND id > ? AND outcome IS NULL ORDER BY id LIMIT 1";
        self.row(sql, params![lane.id, lane.batched_through], |row| row.try_into())
    }

    /// Starts a new chain with the lane's messages from `first` on, and returns them.
    pub fn restart_chain(&self, lane: LaneId, first: MessageId) -> Result<Vec<(MessageId, Priority)>> {
        let sql = "UPDATE message SET chain = 1 WHERE lane = ? AND id >= ? AND outcome IS NULL RETURNING id, priority";
        self.rows(sql, params![lane, first], |row| row.try_into())
    }

    /// Up to `limit` messages of a chat, in both directions, from the first after `cursor` on.
    pub fn messages_of_chat(&self, chat: ChatId, cursor: MessageId, limit: u32) -> Result<Vec<Message>> {
        let sql = select_messages!(
            "WHERE m.id IN (SELECT id FROM message WHERE lane IN (SELECT id FROM lane WHERE chat = ?) AND id > ?
                            ORDER BY id LIMIT ?) ORDER BY m.id"
        );
        self.rows(sql, params![chat, cursor, limit], message)
    }

    /// The latest messages of a lane, newest first.
    pub fn latest_messages(&self, lane: LaneId, limit: u32) -> Result<Vec<Message>> {
        self.rows(
            select_messages!("WHERE m.lane = ? ORDER BY m.id DESC LIMIT ?"),
            params![lane, limit],
            message,
        )
    }

    /// What has come down `lane` in answer to `parent`, oldest first.
    pub fn replies(&self, parent: &Message, lane: LaneId) -> Result<Vec<Message>> {
        let sql = select_messages!(
            "WHERE m.thread = ?1 AND m.id > ?2 AND m.reply_to = ?2 AND +m.lane = ?3
               AND m.outcome IS NOT 'cancelled' ORDER BY m.id"
        );
        self.rows(sql, params![parent.thread, parent.id, lane], message)
    }

    /// The messages from `sender` to `recipient` whose sender still blocks for a reply.
    pub fn awaited_messages(
        &self,
        sender: AgentId,
        recipient: AgentId,
        now: Timestamp,
    ) -> Result<Vec<Message>> {
        let sql = "SELECT id FROM message INDEXED BY message_awaited
                   WHERE awaited_until > ? AND lane = (SELECT id FROM lane WHERE sender = ? AND recipient = ?)";
        let ids = self.values(sql, params![now, sender, recipient])?;
        ids.into_iter().filter_map(|id| self.message(id).transpose()).collect()
    }

    /// Lengthens the wait for a reply. Only a message that was awaited from the start has a batch to itself.
    pub fn renew_wait(&self, message: MessageId, until: Timestamp) -> Result<()> {
        self.run(
            "UPDATE message SET awaited_until = ?2 WHERE id = ?1 AND awaited_until < ?2",
            params![message, until],
        )
        .map(drop)
    }

    pub fn count_messages(&self, lane: LaneId) -> Result<u32> {
        self.existing("SELECT count(*) FROM message WHERE lane = ?", [lane], |row| row.get(0))
    }

    pub fn set_outcome(&self, message: MessageId, outcome: Option<Outcome>) -> Result<()> {
        self.run("UPDATE message SET outcome = ? WHERE id = ?", params![outcome, message]).map(drop)
    }

    pub fn request(&self, sender: AgentId, id: &str) -> Result<Option<Request>> {
        let sql = "SELECT audience, first, last FROM request WHERE sender = ? AND id = ?";
        self.row(sql, params![sender, id], |row| {
            Ok(Request { audience: row.get(0)?, first: row.get(1)?, last: row.get(2)? })
        })
    }

    pub fn add_request(&self, sender: AgentId, id: &str, request: &Request) -> Result<()> {
        let Request { audience, first, last } = request;
        self.run("INSERT INTO request VALUES (?, ?, ?, ?, ?)", params![sender, id, audience, first, last])
            .map(drop)
    }
}
