//! Which tool calls no host may let through unasked.

use serde_json::{Map, Value};

use crate::{
    Error, Result,
    model::{Handle, Workspace},
    ops::{Access, Caller, Engine},
    os::{Home, workspace},
};

/// Tools that act for the session's agent, which a subagent is not.
pub const PARENT_TOOLS: &[&str] =
    &["acknowledge_batch", "poll", "stream_ticket", "register_agent", "update_status"];

/// What a subagent is told when it tries one of them.
pub const NOT_FOR_SUBAGENTS: &str = "Yello mail belongs to the parent session. A subagent may only send.";

/// Taking up an agent from another workspace takes its mail too, so that is the user's to approve.
pub fn stays_in_workspace(
    name: &str,
    here: Option<Workspace>,
    caller: &Caller,
    engine: &mut Engine,
) -> Result<bool> {
    engine.transact(caller, Access::Read, |cx| {
        let named = cx.tx.agent_named(Handle::bare(name))?;
        let other = named.filter(|agent| !cx.actor().is_ok_and(|own| own.id() == agent.id));
        Ok(other
            .and_then(|agent| agent.workspace)
            .is_none_or(|last| here.is_some_and(|here| here.repository == last.repository)))
    })
}

/// For a host that opens no dialog for our tools: refuses the call that would need one.
pub fn refuse_other_workspace(
    tool: &str,
    arguments: Option<&Map<String, Value>>,
    caller: &Caller,
    home: &Home,
) -> Result<()> {
    if tool == "register_agent"
        && let Some(name) = arguments.and_then(|arguments| arguments.get("name")?.as_str())
        && !stays_in_workspace(name, workspace::current(), caller, &mut Engine::new(home.clone()))?
    {
        let message = "that agent was last used in another workspace; to take it and its mail, \
                       ask the user to approve `yello agent use NAME`, outside any sandbox";
        return Err(Error::other("other_workspace", message));
    }
    Ok(())
}
