//! A seat's life: it is named, gets a coordinator, is vacated, and is swept away.

use std::time::Duration;

use super::{Access, Context, Operation, pass::PATIENCE};
use crate::{
    Result,
    model::{BellId, Host, ProcessId, Seat, SeatKey, SessionKey},
    os::{
        bell::{self, Topic},
        process,
    },
};

/// Names a seat, with what is needed to make it.
#[derive(Clone, Debug)]
pub struct SeatSpec {
    pub key: SeatKey,
    pub host: Host,
    pub process: Option<ProcessId>,
}

impl SeatSpec {
    /// The seat of a host that runs one conversation at a time in each process.
    pub fn of_process(host: Host, process: ProcessId) -> Self {
        Self { key: SeatKey::of_process(process), host, process: Some(process) }
    }

    /// The seat of one conversation in a process that may run several. Another process may have the same one.
    pub fn of_conversation(host: Host, process: ProcessId, session: &SessionKey) -> Self {
        let key = SeatKey(format!("{}:{session}", SeatKey::of_process(process)));
        Self { key, host, process: Some(process) }
    }

    pub(super) fn open(&self, cx: &Context<'_>) -> Result<Seat> {
        cx.tx.seat_or_new(&self.key, self.host, self.process)
    }
}

/// Makes a coordinator the one that serves a seat. An earlier one stops at its next pass.
#[derive(Clone, Debug)]
pub struct Attach {
    pub seat: SeatSpec,
    pub bell: BellId,
    /// Where it serves the stream.
    pub url: Option<String>,
}

impl Operation for Attach {
    type Output = ();
    const ACCESS: Access = Access::Bookkeep;
    const PATIENCE: Duration = PATIENCE;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        let mut seat = self.seat.open(cx)?;
        cx.ring(&seat);
        cx.tx.revoke_tickets(seat.id)?;
        seat.state.set_path(None, cx.now);
        (seat.state.bell, seat.state.url, seat.state.verified) = (Some(self.bell), self.url, false);
        cx.tx.save_seat_state(&seat)?;
        cx.replay(&seat, |_| true)?;
        cx.announce(Topic::Seats);
        Ok(())
    }
}

/// Ends a seat's session though its host runs on. The agent is offline at once, and the coordinator stops.
#[derive(Debug)]
pub struct Vacate(pub SeatKey);

impl Operation for Vacate {
    type Output = ();
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        let Some(mut seat) = cx.tx.seat(&self.0)? else { return Ok(()) };
        cx.ring(&seat);
        cx.announce(Topic::Seats);
        (seat.session, seat.agent, seat.state) = Default::default();
        cx.tx.revoke_tickets(seat.id)?;
        cx.tx.save_occupant(&seat)?;
        cx.tx.save_seat_state(&seat)
    }
}

/// Clears away what dead coordinators have left. Only tidiness depends on it: readers check for life.
#[derive(Debug)]
pub struct Sweep;

impl Operation for Sweep {
    type Output = ();
    const ACCESS: Access = Access::Bookkeep;
    const PATIENCE: Duration = PATIENCE;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        // A seat whose host still runs is kept, since the host may start another coordinator.
        for other in cx.tx.seats()? {
            if !cx.is_live(&other) && !other.process.is_some_and(process::is_running) {
                cx.tx.remove_seat(other.id)?;
            }
        }
        bell::sweep(cx.home);
        Ok(())
    }
}
