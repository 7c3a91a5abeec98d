//! What a host reports about its session's turns.

use super::{Access, Context, Operation};
use crate::{
    Result,
    model::{Activity, Batch, BatchId, Chain, Seat, SeatKey},
};

/// Something that happened in a session.
#[derive(Clone, Debug)]
pub enum TurnEvent {
    /// Input started or joined a turn.
    Began {
        /// The user typed it.
        typed: bool,
        /// The host will report the turn's end, however it ends.
        end_is_reported: bool,
    },
    /// The host showed that these batches entered the conversation.
    Observed(Vec<BatchId>),
    /// The turn ended.
    Ended,
    /// The turn ended because its model request failed.
    Failed,
    /// The user stopped the turn.
    Interrupted {
        /// The host drops what was waiting to join the turn, so that is presented again later.
        discards: bool,
    },
    /// Whether the session now acts without asking its user.
    Bypasses(bool),
}

/// Records events in a seat, and returns the seat unless there is none.
#[derive(Debug)]
pub struct Record {
    pub seat: SeatKey,
    pub events: Vec<TurnEvent>,
}

impl Operation for Record {
    type Output = Option<Seat>;
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<Option<Seat>> {
        let Some(mut seat) = cx.tx.seat(&self.seat)? else { return Ok(None) };
        cx.record(&mut seat, self.events)?;
        Ok(Some(seat))
    }
}

impl Context<'_> {
    /// As [`Record`], for a seat that is at hand. Saves the seat's whole state.
    pub fn record(&self, seat: &mut Seat, events: impl IntoIterator<Item = TurnEvent>) -> Result<()> {
        events.into_iter().try_for_each(|event| self.apply(seat, event))?;
        self.tx.save_seat_state(seat)?;
        self.ring(seat);
        Ok(())
    }

    fn apply(&self, seat: &mut Seat, event: TurnEvent) -> Result<()> {
        let state = &mut seat.state;
        match event {
            TurnEvent::Began { typed, end_is_reported } => {
                (state.activity, state.unsure_since) =
                    (Activity::Busy, (!end_is_reported).then_some(self.now));
                if typed {
                    (state.interrupted, state.rides, state.empty_watches) = (false, true, 0);
                    self.end_chains(seat)?;
                }
            }
            TurnEvent::Observed(batches) => {
                for id in batches {
                    // Anyone can type a batch's id, so it counts only for one presented to this agent.
                    let ours = |batch: &Batch| Some(batch.recipient) == seat.agent && batch.attempts > 0;
                    if let Some(batch) = self.tx.batch(id)?.filter(ours) {
                        self.tx.save_batch(&Batch { observed: true, ..batch })?;
                    }
                }
            }
            TurnEvent::Ended if state.activity == Activity::Failing => {}
            TurnEvent::Ended => state.activity = Activity::Idle,
            TurnEvent::Failed => (state.activity, state.unsure_since) = (Activity::Failing, Some(self.now)),
            TurnEvent::Interrupted { discards } => {
                (state.activity, state.interrupted) = (Activity::Idle, true);
                self.replay(seat, |batch| discards && !batch.observed)?;
            }
            TurnEvent::Bypasses(bypasses) => state.bypasses_permissions = bypasses,
        }
        Ok(())
    }

    /// With the person at the keyboard, what the agent sends next is no reflex.
    fn end_chains(&self, seat: &Seat) -> Result<()> {
        let Some(id) = seat.agent else { return Ok(()) };
        let mut agent = self.tx.agent(id)?;
        if std::mem::take(&mut agent.chain) != Chain::default() {
            self.tx.save_agent(&agent)?;
        }
        self.release_loops(id)
    }
}
