//! PreToolUse: lets Yello's own messaging through with no dialog, and keeps subagents from their
//! parent's mail. About anything else it says nothing, which leaves the host's rules to decide.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::hooks::own_seat;
use crate::{
    Result,
    hosts::{
        guard::{NOT_FOR_SUBAGENTS, PARENT_TOOLS, stays_in_workspace},
        hook::{self, Answer},
    },
    ops::{Access, Caller, Engine},
    os::workspace,
};

const TOOL_PREFIX: &str = "mcp__plugin_yello_yello__";
const TICKET_COMMAND: &str = "yello delivery ticket --no-pretty";

/// Tools that anyone in the session may call unasked.
const OPEN_TOOLS: &[&str] = &[
    "send_message",
    "list_agents",
    "read_batch",
    "read_messages",
    "get_thread",
    "get_board",
    "talk_list",
    "talk_workspaces",
    "talk_read",
    "talk_questions",
    "talk_outbox",
];
/// [`PARENT_TOOLS`] on the command line.
const PARENT_COMMANDS: &[[&str; 2]] = &[
    ["delivery", "ack"],
    ["delivery", "poll"],
    ["delivery", "ticket"],
    ["delivery", "recover"],
    ["agent", "use"],
    ["agent", "unuse"],
    ["agent", "update"],
];

#[derive(Deserialize)]
struct Input {
    tool_name: String,
    #[serde(default)]
    tool_input: Value,
    cwd: Option<PathBuf>,
    /// Set in a subagent.
    agent_id: Option<String>,
}

/// Decides on one tool call.
pub fn run(engine: &mut Engine) -> Result<Answer> {
    let input = hook::input::<Input>()?;
    let (is_subagent, arguments) = (input.agent_id.is_some(), &input.tool_input);
    let command = arguments["command"].as_str();
    let allowed = match (input.tool_name.strip_prefix(TOOL_PREFIX), input.tool_name.as_str()) {
        (Some(tool), _) if is_subagent && PARENT_TOOLS.contains(&tool) => {
            return Ok(Answer::deny(NOT_FOR_SUBAGENTS));
        }
        (_, "Bash") if is_subagent && command.is_some_and(acts_for_parent) => {
            return Ok(Answer::deny(NOT_FOR_SUBAGENTS));
        }
        (Some("register_agent"), _) => {
            let name = arguments["name"].as_str().unwrap_or_default();
            let (here, caller) = (input.cwd.as_deref().map(workspace::at), Caller::Seat(own_seat()?.key));
            stays_in_workspace(name, here, &caller, engine)?
        }
        (Some(tool), _) => OPEN_TOOLS.contains(&tool) || PARENT_TOOLS.contains(&tool),
        (_, "Bash") => command == Some(TICKET_COMMAND) && arguments["dangerouslyDisableSandbox"] != true,
        (_, "Monitor") => {
            !is_subagent && arguments["command"].is_null() && is_own_url(&arguments["ws"]["url"], engine)?
        }
        _ => false,
    };
    Ok(if allowed { Answer::allow() } else { Answer::default() })
}

/// This catches an honest mistake. A subagent has its parent's rights, so it is no boundary.
fn acts_for_parent(command: &str) -> bool {
    let words = command.split(|c: char| c.is_whitespace() || ";&|()`/".contains(c));
    let mut is_value = false;
    let is_positional = |word: &&str| {
        !std::mem::replace(&mut is_value, matches!(*word, "--as" | "--session")) && !word.starts_with('-')
    };
    let words: Vec<_> = words.filter(|word| !word.is_empty()).filter(is_positional).collect();
    words
        .array_windows()
        .any(|&[program, group, verb]| program == "yello" && PARENT_COMMANDS.contains(&[group, verb]))
}

fn is_own_url(url: &Value, engine: &mut Engine) -> Result<bool> {
    let (Some(url), key) = (url.as_str(), own_seat()?.key) else { return Ok(false) };
    engine.transact(&Caller::TERMINAL, Access::Read, |cx| {
        Ok(cx.tx.seat(&key)?.is_some_and(|seat| seat.state.url.as_deref() == Some(url) && cx.is_live(&seat)))
    })
}
