//! Which agent a session gets, and how an agent passes from one session to another.

use super::{
    Access, Context, Operation,
    actor::{Place, owned_elsewhere},
    seat::SeatSpec,
};
use crate::{
    Error, Result,
    model::{Activity, Agent, AgentId, AgentKind, Batch, Handle, Host, Receipt, Seat, SessionKey, Workspace},
    os::bell::Topic,
};

/// How a conversation came to be in its seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    /// Started or resumed. It has its own agent.
    Own,
    /// Follows the seat's last conversation, as after a clear or a branch, and keeps its agent.
    Successor,
    /// The same conversation, compacted, perhaps in the middle of a turn.
    Compacted,
}

/// Puts a session in a seat and gives it an agent. Safe to repeat.
#[derive(Clone, Debug)]
pub struct StartSession {
    pub seat: SeatSpec,
    pub session: SessionKey,
    pub opening: Opening,
    pub workspace: Option<Workspace>,
    /// The name that the user asked for. It is made if nobody has it.
    pub name: Option<String>,
    /// The host prints one answer and exits. Mail would change that, so none is pushed unless this is a worker.
    pub one_shot: bool,
}

/// The session in its seat.
#[derive(Debug)]
pub struct Started {
    pub seat: Seat,
    /// Why it did not get the agent that it would have expected.
    pub refusal: Option<Error>,
}

impl Operation for StartSession {
    type Output = Started;
    const ACCESS: Access = Access::Bookkeep;

    fn run(self, cx: &Context<'_>) -> Result<Started> {
        let mut seat = self.seat.open(cx)?;
        let mut refusal = None;
        if seat.session.as_ref() != Some(&self.session) {
            let agent = match seat.agent {
                _ if seat.session.is_none() || self.opening == Opening::Own => {
                    let agent = self.choose(&seat, &mut refusal, cx)?;
                    seat.state.unattended = self.one_shot && !self.is_worker(&agent, cx)?;
                    Some(agent)
                }
                kept => kept.map(|agent| cx.tx.agent(agent)).transpose()?,
            };
            let mut place = Place { session: self.session.clone(), seat: Some(seat.clone()) };
            cx.assign(&mut place, agent, self.workspace)?;
            seat = place.seat.unwrap_or(seat);
            cx.replay(&seat, |_| true)?;
        }
        if self.opening != Opening::Compacted {
            seat.state.activity = Activity::Idle;
        }
        (seat.state.interrupted, seat.state.empty_watches) = (false, 0);
        cx.tx.save_seat_state(&seat)?;
        cx.ring(&seat);
        Ok(Started { seat, refusal })
    }
}

impl StartSession {
    fn choose(&self, seat: &Seat, refusal: &mut Option<Error>, cx: &Context<'_>) -> Result<Agent> {
        let named = || self.name.as_deref().map(|name| self.named(name, cx)).transpose();
        let remembered = || cx.tx.agent_of_session(&self.session);
        // The name was given at launch, so it yields to a conversation that is resumed later.
        let wishes: [&dyn Fn() -> Result<Option<Agent>>; 2] =
            if seat.session.is_none() { [&named, &remembered] } else { [&remembered, &named] };
        for wish in wishes {
            match wish().and_then(|agent| agent.map(|agent| cx.if_free(agent, Some(seat))).transpose()) {
                Ok(Some(agent)) => return Ok(agent),
                Ok(None) => {}
                Err(error @ (Error::OwnedElsewhere { .. } | Error::InvalidHandle { .. })) => {
                    _ = refusal.get_or_insert(error)
                }
                Err(error) => return Err(error),
            }
        }
        cx.temporary_agent(self.workspace.as_ref().map_or("", Workspace::folder))
    }

    /// Having asked for a name is not enough: a run that another session starts inherits that one's.
    fn is_worker(&self, agent: &Agent, cx: &Context<'_>) -> Result<bool> {
        let Some(name) = self.name.as_deref().filter(|_| self.seat.host.has_workers()) else {
            return Ok(false);
        };
        Ok(cx.tx.agent_named(Handle::bare(name))?.is_some_and(|named| named.id == agent.id))
    }

    fn named(&self, name: &str, cx: &Context<'_>) -> Result<Agent> {
        match cx.tx.agent_named(Handle::bare(name))? {
            Some(agent) if agent.is_assignable() || self.seat.host == Host::Watch => Ok(agent),
            _ => cx.tx.create_agent(&Handle::parse(name)?, AgentKind::Persistent),
        }
    }
}

