//! Which tool calls no host may let through unasked.

use crate::{
    Result,
    model::{Handle, Workspace},
    ops::{Access, Caller, Engine},
};

/// Tools that act for the session's agent, which a subagent is not.
pub const PARENT_TOOLS: &[&str] =
    &["acknowledge_batch", "poll", "stream_ticket", "register_agent", "update_status"];

/// What a subagent is told when it tries one of them.
pub const NOT_FOR_SUBAGENTS: &str = "Yello mail belongs to the parent session. A subagent may only send.";

/// Taking up an agent from another workspace takes its mail too, so that is the user's to approve.
pub fn stays_in_workspace(name: &str, here: Option<Workspace>, engine: &mut Engine) -> Result<bool> {
    let name = Handle::bare(name);
    let agent = engine.transact(&Caller::TERMINAL, Access::Read, |cx| cx.tx.agent_named(name))?;
    Ok(agent
        .and_then(|agent| agent.workspace)
        .is_none_or(|last| here.is_some_and(|here| here.repository == last.repository)))
}
