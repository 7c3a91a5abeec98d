//! Delegation: conversations of other hosts, the tasks that go to them, and what comes back.

mod question;
mod transcript;

pub use question::{Answer, Approval, Prompt, Question, Questionnaire};
pub use transcript::{Conversation, NativeStatus, Role, Transcript, Utterance};

use super::{Agent, AgentId, Host, Listening, Message, MessageId, SessionKey, Timestamp, words};

/// A conversation that has an alias, which is its agent's handle.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub agent: AgentId,
    pub host: Host,
    pub conversation: SessionKey,
    pub route: Option<ReturnRoute>,
    /// The last turn whose end has been dealt with. Catching up starts after it.
    pub last_turn: u32,
    /// The one task that has left the store and whose turn has not ended.
    pub task: Option<MessageId>,
    /// A pause has yet to end the running turn. An abort meanwhile is ours, not the user's.
    pub stopping: bool,
    /// What last went wrong with a task or a return.
    pub error: Option<String>,
    /// When it was last made active. An earlier Stop does not pause it, however late that is heard of.
    pub active_since: Timestamp,
}

/// Where a delegate's results and questions go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReturnRoute {
    pub to: AgentId,
    /// What happened earlier does not take it, however late that is heard of.
    pub since: Timestamp,
}

words! {
    /// A host whose conversations can be bound.
    pub enum TalkHost { Dsh, Codex, Claude }
}

impl TalkHost {
    /// Each of them.
    pub const ALL: [Self; 3] = [Self::Dsh, Self::Codex, Self::Claude];
}

impl From<TalkHost> for Host {
    fn from(host: TalkHost) -> Self {
        match host {
            TalkHost::Dsh => Self::Dsh,
            TalkHost::Codex => Self::Codex,
            TalkHost::Claude => Self::Claude,
        }
    }
}

words! {
    /// Whether a bound conversation is given its mail.
    pub enum TalkState { Active, Paused, Completed }
}

impl TalkState {
    /// The state that the agent is in.
    pub fn of(agent: &Agent) -> Self {
        match agent {
            Agent { listening: Listening::Completed, .. } => Self::Completed,
            Agent { paused: true, .. } => Self::Paused,
            _ => Self::Active,
        }
    }
}

/// Marks a prompt in a host's log as one of our tasks. The time tells it from another store's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TaskTag {
    pub message: MessageId,
    sent_at: Timestamp,
}

impl TaskTag {
    /// The same on every attempt, so that the host too can drop a repeat.
    pub fn of(task: &Message) -> Self {
        Self { message: task.id, sent_at: task.sent_at }
    }

    /// None for anyone else's request id.
    pub fn parse(request_id: &str) -> Option<Self> {
        let (message, sent_at) = request_id.strip_prefix("yello-")?.split_once('-')?;
        Some(Self { message: message.parse().ok()?, sent_at: Timestamp(sent_at.parse().ok()?) })
    }

    /// As the host is given it.
    pub fn request_id(self) -> String {
        format!("yello-{}-{}", self.message, self.sent_at.0)
    }
}

/// Something in a delegate's log that matters to whoever gave it work.
#[derive(Clone, Debug, PartialEq)]
pub enum News {
    /// One of our tasks entered the conversation.
    Task(TaskTag),
    /// The user wrote to the delegate themselves.
    Intervention { id: String, text: String },
    /// `began` tells apart two turns that a crash gave one number.
    Ended { turn: u32, began: Timestamp, ending: Ending },
}

/// How a turn ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With this final reply.
    Completed(String),
    /// By the user's Stop or by our pause, which look the same.
    Stopped,
    /// In any other way, as described.
    Failed(String),
}