impl Context<'_> {
    /// A new agent with a unique handle made from `label`.
    pub fn temporary_agent(&self, label: &str) -> Result<Agent> {
        self.tx.create_agent(&self.unused_handle(label)?, AgentKind::Temporary)
    }

    /// A temporary handle that no agent has had.
    pub fn unused_handle(&self, label: &str) -> Result<Handle> {
        let mut collisions = 0;
        loop {
            let handle = Handle::temporary(label, 2 + collisions / 4);
            if self.tx.agent_named(&handle.0)?.is_none() {
                return Ok(handle);
            }
            collisions += 1;
        }
    }

    /// Gives the agent back unless a live seat other than `own` holds it.
    pub(super) fn if_free(&self, agent: Agent, own: Option<&Seat>) -> Result<Agent> {
        let mailbox = self.mailbox_of(agent)?;
        match mailbox.main_seat().filter(|seat| own.is_none_or(|own| own.id != seat.id)) {
            Some(holder) => Err(owned_elsewhere(&mailbox.agent.handle, holder.session.as_ref())),
            None => Ok(mailbox.agent),
        }
    }

    /// Makes a free `agent` the session's, or leaves the session with none.
    pub(super) fn assign(
        &self,
        place: &mut Place,
        agent: Option<Agent>,
        workspace: Option<Workspace>,
    ) -> Result<()> {
        let Place { session, seat } = place;
        let (old, new) = (seat.as_ref().and_then(|seat| seat.agent), agent.as_ref().map(|agent| agent.id));
        match new {
            _ if self.is_second(session, seat.as_ref())? => {}
            Some(agent) => self.tx.remember_session(session, agent)?,
            None => self.tx.forget_session(session)?,
        }
        if let Some(mut agent) = agent {
            if old != new {
                self.evict_past_owners(&agent, session)?;
            }
            if agent.owner.replace(session.clone()).is_some_and(|last| last != *session) {
                // What entered the last conversation is not in this one.
                self.amend_batches(agent.id, |batch| Batch { observed: false, ..batch })?;
            }
            agent.host = seat.as_ref().map(|seat| seat.host).or(agent.host);
            // The person is wherever their next command runs.
            agent.workspace = workspace.or(agent.workspace).filter(|_| agent.kind != AgentKind::Builtin);
            self.tx.save_agent(&agent)?;
        }
        if let Some(seat) = seat {
            (seat.session, seat.agent) = (Some(session.clone()), new);
            self.tx.save_occupant(seat)?;
            if old != new {
                self.tx.revoke_tickets(seat.id)?;
                self.replay(seat, |_| true)?;
                self.ring(seat);
            }
        }
        self.announce(Topic::Seats);
        Ok(())
    }

    /// Whether another live seat of the session holds the agent that the session remembers. A second process
    /// in one session must not change what the first gets when it is resumed.
    fn is_second(&self, session: &SessionKey, own: Option<&Seat>) -> Result<bool> {
        let mut twins = self.tx.seats_of_session(session)?;
        twins.retain(|twin| own.is_none_or(|own| own.id != twin.id) && self.is_live(twin));
        Ok(!twins.is_empty()
            && self
                .tx
                .agent_of_session(session)?
                .is_some_and(|it| twins.iter().any(|twin| twin.agent == Some(it.id))))
    }

    fn evict_past_owners(&self, agent: &Agent, heir: &SessionKey) -> Result<()> {
        for seat in self.tx.seats_of_agent(agent.id)? {
            if seat.host == Host::Shell || !self.is_live(&seat) {
                self.tx.remove_seat(seat.id)?;
            }
        }
        if agent.owner.as_ref().is_some_and(|owner| owner != heir) {
            self.amend_batches(agent.id, |batch| Batch { receipt: Receipt::random(), ..batch })?;
        }
        Ok(())
    }

    /// Changes the agent's unacknowledged batches, except in chats that a live coordinator has taken for itself.
    fn amend_batches(&self, agent: AgentId, amend: impl Fn(Batch) -> Batch) -> Result<()> {
        let mailbox = self.mailbox(agent)?;
        let unclaimed =
            self.pending(agent)?.into_iter().filter(|it| mailbox.claim_on(it.lane.chat).is_none());
        unclaimed.flat_map(|it| it.batches).try_for_each(|batch| self.tx.save_batch(&amend(batch)))
    }
}
