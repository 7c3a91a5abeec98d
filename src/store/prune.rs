//! Removing settled history, a bounded step at a time.

use rusqlite::params;

use super::Tx;
use crate::{
    Result,
    model::{AgentId, Attachments, BatchId, Host, Timestamp},
};

macro_rules! delete_spent_requests {
    ($among:literal) => {
        concat!(
            "DELETE FROM request WHERE ",
            $among,
            " AND NOT EXISTS (SELECT 1 FROM message WHERE message.id BETWEEN request.first AND request.last)"
        )
    };
}

/// A place in the table of request ids.
#[derive(Clone, Debug, Default)]
pub struct RequestKey(AgentId, String);

impl Tx<'_> {
    /// Batches after `after` that were acknowledged by `cutoff`, less those with a message whose
    /// sender still blocks for the reply.
    pub fn settled_batches(
        &self,
        after: BatchId,
        cutoff: Timestamp,
        now: Timestamp,
        limit: u32,
    ) -> Result<Vec<BatchId>> {
        let sql = "SELECT id FROM batch WHERE id > ? AND acknowledged_at <= ?
                   AND first NOT IN (SELECT id FROM message INDEXED BY message_awaited WHERE awaited_until > ?)
                   ORDER BY id LIMIT ?";
        self.values(sql, params![after, cutoff, now, limit])
    }

    /// Removes the batch with its messages, and returns how many those were.
    pub fn remove_batch(&self, id: BatchId) -> Result<usize> {
        let Some(batch) = self.batch(id)? else { return Ok(0) };
        self.run("DELETE FROM batch WHERE id = ?", [id])?;
        let sql = "DELETE FROM message WHERE lane = ? AND id BETWEEN ? AND ? AND outcome IS NULL";
        self.run(sql, params![batch.lane, batch.first, batch.last])
    }

    /// From here on, what this connection deletes is overwritten, and not left in free pages.
    pub fn overwrite_deletions(&self) -> Result<()> {
        Ok(self.0.pragma_update(None, "secure_delete", true)?)
    }

    /// Of the next `limit` request ids, removes those that have no message left. Returns the last
    /// one looked at.
    ///
    /// A delegate's stay until its turn ends, since what a running turn has said can be heard again.
    pub fn remove_spent_requests(&self, after: &RequestKey, limit: u32) -> Result<Option<RequestKey>> {
        let sql = "SELECT sender, id FROM request WHERE (sender, id) > (?, ?) ORDER BY sender, id LIMIT ?";
        let read = |row: &rusqlite::Row<'_>| Ok(RequestKey(row.get(0)?, row.get(1)?));
        let Some(last) = self.rows(sql, params![after.0, after.1, limit], read)?.pop() else {
            return Ok(None);
        };
        let sql = delete_spent_requests!(
            "(sender, id) > (?, ?) AND (sender, id) <= (?, ?)
             AND sender NOT IN (SELECT agent FROM binding WHERE host = ?)"
        );
        self.run(sql, params![after.0, after.1, last.0, last.1, Host::Dsh])?;
        Ok(Some(last))
    }

    /// What is attached to the messages from bound conversations.
    pub fn returned_files(&self) -> Result<Vec<Attachments>> {
        let sql = "SELECT files FROM binding CROSS JOIN lane ON lane.sender = binding.agent
                   CROSS JOIN message ON message.lane = lane.id WHERE files IS NOT NULL";
        self.values(sql, [])
    }

    /// Removes the sender's request ids that have no message left.
    pub fn remove_spent_requests_of(&self, sender: AgentId) -> Result<()> {
        self.run(delete_spent_requests!("sender = ?"), [sender]).map(drop)
    }
}
