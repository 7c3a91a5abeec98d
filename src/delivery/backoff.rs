//! Waiting between the tries of something that keeps failing.

use std::time::Duration;

use tokio::time::Instant;

/// A wait that doubles, and the memory that lets a run of like failures be logged once.
#[derive(Debug)]
pub struct Backoff {
    first: Duration,
    longest: Duration,
    next: Duration,
    cause: Option<String>,
}

impl Backoff {
    /// Its waits grow from `first` to `longest`.
    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self { first, longest, next: first, cause: None }
    }

    /// A try has succeeded.
    pub fn reset(&mut self) {
        *self = Self::new(self.first, self.longest);
    }

    /// For work that ends only by failing: a try that outlasted any timeout had succeeded.
    pub fn reset_if_lasted(&mut self, began: Instant) {
        if began.elapsed() > 2 * self.longest {
            self.reset();
        }
    }

    /// Whether the last failure had another cause.
    pub fn is_news(&mut self, cause: &str) -> bool {
        self.cause.replace(cause.to_owned()).as_deref() != Some(cause)
    }

    /// How long to wait after this failure.
    pub fn next_wait(&mut self) -> Duration {
        let longer = self.longest.min(self.next * 2);
        std::mem::replace(&mut self.next, longer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_to_the_longest_and_a_cause_is_news_once_until_a_reset() {
        let mut backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(3));
        for _ in 0..2 {
            let tries =
                ["a", "a", "b", "a"].map(|cause| (backoff.is_news(cause), backoff.next_wait().as_secs()));
            assert_eq!(tries, [(true, 1), (false, 2), (true, 3), (true, 3)]);
            backoff.reset();
        }
    }
}
