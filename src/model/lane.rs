//! A lane is one direction of a chat. Batches cut it into consecutive runs.

use super::{AgentId, ChatId, LaneId, MessageId, Priority, words};

/// One sender's messages to one recipient.
///
/// It keeps counts of what waits, so that no step of delivery has to look through a backlog.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lane {
    pub id: LaneId,
    pub chat: ChatId,
    pub sender: AgentId,
    pub recipient: AgentId,
    /// Messages up to this one are in batches; later ones wait.
    pub batched_through: MessageId,
    /// What waits and may go into a batch.
    pub backlog: Backlog,
    /// The message that the loop guard stopped. Later ones wait behind it, to keep their order.
    pub looped_from: Option<MessageId>,
    /// How many messages wait from `looped_from` on.
    pub looped: u32,
    pub trust: Trust,
    /// The sender is one of the peers that the recipient chose to listen to.
    pub listened: bool,
}

impl Lane {
    /// How many messages are in no batch yet.
    pub fn waiting(&self) -> u32 {
        self.backlog.total() + self.looped
    }

    /// Whether the loop guard holds `message`.
    pub fn has_looped(&self, message: MessageId) -> bool {
        self.looped_from.is_some_and(|first| message >= first)
    }

    /// Counts a message that waits.
    pub fn enqueue(&mut self, message: MessageId, priority: Priority) {
        if self.has_looped(message) {
            self.looped += 1;
        } else {
            self.backlog.0[priority as usize] += 1;
        }
    }

    /// Stops counting a message that was batched or withdrawn.
    pub fn dequeue(&mut self, message: MessageId, priority: Priority) {
        if self.has_looped(message) {
            self.looped -= 1;
            self.looped_from = self.looped_from.filter(|_| self.looped > 0);
        } else {
            self.backlog.0[priority as usize] -= 1;
        }
    }
}

/// How many messages of each priority, least urgent first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog(pub [u32; 4]);

impl Backlog {
    /// How many in all.
    pub fn total(self) -> u32 {
        self.0.iter().sum()
    }

    /// The priority of the most urgent, if there is any.
    pub fn urgency(self) -> Option<Priority> {
        use Priority::*;
        [Critical, High, Medium, Low].into_iter().find(|&priority| self.0[priority as usize] > 0)
    }
}

words! {
    /// Whether a lane may reach a session that bypasses permissions.
    pub enum Trust {
        /// Nothing has come down it from a session with fewer rights.
        Untried,
        /// Something has, unasked.
        Stranger,
        /// The recipient wrote first, or the person allowed it.
        Trusted,
    }
}
