//! Keeps frames under the Monitor tool's rate, past which it discards events.

use std::time::Duration;

use tokio::time::Instant;

/// Frames within about 200 ms merge into one event, and share its size limit.
const GAP: Duration = Duration::from_millis(400);
/// The host allows ten events at once, then one every two seconds.
const BURST: u32 = 7;
const INTERVAL: Duration = Duration::from_millis(2_200);

/// The pace of one watch.
#[derive(Debug)]
pub(super) struct Pace {
    next: Instant,
    /// When the frames so far would have been sent at the steady rate.
    drained: Instant,
}

impl Pace {
    pub(super) fn new(now: Instant) -> Self {
        Self { next: now, drained: now }
    }

    /// When the next frame may go.
    pub(super) fn next(&self) -> Instant {
        self.next
    }

    pub(super) fn count_frame(&mut self, now: Instant) {
        self.drained = self.drained.max(now) + INTERVAL;
        let over_budget = (self.drained - now).saturating_sub(INTERVAL * BURST);
        self.next = now + over_budget.max(GAP);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_stays_within_what_the_host_takes() {
        let start = Instant::now();
        let (mut pace, mut last) = (Pace::new(start), None);
        for sent in 1..=200 {
            let now = pace.next();
            // One event of the ten is left for `YELLO ready`.
            assert!(sent <= 9 + (now - start).as_secs() / 2, "frame {sent} at {:?}", now - start);
            assert!(last.replace(now).is_none_or(|last| now - last > Duration::from_millis(200)));
            pace.count_frame(now);
        }
        assert!(pace.next() - start < Duration::from_secs(440));
    }
}
