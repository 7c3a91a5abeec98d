//! A seat is the running place, such as one terminal, where a session now is.
//!
//! Sessions come and go in a seat (`/clear`, `/resume`) while its coordinator stays.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{AgentId, BellId, ChatId, Presence, SeatId, SeatKey, SessionKey, Timestamp, words};

/// Where a host's hooks and its coordinator meet.
#[derive(Clone, Debug, PartialEq)]
pub struct Seat {
    pub id: SeatId,
    pub key: SeatKey,
    pub host: Host,
    pub process: Option<ProcessId>,
    pub session: Option<SessionKey>,
    pub agent: Option<AgentId>,
    /// Set if the seat has taken this one chat from the agent's session, and serves no other.
    pub chat: Option<ChatId>,
    pub state: SeatState,
}

/// What changes as a session runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SeatState {
    /// The doorbell of the coordinator that attached last. It may have died since.
    pub bell: Option<BellId>,
    /// Where that coordinator serves the stream.
    pub url: Option<String>,
    /// How it would present a batch; none until the host has finished its handshake.
    pub path: Option<Path>,
    /// A socket or an acknowledgment has shown that mail gets through.
    pub verified: bool,
    /// A one-shot run, whose printed answer a new turn would change.
    pub unattended: bool,
    pub bypasses_permissions: bool,
    pub activity: Activity,
    /// When the activity began, if its end may never be reported.
    pub unsure_since: Option<Timestamp>,
    pub interrupted: bool,
    /// The model is awake anyway, so mail that wakes nobody may go.
    pub rides: bool,
    /// Since when the plugin's mod has been about to attach.
    pub mod_expected_since: Option<Timestamp>,
    /// Monitor watches in a row that have carried nothing.
    pub empty_watches: u32,
}

impl SeatState {
    const UNREPORTED_TURN: Duration = Duration::from_secs(10 * 60);
    const MOD_GRACE: Duration = Duration::from_secs(3);

    /// The earliest time for a retry, or none while a turn runs whose end will be reported.
    pub fn free_at(&self, now: Timestamp) -> Option<Timestamp> {
        match self.activity {
            Activity::Idle => Some(now),
            Activity::Busy | Activity::Failing => {
                self.unsure_since.map(|since| since.lasting(Self::UNREPORTED_TURN, now).unwrap_or(now))
            }
        }
    }

    /// Until when the mod is worth waiting for.
    pub fn awaits_mod(&self, now: Timestamp) -> Option<Timestamp> {
        self.mod_expected_since?.lasting(Self::MOD_GRACE, now)
    }

    /// Notes how a batch would now be presented.
    pub fn set_path(&mut self, path: Option<Path>, now: Timestamp) {
        if self.path == Some(Path::Mod) && path != self.path {
            self.mod_expected_since = Some(now);
        }
        self.path = path;
        self.verified |= path.is_some_and(|path| path != Path::Channel);
    }

    /// The kind of socket that holds the stream.
    pub fn subscriber(&self) -> Option<Path> {
        self.path.filter(|path| matches!(path, Path::Mod | Path::Monitor))
    }

    /// The presence of a session whose coordinator is alive.
    pub fn presence(&self, now: Timestamp) -> Presence {
        let in_a_turn = self.activity == Activity::Busy && self.free_at(now) != Some(now);
        if in_a_turn { Presence::Busy } else { Presence::Idle }
    }
}

words! {
    /// What a session is doing.
    #[derive(Default)]
    pub enum Activity {
        #[default]
        Idle,
        /// In a turn, which includes waiting at a dialog.
        Busy,
        /// Its last model request failed.
        Failing,
    }
}

words! {
    /// What kind of program a session runs in.
    pub enum Host {
        Claude,
        Codex,
        Pi,
        Dsh,
        /// Any MCP client, through `yello mcp`.
        Mcp,
        /// `yello delivery watch`.
        Watch,
        /// A script, which has no coordinator.
        Shell,
    }
}

impl Host {
    /// Whether, after the user stops a turn, the host refuses to start another until they type.
    pub fn blocks_after_interrupt(self) -> bool {
        self == Self::Claude
    }

    /// Whether mail can be pushed into a one-shot run, which a name then makes a worker.
    pub fn has_workers(self) -> bool {
        matches!(self, Self::Claude | Self::Pi)
    }
}

words! {
    /// A way to put a batch before a model.
    pub enum Path {
        /// Claude Code's channel notification.
        Channel,
        /// The stream, held by Claude Code's Monitor tool.
        Monitor,
        /// The stream, held by the plugin's mod.
        Mod,
        /// Codex's App Server.
        #[serde(rename = "codex-app-server")]
        #[strum(serialize = "codex-app-server")]
        CodexAppServer,
        /// The router of Codex's desktop app and VS Code extension.
        #[serde(rename = "codex-desktop")]
        #[strum(serialize = "codex-desktop")]
        CodexDesktop,
        /// A hidden custom message, through pi's extension.
        #[serde(rename = "pi-extension")]
        #[strum(serialize = "pi-extension")]
        PiExtension,
        /// The output of `yello delivery watch`.
        Watch,
        /// None at all: the client fetches its mail.
        Poll,
    }
}

impl Path {
    /// Whether whatever goes this way costs a turn of its own, so that mail which wakes nobody cannot.
    pub fn always_starts_a_turn(self) -> bool {
        matches!(self, Self::CodexDesktop | Self::Poll)
    }
}

/// A process. The start time tells it from a later one that has the same pid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: i32,
    pub started: i64,
}
