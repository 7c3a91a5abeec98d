//! Batches: how they are cut, and when one is due again.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    AgentId, BatchId, Body, ChatId, LaneId, Message, MessageId, MessageState, Path, Priority, Receipt,
    Timestamp,
};

/// The most presentations of one batch, over all paths and restarts.
pub const MAX_ATTEMPTS: u8 = 3;

/// The wait after each attempt. The last one ends in review.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RetryPolicy(pub [Duration; MAX_ATTEMPTS as usize]);

/// A run of one lane's messages, fixed when first handed out and acknowledged as a whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    pub id: BatchId,
    pub lane: LaneId,
    pub sender: AgentId,
    pub recipient: AgentId,
    pub first: MessageId,
    pub last: MessageId,
    pub size: u32,
    /// That of its most urgent message.
    pub priority: Priority,
    pub receipt: Receipt,
    pub attempts: u8,
    pub presented_at: Option<Timestamp>,
    pub path: Option<Path>,
    /// Due without the backoff, because what it was last written to is gone.
    pub replay: bool,
    /// The host showed that it entered the conversation that its recipient now has.
    pub observed: bool,
    /// The next page that must be read before it can be acknowledged.
    pub owed_page: Option<u32>,
    /// Set by the coordinator. [`Batch::needs_review`] also holds while there is none.
    pub in_review: bool,
    /// The sender has been told that it went to review.
    pub reported: bool,
    pub acknowledged_at: Option<Timestamp>,
}

impl Batch {
    const MAX_MESSAGES: usize = 50;

    /// Whether `next` may join the messages `taken` so far for a new batch.
    pub fn has_room(taken: &[Message], next: &Message) -> bool {
        let Some(first) = taken.first() else { return true };
        let bytes: usize = taken.iter().chain([next]).map(|message| message.text.len()).sum();
        !first.alone && !next.alone && taken.len() < Self::MAX_MESSAGES && bytes <= Body::MAX_BYTES
    }

    /// Whether it has had all its presentations.
    pub fn is_spent(&self) -> bool {
        self.attempts >= MAX_ATTEMPTS
    }

    /// When the wait after its latest presentation ends.
    pub fn due_at(&self, policy: &RetryPolicy) -> Option<Timestamp> {
        let wait = policy.0.get(usize::from(self.attempts).checked_sub(1)?)?;
        Some(self.presented_at? + *wait)
    }

    /// Whether its last wait has ended with no acknowledgment.
    pub fn needs_review(&self, policy: &RetryPolicy, now: Timestamp) -> bool {
        let overdue = self.is_spent() && self.due_at(policy).is_some_and(|due| due <= now);
        self.acknowledged_at.is_none() && (self.in_review || overdue)
    }

    /// The state of its messages, leaving holds aside.
    pub fn state(&self, policy: &RetryPolicy, now: Timestamp) -> MessageState {
        match self {
            Self { acknowledged_at: Some(_), .. } => MessageState::Acknowledged,
            _ if self.needs_review(policy, now) => MessageState::NeedsReview,
            Self { attempts: 0, .. } => MessageState::Stored,
            Self { observed: true, .. } => MessageState::Observed,
            _ => MessageState::Presented,
        }
    }

    /// Counts a presentation. Stored before the write, so a crash may waste one but never adds one.
    pub fn count_attempt(&mut self, path: Path, now: Timestamp) {
        self.attempts += 1;
        self.presented_at = Some(now);
        self.path = Some(path);
        self.replay = false;
    }

    /// Gives it three new attempts.
    pub fn renew(&mut self) {
        self.attempts = 0;
        self.presented_at = None;
        (self.replay, self.observed, self.in_review, self.reported) = Default::default();
    }

    /// Notes that a page was read. Pages count only in order, so skipping to the last proves nothing.
    pub fn read_page(&mut self, page: u32, pages: u32) {
        if self.owed_page == Some(page) {
            self.owed_page = (page < pages).then_some(page + 1);
        }
    }
}

/// A batch with its messages, as it is handed to the recipient.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mail {
    pub id: BatchId,
    pub receipt: Receipt,
    pub chat: ChatId,
    pub attempts: u8,
    pub messages: Vec<Message>,
}
