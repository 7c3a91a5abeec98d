//! `yello hooks`: what hosts run.

use clap::{Args, Subcommand, ValueEnum, builder::NonEmptyStringValueParser};

use super::{Shell, output};
use crate::{
    Result,
    hosts::{
        claude::{self, hooks::ModEvent},
        codex,
        hook::{self, Answer},
        pi,
    },
    mcp,
    model::{SessionKey, text},
    ops::Engine,
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Claude Code's MCP server, with the coordinator and the stream
    Channel,
    /// The coordinator of one Codex thread, which its hooks start
    Codex {
        /// The thread's id
        #[arg(long, value_name = "ID")]
        context: String,
        /// The Codex process that has the thread
        #[arg(long, value_name = "PID")]
        host: i32,
    },
    /// Codex's MCP server
    CodexTools,
    /// The SessionStart hook
    SessionStart(Via),
    /// The UserPromptSubmit hook
    PromptCheck(Via),
    /// The hooks for the end of a turn or a session
    Stop(Via),
    /// Claude Code's PreToolUse hook
    Approve,
    /// The child with which Claude Code's mod holds the stream
    Stream,
    /// Run by the mod when the user stops a turn
    Interrupt,
    /// Run by the mod when a turn starts that no hook announced
    TurnStart,
    /// Run by the mod when a turn ends
    TurnEnd,
    /// Run by the mod with the session's permission mode
    Mode {
        /// As the host names it
        mode: String,
    },
    /// The connector that pi's extension runs for each session
    Pi {
        /// The session's id
        #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
        context: String,
        /// pi will answer its prompts and exit
        #[arg(long)]
        one_shot: bool,
        /// Only the extension was reloaded
        #[arg(long)]
        reload: bool,
    },
}

#[derive(Debug, Default, Args)]
pub(super) struct Via {
    /// The host that runs the hook
    #[arg(long, value_name = "HOST", default_value = "claude")]
    via: HookHost,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum HookHost {
    #[default]
    Claude,
    Codex,
}

impl Command {
    pub(super) fn run(self, shell: Shell) -> Result<()> {
        use HookHost::*;
        match self {
            Self::Channel => shell.serve(|engine, _| mcp::channel::run(engine)),
            Self::Stream => shell.serve(|engine, _| claude::child::run(engine)),
            Self::SessionStart(Via { via: Claude }) => answer(shell, claude::hooks::session_start),
            Self::PromptCheck(Via { via: Claude }) => answer(shell, claude::hooks::prompt_check),
            Self::Stop(Via { via: Claude }) => answer(shell, claude::hooks::stop),
            Self::Codex { context, host } => {
                shell.serve(|engine, _| codex::coordinator::run(engine, SessionKey(context), host))
            }
            Self::CodexTools => shell.serve(|engine, _| mcp::codex::run(engine)),
            Self::SessionStart(Via { via: Codex }) => answer(shell, codex::hooks::session_start),
            Self::PromptCheck(Via { via: Codex }) => answer(shell, codex::hooks::prompt_check),
            Self::Stop(Via { via: Codex }) => answer(shell, codex::hooks::stop),
            Self::Pi { context, one_shot, reload } => {
                let session = pi::Session { key: SessionKey(context), one_shot, reloaded: reload };
                shell.serve(|engine, _| pi::connector::run::<mcp::Toolbox>(engine, session))
            }
            Self::Approve => answer(shell, claude::approve::run),
            Self::Interrupt => answer(shell, |engine| claude::hooks::mod_event(engine, ModEvent::Interrupt)),
            Self::TurnStart => answer(shell, |engine| claude::hooks::mod_event(engine, ModEvent::TurnStart)),
            Self::TurnEnd => answer(shell, |engine| claude::hooks::mod_event(engine, ModEvent::TurnEnd)),
            Self::Mode { mode } => {
                answer(shell, |engine| claude::hooks::mod_event(engine, ModEvent::Mode(mode)))
            }
        }
    }
}

/// A hook never fails or holds up the user's prompt: what is wrong becomes a line for the user.
fn answer(shell: Shell, hook: impl FnOnce(&mut Engine) -> Result<Answer>) -> Result<()> {
    let mut engine = shell.engine.with_patience(hook::PATIENCE);
    // A turn whose end went unrecorded would keep every retry waiting.
    let bad_config = engine.forgo_bad_config();
    let (answer, trouble) = match hook(&mut engine) {
        Ok(answer) => (answer, bad_config),
        Err(error) => (Answer::default(), Some(error)),
    };
    let answer = answer.and_tell_user(trouble.map(|error| format!("{error} [{}]", error.code())));
    // Closing the store is only for its last user to do, and a hook runs beside its session's coordinator.
    std::mem::forget(engine);
    if answer == Answer::default() { Ok(()) } else { output::print(&text::json(&answer)) }
}
