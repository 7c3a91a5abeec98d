//! Making, naming, choosing and listing agents.

use std::path::Path;

use serde::Serialize;

use super::{
    Access, Actor, Context, Operation,
    actor::{Place, pinned},
    mailbox::Poller,
};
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

    fn one(&self, agent: Agent) -> Result<OneAgent> {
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

    fn session(&self) -> Result<Place> {
        self.place()?.ok_or(Error::SessionRequired)
    }
}

/// Why `handle`, which reaches `holder`, is not to be had.
fn taken(handle: Handle, holder: Agent) -> Error {
    match is_former(&handle, &holder) {
        true => Error::FormerHandle { former: handle, present: holder.handle },
        false => Error::AgentExists(holder.handle),
    }
}

fn is_former(handle: &Handle, holder: &Agent) -> bool {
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

/// Makes an existing agent, which no live session holds, that of the caller's session.
#[derive(Debug)]
pub struct UseAgent(pub String);

impl Operation for UseAgent {
    type Output = OneAgent;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<OneAgent> {
        let mut place = cx.session()?;
        let agent = cx.if_free(cx.find_agent(&self.0)?, place.seat.as_ref())?;
        if !agent.is_assignable() {
            return Err(Error::InvalidHandle {
                handle: self.0,
                why: "no session can take it; choose another",
            });
        }
        let last =
            place.seat.as_ref().and_then(|seat| seat.agent).map(|last| cx.tx.agent(last)).transpose()?;
        let (id, here) = (agent.id, last.and_then(|last| last.workspace).or_else(workspace::current));
        cx.act_as(&agent.handle);
        cx.assign(&mut place, Some(agent), here)?;
        cx.one(cx.tx.agent(id)?)
    }
}

/// Leaves the caller's session with no agent, and returns the one that it had.
#[derive(Debug)]
pub struct UnuseAgent;

impl Operation for UnuseAgent {
    type Output = OneAgent;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<OneAgent> {
        let agent = cx.actor()?.mailbox.agent;
        cx.assign(&mut cx.session()?, None, None)?;
        cx.one(agent)
    }
}

/// Names the session's agent and makes it persistent, or takes up the offline agent of that name.
#[derive(Debug)]
pub struct Register {
    pub name: String,
    pub profile: Profile,
}

impl Operation for Register {
    type Output = OneAgent;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<OneAgent> {
        if let Some(chat) = cx.place()?.and_then(|place| place.seat?.chat) {
            return Err(pinned(chat));
        }
        let handle = Handle::parse(&self.name)?;
        let existing = cx.tx.agent_named(&handle.0)?;
        let own = cx.actor().ok();
        if let Some(other) = existing.clone().filter(|it| own.as_ref().is_none_or(|own| own.id() != it.id)) {
            if is_former(&handle, &other) {
                return Err(taken(handle, other));
            }
            if let Some(own) = own {
                cx.if_free(other, own.seat.as_ref())?;
                own.check_leaves_no_mail(cx)?;
            }
        }
        let mut exists = existing.is_some();
        if !exists && matches!(cx.actor(), Err(Error::SessionUnassigned(_))) {
            cx.tx.create_agent(&handle, AgentKind::Persistent)?;
            exists = true;
        }
        if exists {
            UseAgent(handle.0).run(cx)?;
        }
        UpdateAgent(Profile { name: Some(self.name), ..self.profile }).run(cx)
    }
}

impl Actor {
    /// Nobody could acknowledge that mail afterwards, and the order to register is often in it.
    fn check_leaves_no_mail(&self, cx: &Context<'_>) -> Result<()> {
        let mut pending = cx.with_backlogs(self.id(), cx.tx.open_batches(self.id())?)?.into_iter();
        match pending.any(|it| self.serves(it.lane.chat) && it.fetchable(&self.mailbox, Poller::Model) > 0) {
            true => Err(Error::MailWaiting),
            false => Ok(()),
        }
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
        for agent in cx.tx.agents()? {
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
