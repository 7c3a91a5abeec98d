//! All that knows a host's formats. Each host is one folder.

pub mod claude;
pub mod codex;
pub mod dsh;
pub mod guard;
pub mod hook;
mod json;
pub mod pi;
pub mod setup;
pub mod talk;
pub mod tools;
pub mod watch;

use setup::Integration;

/// The hosts that `yello setup` and `yello doctor` know.
pub const INTEGRATIONS: &[Integration] =
    &[claude::INTEGRATION, codex::INTEGRATION, pi::INTEGRATION, dsh::INTEGRATION];

/// The variable in which a user or a script names a session.
pub const CHOSEN_SESSION: &str = "YELLO_AGENT_SESSION";

/// The variables in which hosts tell a shell its session, in order of precedence.
pub const SESSION_VARIABLES: &[&str] =
    &[CHOSEN_SESSION, "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "PI_SESSION_ID", "DSH_SESSION_ID"];
