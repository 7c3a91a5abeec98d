//! Mail between machines, as far as the store is concerned. Nothing here touches a key or a socket.
//!
//! An agent elsewhere is a row like any other, so chats, threads and broadcasts need no second form.
//! A message to it is stored as usual and copied to an outbox. Its machine reports each batch that it
//! cuts, and the same batch is cut here, so receipts need no second form either.

mod directory;
mod inbox;
mod letters;
mod machines;
mod membership;
mod outbox;
mod reports;

pub use inbox::{Arrival, Receive};
pub use machines::Revoke;
pub use membership::{
    Enrol, GetMembership, HasJoined, Leave, Left, MachineView, MakeInvite, NewInvite, Overview, Standing,
    Survey,
};
pub use outbox::{Collect, Collected, Connected, Post, Published};

use super::Context;
use crate::{
    Error, Result,
    model::{
        relay::{Item, Machine, Membership, Phase, Seq},
        text,
    },
    os::bell::Topic,
    store::Tray,
};

impl Context<'_> {
    /// The membership, unless there is none or it has been ended.
    fn membership(&self) -> Result<Membership> {
        match self.tx.membership()?.ok_or(Error::RelayNotJoined)? {
            Membership { phase: Phase::Dismissed(why), .. } => Err(Error::RelayDismissed(why)),
            membership => Ok(membership),
        }
    }

    /// Puts an item in the outbox for `machine`, and wakes the relay.
    fn dispatch(&self, machine: &mut Machine, item: &Item) -> Result<Seq> {
        let seq = machine.link.enqueue();
        self.tx.put_parcel(Tray::Outbox, machine.id, seq, text::json(item).as_bytes())?;
        self.tx.save_machine(machine)?;
        self.announce(Topic::Everything);
        Ok(seq)
    }

    fn members(&self) -> Result<Vec<Machine>> {
        Ok(self.tx.machines()?.into_iter().filter(Machine::is_member).collect())
    }
}
