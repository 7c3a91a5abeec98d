//! Keeps mail from holding open a thread that nobody has open.
//!
//! A server unloads a thread that has been idle for a minute with no client, and shows nothing until then.
//! Each turn that mail starts winds that minute back. So the time that is won this way is counted, and
//! when there is too much of it the thread is left alone for long enough to be unloaded.

use std::time::Duration;

use tokio::time::Instant;

/// A thread that is still loaded after this long idle has a client.
const PROOF: Duration = Duration::from_secs(65);
const ALLOWANCE: Duration = Duration::from_secs(5 * 60);
/// So that turns with no gap between them run out too.
const LEAST_CHARGE: Duration = Duration::from_secs(1);

/// The right to wake a thread whose client may have left.
#[derive(Debug, Default)]
pub(super) struct Lease {
    idle_since: Option<Instant>,
    /// The idle time that wakes have cut short since a client last showed itself.
    used: Duration,
}

impl Lease {
    /// The thread is in no turn.
    pub fn idle(&mut self, now: Instant) {
        self.idle_since.get_or_insert(now);
    }

    /// Mail started a turn.
    pub fn woke(&mut self, now: Instant) {
        let gap = self.idle_since.take().map_or(Duration::ZERO, |since| now - since);
        self.used = if gap >= PROOF { Duration::ZERO } else { self.used + gap.max(LEAST_CHARGE) };
    }

    /// A client started a turn.
    pub fn renew(&mut self) {
        *self = Self::default();
    }

    /// Until when the thread must be left alone, if it must.
    pub fn rest(&self, now: Instant) -> Option<Instant> {
        Some(self.idle_since? + PROOF).filter(|&end| self.used >= ALLOWANCE && end > now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Wakes after each `gap` of idleness until it has to rest. Gives the count and the time then.
    fn wakes_until_rest(lease: &mut Lease, gap: Duration) -> Option<(u32, Instant)> {
        let mut now = Instant::now();
        (0..1000).find_map(|wakes| {
            lease.idle(now);
            if lease.rest(now + gap).is_some() {
                return Some((wakes, now));
            }
            now += gap;
            lease.woke(now);
            None
        })
    }

    #[test]
    fn no_pace_of_mail_keeps_a_thread_loaded() {
        for (gap, expected) in [(0, 300), (20, 15), (59, 6)] {
            let mut lease = Lease::default();
            let (wakes, idle_since) = wakes_until_rest(&mut lease, Duration::from_secs(gap)).unwrap();
            assert_eq!(wakes, expected);
            assert!(lease.rest(idle_since + Duration::from_secs(62)).is_some());
        }
    }

    #[test]
    fn mail_that_leaves_time_to_unload_never_waits() {
        assert_eq!(wakes_until_rest(&mut Lease::default(), PROOF), None);
    }

    #[test]
    fn outlasting_the_rest_gives_a_whole_new_allowance() {
        let mut lease = Lease::default();
        let (_, idle_since) = wakes_until_rest(&mut lease, Duration::ZERO).unwrap();
        assert_eq!(lease.rest(idle_since + PROOF), None);
        lease.woke(idle_since + PROOF);
        assert_eq!(wakes_until_rest(&mut lease, Duration::ZERO).unwrap().0, 300);
    }

    #[test]
    fn a_clients_own_turn_ends_the_rest() {
        let mut lease = Lease::default();
        let (_, now) = wakes_until_rest(&mut lease, Duration::ZERO).unwrap();
        lease.renew();
        lease.idle(now);
        assert_eq!(lease.rest(now), None);
    }
}
