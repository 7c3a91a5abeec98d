//! The fixed prompt that tells a thread with no transport to poll. It uses none of a batch's attempts.

use std::{process::Stdio, time::Duration};

use tokio::{
    process::Command,
    time::{self, Instant},
};

use crate::{
    model::{MAX_ATTEMPTS, RetryPolicy, SessionKey},
    ops::pass::{Summary, Waking},
};

/// It stands in the user's place, so it is fixed.
pub const NOTICE: &str = "Yello mail waits. Call mcp__yello__poll.";

const PATIENCE: Duration = Duration::from_secs(30);

/// Has Codex queue the notice.
pub async fn queue(thread: &SessionKey) {
    let mut queue = Command::new("codex");
    queue.args(["queue", "--thread", &thread.0, "--message", NOTICE]);
    queue.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    match time::timeout(PATIENCE, queue.status()).await {
        Ok(Ok(status)) if status.success() => {}
        outcome => tracing::warn!(?outcome, "`codex queue` failed"),
    }
}

/// When a notice is due: as often, and as far apart, as a batch would be presented.
#[derive(Debug, Default)]
pub struct Notices {
    waiting: Waking,
    retry: Option<RetryPolicy>,
    /// What waited at the last notice, less what has gone since.
    announced: Waking,
    /// When each notice for that was queued.
    queued: Vec<Instant>,
}

impl Notices {
    /// Takes in what a pass has found.
    pub fn follow(&mut self, summary: &Summary) {
        (self.waiting, self.retry) = (summary.waking, summary.retry);
        // Older mail may yet come out from under a hold.
        self.announced.newest = self.announced.newest.min(self.waiting.newest);
        self.announced.unbatched = self.announced.unbatched.min(self.waiting.unbatched);
        // Mail that joins an announced backlog shares its notices, while any are to come.
        let has_joined = self.is_spent() && self.waiting.unbatched > self.announced.unbatched;
        if self.waiting.newest > self.announced.newest || has_joined {
            self.queued.clear();
        }
    }

    /// None until something changes.
    pub fn due_at(&self, now: Instant) -> Option<Instant> {
        match self.queued.last() {
            _ if self.waiting.newest.is_none() || self.is_spent() => None,
            Some(last) => last.checked_add(self.retry?.0[self.queued.len() - 1]),
            None => Some(now),
        }
    }

    /// Counts a notice if one is due. One that then fails to be queued still counts, as an attempt does.
    pub fn take_due(&mut self, now: Instant) -> bool {
        let is_due = self.due_at(now).is_some_and(|due| due <= now);
        if is_due {
            self.queued.push(now);
            self.announced = self.waiting;
        }
        is_due
    }

    fn is_spent(&self) -> bool {
        self.queued.len() >= usize::from(MAX_ATTEMPTS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::MessageId;

    const RETRY: RetryPolicy =
        RetryPolicy([Duration::from_secs(3), Duration::from_secs(20), Duration::from_secs(50)]);

    /// The seconds, out of a hundred, at which a notice is queued.
    fn seconds(unbatched: impl Fn(u64) -> u32, is_free: impl Fn(u64) -> bool) -> Vec<u64> {
        let (mut notices, start) = (Notices::default(), Instant::now());
        let is_announced = |&second: &u64| {
            let waking = Waking { newest: Some(MessageId(1)), unbatched: unbatched(second) };
            notices.follow(&Summary {
                waking,
                retry: is_free(second).then_some(RETRY),
                ..Summary::default()
            });
            notices.take_due(start + Duration::from_secs(second))
        };
        (0..100).filter(is_announced).collect()
    }

    #[test]
    fn ignored_mail_is_announced_three_times_and_only_the_first_during_a_turn() {
        assert_eq!(seconds(|_| 1, |_| true), [0, 3, 23]);
        assert_eq!(seconds(|_| 1, |second| second >= 10), [0, 10, 30]);
    }

    #[test]
    fn mail_that_joins_a_backlog_is_announced_anew_only_once_its_notices_are_spent() {
        assert_eq!(seconds(|second| 1 + u32::from(second >= 1), |_| true), [0, 3, 23]);
        assert_eq!(seconds(|second| 1 + u32::from(second >= 40), |_| true), [0, 3, 23, 40, 43, 63]);
    }
}
