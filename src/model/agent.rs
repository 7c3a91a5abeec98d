//! Agents: the durable addresses.

use std::time::Duration;

use super::{AgentId, Handle, Host, SessionKey, Timestamp, relay::Remote, words};
use crate::{Error, Result};

/// A durable address, and the choices that stay with it from session to session.
#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub id: AgentId,
    pub handle: Handle,
    pub kind: AgentKind,
    /// The session that took it last. Receipts given to an earlier one no longer work.
    pub owner: Option<SessionKey>,
    pub host: Option<Host>,
    pub workspace: Option<Workspace>,
    pub role: Option<String>,
    pub status: Option<WorkStatus>,
    pub summary: Option<String>,
    pub paused: bool,
    pub listening: Listening,
    /// The person lets any sender reach it, even while its session bypasses permissions.
    pub trusts_all: bool,
    pub chain: Chain,
    pub last_acknowledged_at: Option<Timestamp>,
    /// Set if it lives on another machine.
    pub remote: Option<Remote>,
}

impl Agent {
    /// The most characters in a summary.
    pub const MAX_SUMMARY: usize = 1_000;

    /// Whether someone has named it, here or on its own machine.
    pub fn is_registered(&self) -> bool {
        self.kind == AgentKind::Persistent || self.remote.is_some_and(|remote| remote.registered)
    }

    /// Fails if it lives elsewhere: nobody here speaks for such an agent or steers its mail.
    pub fn check_is_local(&self) -> Result<()> {
        let elsewhere = || format!("{} is on another machine; do this there", self.handle);
        self.remote.map_or(Ok(()), |_| Err(Error::InvalidArgument(elsewhere())))
    }

    /// Whether a session may take it for its own.
    pub fn is_assignable(&self) -> bool {
        matches!(self.kind, AgentKind::Temporary | AgentKind::Persistent)
    }

    /// Whether mail for `all`, for a role or from another machine may reach it.
    pub fn is_open_to_all(&self) -> bool {
        self.kind != AgentKind::Delegate && self.listening != Listening::Completed
    }
}

words! {
    /// Where an agent's name came from.
    pub enum AgentKind {
        /// Made at session start and named after the folder.
        Temporary,
        /// Named by someone.
        Persistent,
        /// Part of Yello.
        Builtin,
        /// Named on another machine.
        Remote,
        /// A conversation in another host that takes tasks, each of which starts a turn.
        Delegate,
    }
}

words! {
    /// Whose mail is presented to an agent.
    pub enum Listening {
        All,
        Peers,
        None,
        /// Nobody's, and new mail is refused.
        Completed,
    }
}

words! {
    /// What is known of an agent's session, as against what the agent says of itself.
    pub enum Presence { Idle, Busy, Offline }
}

words! {
    /// What an agent says of its work.
    pub enum WorkStatus { Idle, Working, Blocked, Completed }
}

/// Where an agent works.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workspace {
    pub directory: String,
    /// The same for all worktrees of one repository; the directory itself outside any.
    pub repository: String,
}

impl Workspace {
    /// The last part of the directory.
    pub fn folder(&self) -> &str {
        self.directory.rsplit('/').find(|part| !part.is_empty()).unwrap_or_default()
    }
}

/// The run of quick answers that led to an agent's last batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Chain {
    pub length: u32,
    pub handed_at: Timestamp,
}

impl Chain {
    /// An answer that takes longer than this came from work, not from a reflex.
    const QUICK: Duration = Duration::from_secs(60);

    /// The place in a chain of a message that the agent sends at `now`.
    pub fn next(self, now: Timestamp) -> u32 {
        self.handed_at.lasting(Self::QUICK, now).map_or(1, |_| self.length.saturating_add(1))
    }
}
