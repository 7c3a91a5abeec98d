//! Bound conversations: giving one an alias, routing what it returns, pausing and completing it.

mod prompts;
mod returns;
mod tasks;
mod view;

pub use prompts::Prompts;
pub use returns::Hear;
pub use tasks::{Conclude, Duties, Duty, Fate, ForgoStops, NoteError, TakeTask, Watch};
pub use view::{Bound, GetBound, OpenSessions, Outbox, Passage, Receipts};

use super::{Access, Context, Operation, control::Action};
use crate::{
    Error, Result,
    model::{
        Agent, AgentId, AgentKind, Handle, Host, Lane, Listening, Outcome, SessionKey, Trust, Workspace,
        talk::{Binding, ReturnRoute, TalkState},
    },
    os::bell::Topic,
};

/// Where results are to go.
#[derive(Clone, Debug)]
pub enum Recipient {
    Nobody,
    Caller,
    Named(String),
}

impl Recipient {
    /// From a switch, and a name that makes sense only while that is on.
    pub fn new(enabled: bool, reply_to: Option<String>) -> Result<Self> {
        match (enabled, reply_to) {
            (true, reply_to) => Ok(reply_to.map_or(Self::Caller, Self::Named)),
            (false, None) => Ok(Self::Nobody),
            (false, Some(_)) => Err(Error::InvalidArgument(
                "reply_to needs returns to be on; leave out one of the two".into(),
            )),
        }
    }

    fn find(&self, cx: &Context<'_>) -> Result<Option<Agent>> {
        let agent = match self {
            Self::Nobody => return Ok(None),
            Self::Caller => cx.actor()?.mailbox.agent,
            Self::Named(name) => cx.find_agent(name)?,
        };
        match TalkState::of(&agent) {
            TalkState::Completed => Err(Error::ConversationCompleted(agent.handle)),
            _ if agent.remote.is_some() => {
                Err(Error::InvalidArgument("results return only to an agent on this machine".into()))
            }
            _ => Ok(Some(agent)),
        }
    }
}

/// Fails as a [`Bind`] of a new conversation would, so that none is created in vain.
#[derive(Debug)]
pub struct CheckAlias {
    pub alias: Handle,
    pub returns: Recipient,
}

impl Operation for CheckAlias {
    type Output = ();
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        self.returns.find(cx)?;
        cx.tx.agent_named(&self.alias.0)?.map_or(Ok(()), |other| Err(Error::AgentExists(other.handle)))
    }
}

/// Gives an alias to a conversation that is known to exist. Safe to repeat.
#[derive(Debug)]
pub struct Bind {
    pub alias: Handle,
    pub host: Host,
    pub conversation: SessionKey,
    pub workspace: Workspace,
    /// The turns up to this one are history.
    pub last_turn: u32,
    pub returns: Recipient,
}

impl Operation for Bind {
    type Output = Bound;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<Bound> {
        let Self { alias, host, conversation, workspace, last_turn, returns } = self;
        let (own, named) = (cx.tx.agent_of_session(&conversation)?, cx.tx.agent_named(&alias.0)?);
        let refuse = |message| Err(Error::other("already_bound", message));
        let kind = if host == Host::Dsh { AgentKind::Delegate } else { AgentKind::Persistent };
        let mut agent = match (own, named) {
            (own, Some(other)) if own.as_ref().is_none_or(|own| own.id != other.id) => {
                return Err(Error::AgentExists(other.handle));
            }
            (Some(own), named) => match cx.tx.binding(own.id)? {
                Some(binding) if named.is_some() => return cx.bound(&binding),
                Some(_) => return refuse(format!("that conversation is bound as {0}; use {0}", own.handle)),
                None if own.owner.as_ref() != Some(&conversation) => {
                    return refuse(format!(
                        "its agent {} has moved on; bind the conversation that has it",
                        own.handle
                    ));
                }
                None => own,
            },
            (None, _) => cx.tx.create_agent(&alias, kind)?,
        };
        cx.rename(&mut agent, alias)?;
        (agent.kind, agent.host, agent.workspace) = (kind, Some(host), Some(workspace));
        agent.owner = Some(conversation.clone());
        cx.tx.save_agent(&agent)?;
        cx.tx.remember_session(&conversation, agent.id)?;

        let (route, task, stopping, error) = Default::default();
        let mut binding = Binding {
            agent: agent.id,
            host,
            conversation,
            route,
            last_turn,
            task,
            stopping,
            error,
            active_since: cx.now,
        };
        cx.reroute(&mut binding, &returns)?;
        cx.changed(&binding)
    }
}

