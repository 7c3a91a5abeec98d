//! Making, describing and listing agents.

use std::path::Path;

use serde::Serialize;

use super::{Access, Context, Operation, actor::pinned};
use crate::{
    Error, Result,
    model::{Agent, AgentId, AgentKind, Handle, Host, Mailbox, Presence, WorkStatus},
    os::{bell::Topic, workspace},
};

/// An agent as others see it.
#[derive(Clone, Debug, Serialize)]
pub struct AgentView {
    pub handle: Handle,
    pub kind: AgentKind,
    pub host: Option<Host>,
    pub workspace: Option<String>,
    pub presence: Presence,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<WorkStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    /// Messages that it has not acknowledged.
    pub unread: u32,
}

/// One agent.
#[derive(Debug, Serialize)]
pub struct OneAgent {
    pub agent: AgentView,
}

impl Context<'_> {
    fn view(&self, mailbox: Mailbox, unread: u32) -> AgentView {
        let presence = mailbox.presence(self.now);
        let Agent { handle, kind, host, workspace, role, status, summary, paused, .. } = mailbox.agent;
        let workspace = workspace.map(|at| at.directory);
        AgentView { handle, kind, host, workspace, presence, role, status, summary, paused, unread }
    }

    pub(super) fn one(&self, agent: Agent) -> Result<OneAgent> {
        let unread = self.pending(agent.id)?.iter().map(|it| it.waiting_messages()).sum();
        Ok(OneAgent { agent: self.view(self.mailbox_of(agent)?, unread) })
    }

    /// Gives the agent a new handle. The old one still reaches it.
    pub fn rename(&self, agent: &mut Agent, handle: Handle) -> Result<()> {
        if let Some(other) = self.tx.agent_named(&handle.0)?.filter(|other| other.id != agent.id) {
            return Err(taken(handle, other));
        }
        self.tx.add_name(&handle, agent.id)?;
        agent.handle = handle;
        Ok(())
    }
}

/// Why `handle`, which reaches `holder`, is not to be had.
pub(super) fn taken(handle: Handle, holder: Agent) -> Error {
    match is_former(&handle, &holder) {
        true => Error::FormerHandle { former: handle, present: holder.handle },
        false => Error::AgentExists(holder.handle),
    }
}

pub(super) fn is_former(handle: &Handle, holder: &Agent) -> bool {
    !handle.0.eq_ignore_ascii_case(&holder.handle.0)
}

/// What can be said about an agent. What is none stays as it is, but a new status ends the old summary.
#[derive(Debug, Default)]
pub struct Profile {
    /// Also makes the agent persistent.
    pub name: Option<String>,
    /// An empty one removes it, as for the summary.
    pub role: Option<String>,
    pub workspace: Option<String>,
    pub status: Option<WorkStatus>,
    pub summary: Option<String>,
}

impl Profile {
    fn apply(self, mut agent: Agent, cx: &Context<'_>) -> Result<OneAgent> {
        let invalid = |why: &str| Err(Error::InvalidArgument(why.into()));
        if !agent.is_assignable() {
            return invalid(&format!("{} cannot be changed; name an agent with --as", agent.handle));
        }
        if let Some(name) = &self.name {
            cx.rename(&mut agent, Handle::parse(name)?)?;
            agent.kind = AgentKind::Persistent;
        }
        if let Some(role) = self.role {
            if !role.is_empty() && !Handle::is_word(&role) {
                return invalid(
                    "a role is one word of up to 64 ASCII letters, digits, `_` or `-`, such as code-reviewer",
                );
            }
            agent.role = Some(role).filter(|role| !role.is_empty());
        }
        if let Some(directory) = self.workspace.as_deref().map(Path::new) {
            if !directory.is_absolute() || !directory.is_dir() {
                return invalid("a workspace is the absolute path of an existing directory");
            }
            agent.workspace = Some(workspace::at(directory));
        }
        if self.status.is_some_and(|status| Some(status) != agent.status) {
            (agent.status, agent.summary) = (self.status, None);
        }
        if let Some(summary) = self.summary {
            if summary.chars().count() > Agent::MAX_SUMMARY {
                return invalid(&format!("a summary is at most {} characters", Agent::MAX_SUMMARY));
            }
            agent.summary = Some(summary).filter(|summary| !summary.is_empty());
        }
        cx.tx.save_agent(&agent)?;
        cx.announce(Topic::Everything);
        cx.one(agent)
    }
}

