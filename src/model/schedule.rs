//! Decides what a coordinator presents next, or how long it may sleep.

use std::cmp::Reverse;

use super::{Backlog, Batch, BatchId, LaneId, MessageId, Priority, RetryPolicy, SeatState, Timestamp};

/// The most presented batches of one chat that may await acknowledgment, apart from those in review.
pub const WINDOW: usize = 4;

/// The unsettled mail of one lane that no hold keeps back.
#[derive(Debug)]
pub struct Queue {
    pub lane: LaneId,
    /// Neither acknowledged nor in review, oldest first.
    pub batches: Vec<Batch>,
    pub backlog: Backlog,
    /// The oldest message of the backlog.
    pub head: Option<MessageId>,
}

/// What to do now.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// Present this batch, or a new one cut from the lane's backlog.
    Present { lane: LaneId, batch: Option<BatchId>, wakes: bool },
    /// Nothing, until this time or until something changes.
    Rest(Option<Timestamp>),
}

/// What one queue could present now.
struct Offer {
    lane: LaneId,
    batch: Option<BatchId>,
    oldest: MessageId,
    /// That of the most urgent mail that must follow it, since order within a chat is kept.
    urgency: Priority,
}

/// The most urgent chat goes first, and among equals the oldest mail.
pub fn next_step(queues: &[Queue], seat: &SeatState, policy: &RetryPolicy, now: Timestamp) -> Step {
    let due_at = |batch: &Batch| match batch {
        _ if batch.is_spent() => None,
        Batch { attempts: 0, .. } | Batch { replay: true, .. } => Some(now),
        _ => Some(batch.due_at(policy)?.max(seat.free_at(now)?)),
    };
    let offers =
        queues.iter().filter_map(|queue| queue.offer(|batch| due_at(batch).is_some_and(|due| due <= now)));
    let best = offers
        .filter(|offer| offer.urgency > Priority::Low || seat.rides)
        .min_by_key(|offer| (Reverse(offer.urgency), offer.oldest));
    match best {
        Some(Offer { lane, batch, urgency, .. }) => {
            Step::Present { lane, batch, wakes: urgency > Priority::Low }
        }
        None => Step::Rest(
            queues.iter().flat_map(|q| &q.batches).filter_map(due_at).filter(|&due| due > now).min(),
        ),
    }
}

impl Queue {
    fn offer(&self, is_due: impl Fn(&Batch) -> bool) -> Option<Offer> {
        let (presented, fresh): (Vec<_>, Vec<_>) = self.batches.iter().partition(|batch| batch.attempts > 0);
        let unseen = fresh.iter().map(|batch| batch.priority).chain(self.backlog.urgency()).max();
        let has_room = presented.len() < WINDOW || unseen == Some(Priority::Critical);
        let due = || self.batches.iter().filter(|batch| is_due(batch) && (batch.attempts > 0 || has_room));

        let urgency = due().map(|batch| batch.priority).chain(unseen).max()?;
        let (batch, oldest) = match due().next() {
            Some(batch) => (Some(batch.id), batch.first),
            None => (None, self.head.filter(|_| has_room && self.backlog.total() > 0)?),
        };
        Some(Offer { lane: self.lane, batch, oldest, urgency })
    }
}