/// Turns a delegate's return route on or off, or points it elsewhere.
#[derive(Debug)]
pub struct Follow {
    pub alias: String,
    pub returns: Recipient,
}

impl Operation for Follow {
    type Output = Bound;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<Bound> {
        let (agent, mut binding) = cx.find_binding(&self.alias)?;
        if agent.kind != AgentKind::Delegate {
            let message = format!("only DSH has return routes; {} answers with send_message", agent.handle);
            return Err(Error::other("unsupported_host", message));
        }
        cx.reroute(&mut binding, &self.returns)?;
        cx.changed(&binding)
    }
}

/// Pauses, resumes or completes a bound conversation.
#[derive(Debug)]
pub struct Control {
    pub alias: String,
    pub state: TalkState,
}

impl Operation for Control {
    type Output = Bound;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<Bound> {
        let (mut agent, mut binding) = cx.find_binding(&self.alias)?;
        let is_delegate = agent.kind == AgentKind::Delegate;
        match (TalkState::of(&agent), self.state) {
            (TalkState::Completed, TalkState::Paused) => {
                return Err(Error::ConversationCompleted(agent.handle));
            }
            (TalkState::Completed, TalkState::Active) => {
                agent.listening = Listening::All;
                binding.route = binding.route.map(|route| ReturnRoute { since: cx.now, ..route });
            }
            (_, TalkState::Completed) => agent.listening = Listening::Completed,
            (_, TalkState::Paused) => binding.stopping = is_delegate,
            (_, TalkState::Active) => {}
        }
        if self.state == TalkState::Active {
            binding.active_since = cx.now;
        }
        if self.state == TalkState::Completed || (self.state == TalkState::Paused && is_delegate) {
            cx.tx.waiting_lanes(agent.id)?.iter().try_for_each(|lane| cx.cancel_unsent(lane))?;
        }
        cx.steer(agent, if self.state == TalkState::Paused { Action::Pause } else { Action::Resume })?;
        cx.changed(&binding)
    }
}

impl Context<'_> {
    fn find_binding(&self, alias: &str) -> Result<(Agent, Binding)> {
        let agent = self.find_agent(alias)?;
        let binding = self.binding_of(agent.id)?;
        Ok((agent, binding))
    }

    fn binding_of(&self, agent: AgentId) -> Result<Binding> {
        let Some(binding) = self.tx.binding(agent)? else {
            let handle = self.tx.agent(agent)?.handle;
            let message = format!("{handle} is not a bound conversation; see talk_list, then talk_bind");
            return Err(Error::other("not_bound", message));
        };
        Ok(binding)
    }

    /// Saves the binding and wakes the forwarder.
    fn changed(&self, binding: &Binding) -> Result<Bound> {
        self.tx.save_binding(binding)?;
        self.announce(Topic::Seats);
        self.bound(binding)
    }

    fn reroute(&self, binding: &mut Binding, returns: &Recipient) -> Result<()> {
        let to = returns.find(self)?.map(|agent| agent.id);
        if to == Some(binding.agent) {
            return Err(Error::InvalidArgument("results cannot return to their own conversation".into()));
        }
        if to == binding.route.map(|route| route.to) {
            return Ok(());
        }
        if let Some(old) = binding.route {
            self.cancel_unsent(&self.tx.lane_or_new(binding.agent, old.to)?)?;
        }
        // Asking for results oneself is as good as writing first. Naming another is not.
        if let Some(to) = to.filter(|&to| self.actor().is_ok_and(|caller| caller.id() == to)) {
            self.tx.save_lane(&Lane { trust: Trust::Trusted, ..self.tx.lane_or_new(binding.agent, to)? })?;
        }
        (binding.route, binding.error) = (to.map(|to| ReturnRoute { to, since: self.now }), None);
        Ok(())
    }

    fn cancel_unsent(&self, lane: &Lane) -> Result<()> {
        let cancel = |id| {
            self.conclude(&self.find_message(id)?, Some(Outcome::Cancelled))?;
            self.refuse_abroad(id, lane)
        };
        self.tx.unsent_messages(lane)?.into_iter().try_for_each(cancel)
    }
}
