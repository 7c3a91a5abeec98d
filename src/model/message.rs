//! Messages, and what can be said of one.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Body, Handle, LaneId, MessageId, Timestamp, text, words};
use crate::{Error, Result};

/// A stored message.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub id: MessageId,
    pub from: Handle,
    pub to: Handle,
    pub text: String,
    pub sent_at: Timestamp,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub priority: Priority,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<MessageId>,
    #[serde(default, skip_serializing_if = "Attachments::is_empty")]
    pub files: Attachments,
    #[serde(skip)]
    pub lane: LaneId,
    /// The first message of its thread, which may be itself.
    #[serde(skip)]
    pub thread: MessageId,
    /// Its place in a run of quick answers between agents.
    #[serde(skip)]
    pub chain: u32,
    /// Until when its sender blocks for a reply.
    #[serde(skip)]
    pub awaited_until: Option<Timestamp>,
    /// It shares no batch. This holds for an awaited message and its reply, so that each script
    /// that waits gets its own answer and acknowledges no other.
    #[serde(skip)]
    pub alone: bool,
    #[serde(skip)]
    pub outcome: Option<Outcome>,
}

impl Message {
    /// Each line of its text and each of its paths, with the fence that marks it as the peer's.
    pub fn fenced_lines(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let words = text::lines(&self.text).map(|line| ("| ", line));
        words.chain(self.files.0.iter().map(|file| ("@ ", file.as_str())))
    }
}

/// What a sender decides about a message, apart from where it goes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    pub text: Body,
    pub kind: Kind,
    pub priority: Priority,
    pub reply_to: Option<MessageId>,
    pub files: Attachments,
    pub awaited_until: Option<Timestamp>,
}

/// Where a new message stands among the others.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lineage {
    /// None if it starts a thread.
    pub thread: Option<MessageId>,
    /// Someone is blocking for it.
    pub awaited: bool,
}

impl Lineage {
    /// That of an answer to `parent`.
    pub fn after(parent: &Message, now: Timestamp) -> Self {
        Self { thread: Some(parent.thread), awaited: parent.awaited_until.is_some_and(|until| now < until) }
    }
}

impl Draft {
    /// A plain note.
    pub fn new(text: Body) -> Self {
        let (kind, priority, files) = Default::default();
        Self { text, kind, priority, reply_to: None, files, awaited_until: None }
    }

    /// Whether `message` is what this draft would have stored.
    pub fn is_stored_as(&self, message: &Message) -> bool {
        (self.text.as_str(), self.kind, self.priority, &self.files)
            == (message.text.as_str(), message.kind, message.priority, &message.files)
    }
}

words! {
    /// What a message is for.
    #[derive(Default)]
    pub enum Kind { Instruction, Status, Question, Response, Alert, #[default] Note }
}

impl Kind {
    /// Whether the sender is likely to be waiting for something to come of it.
    pub fn expects_an_answer(self) -> bool {
        matches!(self, Self::Instruction | Self::Question)
    }
}

words! {
    /// How soon a message should be read, least urgent first.
    #[derive(Default, PartialOrd, Ord)]
    pub enum Priority {
        /// Wakes nobody: it rides with the next batch or prompt.
        Low,
        #[default]
        Medium,
        High,
        /// Not held by the window of unacknowledged batches.
        Critical,
    }
}

words! {
    /// What became of a message that left its lane in no batch: it was withdrawn or refused, or it went to a
    /// delegate as a task, which nobody acknowledges.
    pub enum Outcome { Cancelled, Unknown, Presented, Observed, Refused }
}

impl From<Outcome> for MessageState {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Cancelled => Self::Cancelled,
            Outcome::Unknown => Self::Unknown,
            Outcome::Presented => Self::Presented,
            Outcome::Observed => Self::Observed,
            Outcome::Refused => Self::Refused,
        }
    }
}

words! {
    /// How far a message has come. Each word claims only what is known.
    pub enum MessageState {
        /// Durable, and not yet put before the model.
        Stored,
        /// Kept back on purpose.
        Held,
        /// Written to the host.
        Presented,
        /// The host showed that it entered the conversation.
        Observed,
        /// The model says that it read it.
        Acknowledged,
        /// Presented three times and not acknowledged.
        NeedsReview,
        /// Withdrawn before its recipient had it.
        Cancelled,
        /// Turned down by whatever was to take it.
        Refused,
        /// A task that may have reached its host. It is not sent again until the host's log says not.
        Unknown,
    }
}

/// Absolute paths that go with a message, by reference.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Attachments(pub Vec<String>);

impl Attachments {
    const MAX: usize = 30;

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Checks the count and each path, asking `exists` about the file system.
    pub fn check(&self, exists: impl Fn(&Path) -> bool) -> Result<()> {
        if self.0.len() > Self::MAX {
            let why = format!("a message takes at most {} paths; attach their directory instead", Self::MAX);
            return Err(Error::InvalidAttachment(why));
        }
        self.0.iter().try_for_each(|file| match Path::new(file) {
            path if !path.is_absolute() => {
                Err(Error::InvalidAttachment(format!("{file} is not an absolute path")))
            }
            path if !exists(path) => Err(Error::InvalidAttachment(format!("{file} does not exist"))),
            _ => Ok(()),
        })
    }
}
