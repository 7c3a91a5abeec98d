//! The user's say over delivery: pausing, retrying, choosing peers and allowing senders.

use super::{Access, Context, Operation, status::Status};
use crate::{
    Result,
    model::{Agent, AgentId, AgentKind, Handle, Lane, Listening, Trust},
};

/// Pauses, resumes or retries delivery.
#[derive(Debug)]
pub struct Steer {
    pub action: Action,
    /// For every agent, and not only the caller's.
    pub all: bool,
}

/// What [`Steer`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Holds mail. The choice of peers and the socket are kept.
    Pause,
    /// Ends a pause, the hold after an interrupt, and the loop guard's hold.
    Resume,
    /// Gives batches in review three new attempts.
    Retry,
}

impl Operation for Steer {
    type Output = Status;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<Status> {
        let own = cx.actor()?.mailbox.agent;
        let mut agents = if self.all { cx.tx.agents()? } else { Vec::new() };
        agents.retain(|agent| agent.id != own.id && agent.remote.is_none());
        let is_the_person = own.id == AgentId::TERMINAL;
        if self.action == Action::Resume && !is_the_person {
            // Its pause may be the user's Stop, which no agent lifts in passing.
            agents.retain(|agent| agent.kind != AgentKind::Delegate);
        }
        if !is_the_person || !self.all || self.action != Action::Pause {
            agents.push(own);
        }
        agents.into_iter().try_for_each(|agent| cx.steer(agent, self.action))?;
        let mut status = cx.status(&cx.actor()?, None)?;
        if is_the_person && !self.all {
            let advice =
                "add --all for every agent, or --session KEY (--as HANDLE while it is offline) for one";
            status.warn(
                "only_terminal",
                format!("pausing and retrying concerned terminal's own mail; {advice}"),
            );
        }
        Ok(status)
    }
}

impl Context<'_> {
    /// As [`Steer`], for any one agent.
    pub fn steer(&self, agent: Agent, action: Action) -> Result<()> {
        agent.check_is_local()?;
        let id = agent.id;
        match action {
            Action::Pause => self.tx.save_agent(&Agent { paused: true, ..agent })?,
            Action::Resume => {
                self.tx.save_agent(&Agent { paused: false, ..agent })?;
                self.release_loops(id)?;
                for mut seat in self.tx.seats_of_agent(id)? {
                    // Where the host itself drops our wake-ups until a prompt, attempts would be wasted.
                    seat.state.interrupted &= seat.host.blocks_after_interrupt();
                    self.tx.save_seat_state(&seat)?;
                }
            }
            Action::Retry => {
                for mut batch in self.tx.unacknowledged_batches(id)? {
                    if batch.needs_review(&self.config.retry, self.now) {
                        batch.renew();
                        self.tx.save_batch(&batch)?;
                    }
                }
            }
        }
        self.ring_agent(id)
    }
}

/// Chooses whose mail is presented. The rest is held.
#[derive(Debug)]
pub struct Listen {
    pub listening: Listening,
    pub peers: Vec<String>,
}

impl Operation for Listen {
    type Output = Status;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<Status> {
        let agent = cx.actor()?.mailbox.agent;
        for lane in cx.tx.lanes_to(agent.id)?.into_iter().filter(|lane| lane.listened) {
            cx.tx.save_lane(&Lane { listened: false, ..lane })?;
        }
        for peer in &self.peers {
            let lane = cx.tx.lane_or_new(cx.find_agent(peer)?.id, agent.id)?;
            cx.tx.save_lane(&Lane { listened: true, ..lane })?;
        }
        cx.ring_agent(agent.id)?;
        cx.tx.save_agent(&Agent { listening: self.listening, ..agent })?;
        cx.status(&cx.actor()?, None)
    }
}

/// Lets a sender, or `all`, reach a recipient whose session bypasses permissions.
///
/// The surface that offers this must make sure that the person is asking, and not a model.
#[derive(Debug)]
pub struct Allow {
    pub sender: String,
    pub recipient: String,
}

impl Operation for Allow {
    type Output = Status;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<Status> {
        let recipient = cx.find_agent(&self.recipient)?;
        recipient.check_is_local()?;
        let id = recipient.id;
        if Handle::bare(&self.sender).eq_ignore_ascii_case("all") {
            cx.tx.save_agent(&Agent { trusts_all: true, ..recipient })?;
        } else {
            let lane = cx.tx.lane_or_new(cx.find_agent(&self.sender)?.id, id)?;
            cx.tx.save_lane(&Lane { trust: Trust::Trusted, ..lane })?;
        }
        cx.ring_agent(id)?;
        cx.status(&super::Actor { mailbox: cx.mailbox(id)?, seat: None }, None)
    }
}
