//! Every failure that a caller can meet. Each has a stable code, and says its cause and its fix.

use std::{io, path::PathBuf};

use crate::model::{BatchId, Body, ChatId, Handle, MessageId, SessionKey, relay::Dismissal};

/// A result with Yello's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. Its variant's name, in snake case, is the code that programs match.
///
/// No message holds a ticket, a receipt or a message's text, so all may be logged.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Error {
    #[error("no agent is called {handle}; {}", match .nearest {
        Some(nearest) => format!("did you mean {nearest}?"),
        None => "`yello agent list --all` (list_agents) shows who there is".into(),
    })]
    UnknownAgent { handle: String, nearest: Option<Handle> },
    #[error("you have no chat {0}; `yello chats list` shows yours")]
    UnknownChat(String),
    #[error("you have no batch {0}; poll shows those that wait")]
    UnknownBatch(String),
    #[error("there is no message {0}, or it was pruned; ids look like m41")]
    UnknownMessage(String),
    #[error("{handle:?} cannot be a handle: {why}")]
    InvalidHandle { handle: String, why: &'static str },
    #[error("an agent is called {0} already; choose another name, or take it up with `yello agent use {0}`")]
    AgentExists(Handle),
    #[error("{former} is a former handle of {present}, and still reaches it; choose another name")]
    FormerHandle { former: Handle, present: Handle },
    #[error("{0} reaches nobody; `yello agent list` (list_agents) shows who there is")]
    NoRecipients(String),
    #[error("{0} is completed and takes no more messages; start another conversation")]
    ConversationCompleted(Handle),

    #[error("{0} has no agent; call register_agent, or run `yello agent use NAME` in it")]
    SessionUnassigned(String),
    #[error("the environment names two live sessions, {0} and {1}; choose one with --session")]
    SessionAmbiguous(SessionKey, SessionKey),
    #[error("this needs a session; run it inside one, or name one with --session")]
    SessionRequired,
    #[error("{what} belongs to another session ({owner}); use another agent, or act from that session")]
    OwnedElsewhere { what: String, owner: String },
    #[error(
        "{0} has an owner or a history; look at `yello delivery inspect --chat {0}`, \
         then pass what it shows now as --review-owner and --review-tail"
    )]
    ReviewRequired(ChatId),
    #[error(
        "taking up another agent would leave mail behind; acknowledge it first (poll shows it), then repeat this"
    )]
    MailWaiting,
    #[error("another coordinator has taken over; this one has stopped")]
    Superseded,
    /// The conversation that a coordinator serves can take no mail, now or later.
    #[error("{0}")]
    Undeliverable(String),
    #[error("only the user may do this, from a shell outside any agent's session")]
    UserOnly,

    #[error(
        "that is not the receipt of {0}; copy it from the batch's first line, or poll for the present one"
    )]
    InvalidReceipt(BatchId),
    #[error(
        "{batch} was shortened; first call read_batch (`yello delivery read`), from page {page} to the last"
    )]
    BatchNotRead { batch: BatchId, page: u32 },
    #[error("the message is empty; give it some text")]
    EmptyMessage,
    #[error("a message is at most {} bytes; put the text in a file and send its path", Body::MAX_BYTES)]
    MessageTooLarge,
    #[error("the text is not valid UTF-8 ({0}); convert it, or send its file's path")]
    InvalidText(String),
    #[error("cannot attach: {0}")]
    InvalidAttachment(String),
    #[error("that request id already stored {0}, with other content; use a new id for a new message")]
    RequestConflict(MessageId),
    #[error("{message} cannot be cancelled: {why}")]
    NotCancellable { message: MessageId, why: &'static str },
    #[error("{0}")]
    InvalidArgument(String),
    #[error("{}: {why}", .path.display())]
    InvalidConfig { path: PathBuf, why: String },
    #[error(
        "no channel process runs for this session; in Claude Code reconnect yello in /mcp \
         (`yello setup claude` installs it), and use poll meanwhile"
    )]
    ChannelNotRunning,
    #[error("{0}")]
    Timeout(String),

    #[error("another process has kept the store locked too long; nothing changed, so try again")]
    StoreBusy,
    #[error("the disk that holds the store is full; nothing changed, so free some space and try again")]
    DiskFull,
    #[error(
        "cannot write Yello's state ({0}); in a sandbox use the MCP tools (send_message, acknowledge_batch, \
         read_batch, poll, stream_ticket), else check the permissions of YELLO_HOME"
    )]
    StoreUnwritable(String),
    #[error("cannot read the store ({0}); `yello doctor` shows where it is")]
    StoreUnreadable(String),
    #[error(
        "the store has format {found} and this yello knows up to {known}; \
         upgrade yello, then restart this session"
    )]
    StoreTooNew { found: u32, known: u32 },
    #[error("this was written but the disk did not confirm it ({0}); repeat it, with the same request id")]
    SyncFailed(#[source] io::Error),

    #[error("this machine is in no relay; run `yello relay init` or `yello relay join`")]
    RelayNotJoined,
    /// Its code is the reason's.
    #[error("{}", .0.explain())]
    RelayDismissed(Dismissal),

    /// The host has no such conversation.
    #[error("{0}")]
    UnknownConversation(String),
    /// DSH certainly did not act on the call.
    #[error("{0}")]
    DshRefused(String),
    #[error("DSH has not loaded Yello's extension; run `yello setup dsh`")]
    DshExtensionMissing,
    /// Nothing is known of whether DSH acted on what it was sent.
    #[error("cannot reach DSH ({0}); is `dsh web` running?")]
    DshUnreachable(String),
    #[error("DSH gave an unexpected answer ({0}); Yello knows DSH 0.2.1")]
    DshProtocol(String),

    #[error("{0}")]
    SetupFailed(String),
    #[error("cannot {action}: {source}")]
    Io { action: String, source: io::Error },
    /// A failure that belongs to one host or add-on, which names the code. No code branches on it.
    #[error("{message}")]
    Other { code: String, message: String },
}

impl Error {
    /// The stable name of this kind of failure.
    pub fn code(&self) -> &str {
        match self {
            Self::Other { code, .. } => code,
            Self::RelayDismissed(why) => why.into(),
            _ => self.into(),
        }
    }

    /// Whether the store itself failed, as against refusing a request.
    pub fn is_from_the_store(&self) -> bool {
        use Error::*;
        matches!(self, StoreBusy | DiskFull | StoreUnwritable(_) | StoreUnreadable(_) | SyncFailed(_))
    }

    /// The code and message, as the CLI and the MCP tools both report them.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({ "code": self.code(), "message": self.to_string() })
    }

    /// A failure that belongs to one host or add-on.
    pub fn other(code: &str, message: impl Into<String>) -> Self {
        Self::Other { code: code.to_owned(), message: message.into() }
    }

    /// For `map_err`: says what was being done when I/O failed.
    pub fn io<E: Into<io::Error>>(action: impl Into<String>) -> impl FnOnce(E) -> Self {
        move |source| Self::Io { action: action.into(), source: source.into() }
    }

    /// A failure to write under Yello's home.
    pub fn unwritable(error: impl Into<io::Error>) -> Self {
        match error.into() {
            error if matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => {
                Self::DiskFull
            }
            error => Self::StoreUnwritable(error.to_string()),
        }
    }
}
