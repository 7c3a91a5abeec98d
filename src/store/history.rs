//! Which messages make up each view of the history.

use rusqlite::{named_params, params};

use super::Tx;
use crate::{
    Result,
    model::{AgentId, Kind, MessageId},
};

/// Some of the mail that has come to one agent.
#[derive(Clone, Copy, Debug)]
pub struct Inbox {
    pub recipient: AgentId,
    pub sender: Option<AgentId>,
    pub kind: Option<Kind>,
    /// Only what it has not acknowledged.
    pub unread: bool,
}

macro_rules! select_inbox {
    ($source:literal) => {
        concat!(
            "SELECT m.id FROM ",
            $source,
            " AND m.id < :before AND m.outcome IS NULL AND (:kind IS NULL OR m.kind = :kind)
              ORDER BY m.id DESC LIMIT :limit"
        )
    };
}

const RECEIVED: &str = select_inbox!(
    "message m INDEXED BY message_of_lane
     WHERE m.lane IN (SELECT id FROM lane WHERE recipient = :recipient AND (:sender IS NULL OR sender = :sender))"
);

/// Goes by the runs that are unacknowledged, so that settled history does not slow it.
const UNREAD: &str = select_inbox!(
    "(SELECT lane, sender, first, last FROM batch INDEXED BY batch_unacknowledged
      WHERE recipient = :recipient AND acknowledged_at IS NULL
      UNION ALL
      SELECT id, sender, batched_through + 1, :before FROM lane INDEXED BY lane_waiting
      WHERE recipient = :recipient AND waiting) run
     CROSS JOIN message m ON m.lane = run.lane AND m.id BETWEEN run.first AND run.last
     WHERE (:sender IS NULL OR run.sender = :sender)"
);

impl Tx<'_> {
    /// Newest first.
    pub fn ids_in_inbox(&self, inbox: Inbox, before: MessageId, limit: u32) -> Result<Vec<MessageId>> {
        let Inbox { recipient, sender, kind, unread } = inbox;
        self.values(
            if unread { UNREAD } else { RECEIVED },
            named_params! {
                ":recipient": recipient, ":sender": sender, ":kind": kind, ":before": before, ":limit": limit,
            },
        )
    }

    /// Of the thread that began with `root`, oldest first.
    pub fn ids_in_thread(&self, root: MessageId, after: MessageId, limit: u32) -> Result<Vec<MessageId>> {
        let sql = "SELECT id FROM message WHERE id = ?1 AND id > ?2
                   UNION ALL SELECT id FROM message WHERE thread = ?1 AND id > ?2 ORDER BY id LIMIT ?3";
        self.values(sql, params![root, after, limit])
    }

    /// Of all chats, oldest first.
    pub fn ids_after(&self, after: MessageId, limit: u32) -> Result<Vec<MessageId>> {
        self.values("SELECT id FROM message WHERE id > ? ORDER BY id LIMIT ?", params![after, limit])
    }

    /// The message just before the latest `count`, unless there are no more than those.
    pub fn id_before_latest(&self, count: u32) -> Result<Option<MessageId>> {
        self.value("SELECT id FROM message ORDER BY id DESC LIMIT 1 OFFSET ?", [count])
    }
}
