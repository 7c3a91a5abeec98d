//! Follows pi's turns, to know when it can take a batch and what the store should be told.

use std::time::Duration;

use tokio::time::Instant;

use super::wire::Progress;
use crate::{model::BatchId, ops::turn::TurnEvent};

/// pi throws a prompt away if mail has started a turn just before it, and nothing says whether one was
/// given at launch. So a new session, or a prompt on its way, has this long to start its own turn.
const RIGHT_OF_WAY: Duration = Duration::from_secs(1);

/// What is known of one session.
#[derive(Debug)]
pub struct Turns {
    one_shot: bool,
    running: bool,
    /// The user typed the prompt that is about to start a turn.
    typed: bool,
    failing: bool,
    quiet_until: Instant,
    /// Written, and not yet taken by pi.
    written: Option<BatchId>,
    /// Taken, and not yet in the conversation.
    queued: Option<BatchId>,
    refused: bool,
}

impl Turns {
    /// A session that starts `now`.
    pub fn new(one_shot: bool, now: Instant) -> Self {
        Self {
            one_shot,
            running: false,
            typed: false,
            failing: false,
            quiet_until: now + RIGHT_OF_WAY,
            written: None,
            queued: None,
            refused: false,
        }
    }

    /// From when pi can take a batch, or none until something happens.
    ///
    /// pi releases one queued message for each model request, so mail collects behind the one that waits.
    pub fn open_from(&self, now: Instant) -> Option<Instant> {
        match self {
            Self { refused: true, .. } | Self { written: Some(_), .. } => None,
            Self { running: true, queued, .. } => queued.is_none().then_some(now),
            Self { one_shot: true, .. } => None,
            _ => Some(self.quiet_until.max(now)),
        }
    }

    /// Whether pi has thrown an exception. Only a new connector tries again, so that no attempt is wasted.
    pub fn has_refused(&self) -> bool {
        self.refused
    }

    /// Notes that a batch is on its way. One that wakes nobody may enter without a word from pi.
    pub fn write(&mut self, batch: BatchId, wakes: bool) {
        (self.written, self.queued) = (Some(batch), wakes.then_some(batch));
    }

    /// Takes `progress` into account, and gives what it means for the store.
    pub fn advance(&mut self, progress: Progress, now: Instant) -> Option<TurnEvent> {
        let began = |typed| Some(TurnEvent::Began { typed, end_is_reported: true });
        match progress {
            Progress::Input { typed } if self.running => return began(typed),
            Progress::Input { typed } => (self.typed, self.quiet_until) = (typed, now + RIGHT_OF_WAY),
            Progress::Began => {
                (self.running, self.quiet_until) = (true, now);
                return began(std::mem::take(&mut self.typed));
            }
            Progress::Answered { failed } => self.failing = failed,
            Progress::Settled { aborted } => {
                (self.running, self.queued) = (false, None);
                return Some(match aborted {
                    true => TurnEvent::Interrupted { discards: true },
                    false if self.failing => TurnEvent::Failed,
                    false => TurnEvent::Ended,
                });
            }
            Progress::Taken { batch } => self.written = self.written.filter(|&it| Some(it) != batch),
            Progress::Entered { batch } => {
                self.queued = self.queued.filter(|&it| Some(it) != batch);
                return batch.map(|batch| TurnEvent::Observed(vec![batch]));
            }
            Progress::Refused => self.refused = true,
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BATCH: Option<BatchId> = Some(BatchId(1));

    #[test]
    fn a_prompt_has_the_right_of_way_until_its_turn_begins() {
        let start = Instant::now();
        let mut turns = Turns::new(false, start);
        assert_eq!(turns.open_from(start), Some(start + RIGHT_OF_WAY));

        let later = start + RIGHT_OF_WAY * 5;
        assert_eq!(turns.open_from(later), Some(later));
        turns.advance(Progress::Input { typed: true }, later);
        assert_eq!(turns.open_from(later), Some(later + RIGHT_OF_WAY));
        let began = turns.advance(Progress::Began, later);
        assert!(matches!(began, Some(TurnEvent::Began { typed: true, .. })));
        assert_eq!(turns.open_from(later), Some(later));
    }

    #[test]
    fn mail_collects_until_the_batch_before_it_has_entered() {
        let now = Instant::now();
        let mut turns = Turns::new(false, now);
        turns.advance(Progress::Began, now);
        turns.write(BatchId(1), true);
        turns.advance(Progress::Taken { batch: BATCH }, now);
        assert_eq!(turns.open_from(now), None);
        turns.advance(Progress::Entered { batch: BATCH }, now);
        assert_eq!(turns.open_from(now), Some(now));
    }

    #[test]
    fn a_one_shot_run_takes_mail_only_during_its_turn() {
        let now = Instant::now();
        let mut turns = Turns::new(true, now);
        assert_eq!(turns.open_from(now), None);
        turns.advance(Progress::Began, now);
        assert_eq!(turns.open_from(now), Some(now));
        turns.advance(Progress::Settled { aborted: false }, now);
        assert_eq!(turns.open_from(now), None);
    }
}
