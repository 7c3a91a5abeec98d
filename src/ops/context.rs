//! What an operation has at hand, and whom it must wake afterwards.

use std::cell::{OnceCell, RefCell};

use super::{Access, Caller, mirror::Copies};
use crate::{
    Result,
    config::Config,
    model::{AgentId, BellId, Handle, MessageId, Seat, Timestamp},
    os::{
        Home,
        bell::{self, Topic},
    },
    store::Tx,
};

/// One transaction, with the time, the settings and the caller.
pub struct Context<'a> {
    pub tx: Tx<'a>,
    pub now: Timestamp,
    pub config: &'a Config,
    pub home: &'a Home,
    pub caller: &'a Caller,
    pub(super) access: Access,
    /// See [`Self::enclosing_seats`].
    pub(super) enclosing: OnceCell<Vec<Seat>>,
    after: RefCell<After>,
}

/// What happens only if the transaction commits.
#[derive(Default)]
struct After {
    bells: Vec<BellId>,
    topics: Vec<Topic>,
    mirrored: Vec<MessageId>,
    acted_as: Option<Handle>,
}

impl<'a> Context<'a> {
    pub(super) fn new(
        tx: Tx<'a>,
        now: Timestamp,
        config: &'a Config,
        home: &'a Home,
        caller: &'a Caller,
        access: Access,
    ) -> Self {
        Self { tx, now, config, home, caller, access, enclosing: OnceCell::new(), after: RefCell::default() }
    }

    /// Wakes whoever waits on `topic`, once this has committed.
    pub fn announce(&self, topic: Topic) {
        push_new(&mut self.after.borrow_mut().topics, &topic);
    }

    /// Wakes the seat's coordinator, once this has committed.
    pub fn ring(&self, seat: &Seat) {
        if let Some(bell) = &seat.state.bell {
            push_new(&mut self.after.borrow_mut().bells, bell);
        }
        self.announce(Topic::Everything);
    }

    /// Wakes everyone who serves or waits for the agent's mail, once this has committed.
    pub fn ring_agent(&self, agent: AgentId) -> Result<()> {
        self.tx.seats_of_agent(agent)?.iter().for_each(|seat| self.ring(seat));
        self.announce(Topic::Agent(agent));
        Ok(())
    }

    /// Copies a new message to its agents' workspaces once this has committed, if the user chose that.
    pub(super) fn mirror(&self, message: MessageId) {
        if self.config.mirror {
            self.after.borrow_mut().mirrored.push(message);
        }
    }

    pub(super) fn act_as(&self, handle: &Handle) {
        self.after.borrow_mut().acted_as = Some(handle.clone());
    }

    /// Commits and rings. Returns the agent that acted.
    pub(super) fn finish(self) -> Result<Option<Handle>> {
        let After { bells, topics, mirrored, acted_as } = self.after.take();
        let copies = Copies::of(&mirrored, &self)?;
        self.tx.commit()?;
        bells.iter().for_each(|id| bell::ring(self.home, id));
        if !topics.is_empty() {
            bell::ring_watchers(self.home, &topics);
        }
        copies.write();
        Ok(acted_as)
    }
}

fn push_new<T: Clone + PartialEq>(items: &mut Vec<T>, item: &T) {
    if !items.contains(item) {
        items.push(item.clone());
    }
}