/// Makes a persistent agent that no session has yet.
#[derive(Debug)]
pub struct CreateAgent {
    pub name: String,
    pub profile: Profile,
}

impl Operation for CreateAgent {
    type Output = OneAgent;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<OneAgent> {
        let handle = Handle::parse(&self.name)?;
        if let Some(existing) = cx.tx.agent_named(&handle.0)? {
            return Err(taken(handle, existing));
        }
        self.profile.apply(cx.tx.create_agent(&handle, AgentKind::Persistent)?, cx)
    }
}

/// Changes the caller's agent.
#[derive(Debug)]
pub struct UpdateAgent(pub Profile);

impl Operation for UpdateAgent {
    type Output = OneAgent;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<OneAgent> {
        let actor = cx.actor()?;
        actor.check_owns()?;
        self.0.apply(actor.mailbox.agent, cx)
    }
}

/// Shows the caller's agent.
#[derive(Debug)]
pub struct WhoAmI;

impl Operation for WhoAmI {
    type Output = OneAgent;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<OneAgent> {
        cx.one(cx.actor()?.mailbox.agent)
    }
}

/// Lists agents by handle.
#[derive(Debug)]
pub struct ListAgents {
    /// Also the temporary ones that are offline and have no mail.
    pub all: bool,
}

/// Some agents.
#[derive(Debug, Serialize)]
pub struct AgentList {
    pub agents: Vec<AgentView>,
}

impl Operation for ListAgents {
    type Output = AgentList;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<AgentList> {
        let unread = cx.tx.unread_counts()?;
        let seated: Vec<_> = cx.tx.seats()?.into_iter().filter_map(|seat| seat.agent).collect();
        let mut agents = Vec::new();
        for agent in if self.all { cx.tx.agents() } else { cx.tx.current_agents() }? {
            if cx.has_gone(&agent)? {
                continue;
            }
            let unread = unread.get(&agent.id).copied().unwrap_or_default();
            let matters = self.all || unread > 0 || agent.is_registered();
            let mailbox = if seated.contains(&agent.id) {
                cx.mailbox_of(agent)?
            } else {
                Mailbox { agent, seats: vec![] }
            };
            if matters || !mailbox.seats.is_empty() || mailbox.presence(cx.now) != Presence::Offline {
                agents.push(cx.view(mailbox, unread));
            }
        }
        Ok(AgentList { agents })
    }
}

/// The id of the caller's agent.
#[derive(Debug)]
pub struct OwnId;

impl Operation for OwnId {
    type Output = AgentId;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<AgentId> {
        Ok(cx.actor()?.id())
    }
}

/// Fails if the caller is a manual coordinator for an agent other than this one.
#[derive(Debug)]
pub struct MustBe(pub String);

impl Operation for MustBe {
    type Output = ();
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        let actor = cx.actor()?;
        match actor.seat.as_ref().and_then(|seat| seat.chat) {
            Some(chat) if cx.find_agent(&self.0)?.id != actor.id() => Err(pinned(chat)),
            _ => Ok(()),
        }
    }
}

/// The caller's agent, unless a coordinator serves it already.
#[derive(Debug)]
pub struct FreeAgent;

impl Operation for FreeAgent {
    type Output = Agent;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<Agent> {
        cx.if_free(cx.actor()?.mailbox.agent, None)
    }
}
