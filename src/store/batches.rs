//! Batches, with their attempts and receipts.

use std::collections::HashMap;

use rusqlite::{Row, params};

use super::{Tx, sql::Columns};
use crate::{
    Result,
    model::{AgentId, Batch, BatchId, Lane, LaneId, Message, MessageId, Receipt, Timestamp},
};

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT id, lane, sender, recipient, first, last, size, priority, receipt, attempts, presented_at, path,
                    replay, observed, owed_page, in_review, reported, acknowledged_at FROM batch ",
            $rest
        )
    };
}

fn batch(row: &Row<'_>) -> rusqlite::Result<Batch> {
    let mut column = Columns::of(row);
    Ok(Batch {
        id: column.take()?,
        lane: column.take()?,
        sender: column.take()?,
        recipient: column.take()?,
        first: column.take()?,
        last: column.take()?,
        size: column.take()?,
        priority: column.take()?,
        receipt: column.take()?,
        attempts: column.take()?,
        presented_at: column.take()?,
        path: column.take()?,
        replay: column.take()?,
        observed: column.take()?,
        owed_page: column.take()?,
        in_review: column.take()?,
        reported: column.take()?,
        acknowledged_at: column.take()?,
    })
}

impl Tx<'_> {
    /// Fixes `messages`, the front of the lane's backlog, as a batch. There is none if they are none.
    pub fn add_batch(&self, lane: &Lane, messages: &[Message]) -> Result<Option<Batch>> {
        let [first, last] =
            [messages.first(), messages.last()].map(|message| message.map(|message| message.id));
        let Some(priority) = messages.iter().map(|message| message.priority).max() else { return Ok(None) };
        let size = messages.len() as u32;
        let id = self.insert(
            "INSERT INTO batch (lane, sender, recipient, first, last, size, priority, receipt)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![lane.id, lane.sender, lane.recipient, first, last, size, priority, Receipt::random()],
        )?;
        self.batch(BatchId(id))
    }

    pub fn batch(&self, id: BatchId) -> Result<Option<Batch>> {
        self.row(select!("WHERE id = ?"), [id], batch)
    }

    pub fn batch_holding(&self, lane: LaneId, message: MessageId) -> Result<Option<Batch>> {
        let next = self.row(
            select!("WHERE lane = ? AND last >= ? ORDER BY last LIMIT 1"),
            params![lane, message],
            batch,
        )?;
        Ok(next.filter(|batch| batch.first <= message))
    }

    /// Those in review too, oldest first.
    pub fn unacknowledged_batches(&self, recipient: AgentId) -> Result<Vec<Batch>> {
        let sql = select!(
            "INDEXED BY batch_unacknowledged WHERE recipient = ? AND acknowledged_at IS NULL ORDER BY id"
        );
        self.rows(sql, [recipient], batch)
    }

    /// Those neither acknowledged nor in review, oldest first.
    pub fn open_batches(&self, recipient: AgentId) -> Result<Vec<Batch>> {
        self.rows(
            select!("WHERE recipient = ? AND in_review = 0 AND acknowledged_at IS NULL ORDER BY id"),
            [recipient],
            batch,
        )
    }

    /// Those from `sender` that have had their last presentation, and that it has not been told about.
    pub fn unreported_batches(&self, sender: AgentId) -> Result<Vec<Batch>> {
        let sql = select!("WHERE sender = ? AND acknowledged_at IS NULL AND attempts = 3 AND NOT reported");
        self.rows(sql, [sender], batch)
    }

    /// Newest first.
    pub fn latest_batches(&self, lane: LaneId, limit: u32) -> Result<Vec<Batch>> {
        self.rows(select!("WHERE lane = ? ORDER BY last DESC LIMIT ?"), params![lane, limit], batch)
    }

    pub fn count_in_review(&self, recipient: AgentId) -> Result<u32> {
        let sql =
            "SELECT count(*) FROM batch WHERE recipient = ? AND in_review = 1 AND acknowledged_at IS NULL";
        self.existing(sql, [recipient], |row| row.get(0))
    }

    pub fn count_acknowledged(&self, lane: LaneId) -> Result<u32> {
        self.existing("SELECT count(acknowledged_at) FROM batch WHERE lane = ?", [lane], |row| row.get(0))
    }

    /// How many messages are in the lane's unacknowledged batches after this one.
    pub fn count_messages_after(&self, batch: &Batch) -> Result<u32> {
        let sql = "SELECT coalesce(sum(size), 0) FROM batch WHERE lane = ? AND last > ? AND acknowledged_at IS NULL";
        self.existing(sql, params![batch.lane, batch.last], |row| row.get(0))
    }

    /// When the oldest message in any of the recipient's unacknowledged batches was sent.
    pub fn oldest_batched_at(&self, recipient: AgentId) -> Result<Option<Timestamp>> {
        let sql = "SELECT sent_at FROM message
                   WHERE id = (SELECT min(first) FROM batch WHERE recipient = ? AND acknowledged_at IS NULL)";
        self.value(sql, [recipient])
    }

    /// How many messages each agent has not acknowledged, for those that have any.
    pub fn unread_counts(&self) -> Result<HashMap<AgentId, u32>> {
        let sql = "SELECT recipient, sum(size) FROM batch INDEXED BY batch_unacknowledged
                   WHERE acknowledged_at IS NULL GROUP BY recipient
                   UNION ALL
                   SELECT recipient, sum(waiting) FROM lane INDEXED BY lane_waiting WHERE waiting GROUP BY recipient";
        let mut counts = HashMap::new();
        for (agent, count) in self.rows::<(_, u32)>(sql, [], |row| row.try_into())? {
            *counts.entry(agent).or_default() += count;
        }
        Ok(counts)
    }

    pub fn save_batch(&self, batch: &Batch) -> Result<()> {
        let Batch { id, receipt, attempts, presented_at, path, replay, observed, owed_page, .. } = batch;
        let Batch { in_review, reported, acknowledged_at, .. } = batch;
        self.run(
            "UPDATE batch SET receipt = ?2, attempts = ?3, presented_at = ?4, path = ?5, replay = ?6, observed = ?7,
                    owed_page = ?8, in_review = ?9, reported = ?10, acknowledged_at = ?11 WHERE id = ?1",
            params![
                id,
                receipt,
                attempts,
                presented_at,
                path,
                replay,
                observed,
                owed_page,
                in_review,
                reported,
                acknowledged_at
            ],
        )
        .map(drop)
    }
}
