//! `yello hooks codex-tools`: Codex's MCP server. It learns its thread only from each call.

use rmcp::model::{CallToolRequestParams, JsonObject};

use super::{Server, Toolbox};
use crate::{
    Error, Result,
    delivery::Desk,
    hosts::{
        codex,
        guard::{NOT_FOR_SUBAGENTS, PARENT_TOOLS, stays_in_workspace},
    },
    model::SessionKey,
    ops::{Caller, Engine},
    os::{Home, process, workspace},
};

/// Runs until the host ends, closes stdin, or asks this process to stop.
pub async fn run(engine: Engine) -> Result<()> {
    let (host, stop, home) = (process::parent()?, process::stop_requested()?, engine.home().clone());
    let server = Server {
        toolbox: Toolbox { desk: Desk::new(engine), layout: codex::LAYOUT },
        identify: Box::new(move |meta, call| identify(&home, meta, call)),
        instructions: codex::INSTRUCTIONS,
        channel: None,
    };
    tokio::select! {
        () = server.run() => {}
        () = process::ended(host) => {}
        () = stop => {}
    }
    Ok(())
}

/// Codex opens no dialog for these tools, so what is the user's to approve is refused here.
fn identify(home: &Home, meta: &JsonObject, call: &CallToolRequestParams) -> Result<Caller> {
    let refuse = |code: &str, message: &str| Err(Error::Other { code: code.into(), message: message.into() });
    let thread = meta.get("threadId").and_then(|id| id.as_str()).ok_or(Error::SessionRequired)?;
    let root = meta.get("sessionId").and_then(|id| id.as_str()).unwrap_or(thread);
    if thread != root && PARENT_TOOLS.contains(&&*call.name) {
        return refuse("subagent", NOT_FOR_SUBAGENTS);
    }
    if call.name == "register_agent"
        && let Some(name) = call.arguments.as_ref().and_then(|it| it.get("name")?.as_str())
        && !stays_in_workspace(name, workspace::current(), &mut Engine::new(home.clone()))?
    {
        let message = "that agent was last used in another workspace; to take it and its mail, \
                       ask the user to approve `yello agent use NAME` outside the sandbox";
        return refuse("other_workspace", message);
    }
    Ok(Caller::session(SessionKey(root.to_owned())))
}
