//! `yello hooks codex-tools`: Codex's MCP server. It learns its thread only from each call.

use rmcp::model::{CallToolRequestParams, JsonObject};

use super::{Server, Toolbox};
use crate::{
    Error, Result,
    delivery::Desk,
    hosts::{
        codex, dsh,
        guard::{NOT_FOR_SUBAGENTS, PARENT_TOOLS, refuse_other_workspace},
    },
    model::SessionKey,
    ops::{Caller, Engine},
    os::{Home, process},
};

/// Runs until the host ends, closes stdin, or asks this process to stop.
pub async fn run(engine: Engine) -> Result<()> {
    let (host, stop, home) = (process::parent()?, process::stop_requested()?, engine.home().clone());
    let desk = Desk::new(engine);
    let server = Server {
        toolbox: Toolbox { desk: desk.clone(), layout: codex::LAYOUT, has_stream: false },
        identify: Box::new(move |meta, call| identify(&home, meta, call)),
        instructions: codex::INSTRUCTIONS,
        extension: None,
    };
    tokio::select! {
        () = server.run() => {}
        never = dsh::stand_by(desk) => match never {},
        () = process::ended(host) => {}
        () = stop => {}
    }
    Ok(())
}

/// Codex opens no dialog for these tools, so what is the user's to approve is refused here.
fn identify(home: &Home, meta: &JsonObject, call: &CallToolRequestParams) -> Result<Caller> {
    let thread = meta.get("threadId").and_then(|id| id.as_str()).ok_or(Error::SessionRequired)?;
    let root = meta.get("sessionId").and_then(|id| id.as_str()).unwrap_or(thread);
    if thread != root && PARENT_TOOLS.contains(&&*call.name) {
        return Err(Error::other("subagent", NOT_FOR_SUBAGENTS));
    }
    let caller = Caller::session(SessionKey(root.to_owned()));
    refuse_other_workspace(&call.name, call.arguments.as_ref(), &caller, home)?;
    Ok(caller)
}
