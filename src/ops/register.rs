//! A running session's own choice of agent.

use super::{
    Access, Context, Operation,
    actor::{Place, pinned},
    agents::{OneAgent, Profile, UpdateAgent, is_former, taken},
};
use crate::{
    Error, Result,
    model::{AgentKind, Handle},
    os::workspace,
};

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
                // Nobody could acknowledge it afterwards, and the order to register is often in it.
                if own.has_mail_to_poll(cx)? {
                    return Err(Error::MailWaiting);
                }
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

impl Context<'_> {
    fn session(&self) -> Result<Place> {
        self.place()?.ok_or(Error::SessionRequired)
    }
}
