//! A conversation as its own host tells it.

use serde::Serialize;

use crate::model::{Host, Presence, SessionKey, Timestamp, words};

/// One of a host's conversations.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Conversation {
    pub host: Host,
    pub id: SessionKey,
    pub cwd: String,
    pub title: Option<String>,
    pub status: NativeStatus,
    pub updated_at: Option<Timestamp>,
}

words! {
    /// What a conversation is doing, as against the state of our delivery to it.
    pub enum NativeStatus {
        Idle,
        /// In a turn, which includes waiting for an answer or an approval.
        Running,
        /// Its last turn failed.
        Failed,
        /// Saved, and not open anywhere that Yello can see.
        Offline,
    }
}

impl From<Presence> for NativeStatus {
    fn from(presence: Presence) -> Self {
        match presence {
            Presence::Idle => Self::Idle,
            Presence::Busy => Self::Running,
            Presence::Offline => Self::Offline,
        }
    }
}

/// The end of a conversation, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Transcript {
    pub messages: Vec<Utterance>,
    /// The tools that were called, each with the start of its arguments.
    pub tools: Vec<String>,
    /// Something earlier, or the end of a long text, is left out.
    pub truncated: bool,
}

/// One message of a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Utterance {
    pub role: Role,
    pub text: String,
}

words! {
    /// Who wrote a message.
    pub enum Role {
        User,
        Assistant,
        /// Another agent, through Yello.
        Task,
    }
}

impl Transcript {
    /// The most messages that one holds.
    pub const MESSAGES: usize = 40;
    const TOOLS: usize = 12;

    /// Adds the next message, unless it is blank.
    pub fn say(&mut self, role: Role, text: &str) {
        if !text.trim().is_empty() {
            self.messages.push(Utterance { role, text: text.to_owned() });
        }
        if self.messages.len() > Self::MESSAGES {
            self.messages.remove(0);
            self.truncated = true;
        }
    }

    /// Adds the next tool call.
    pub fn call(&mut self, tool: &str, arguments: &str) {
        self.tools.push(Self::start_of(format!("{tool} {arguments}").trim_end(), 120));
        if self.tools.len() > Self::TOOLS {
            self.tools.remove(0);
        }
    }

    /// Makes it smaller, sparing the latest messages longest. False once nothing more can go.
    pub fn shrink(&mut self) -> bool {
        const LONG: usize = 400;
        let earlier = self.messages.len().saturating_sub(1);
        match self.messages.iter().position(|message| message.text.len() > LONG) {
            Some(at) if at < earlier => {
                self.messages[at].text = Self::start_of(&self.messages[at].text, LONG)
            }
            _ if earlier > 0 => _ = self.messages.remove(0),
            Some(at) => {
                let text = &mut self.messages[at].text;
                *text = Self::start_of(text, text.len() * 3 / 4);
            }
            None => return false,
        }
        self.truncated = true;
        true
    }

    /// At most `bytes` of `text`, ending in an ellipsis if that is not all.
    pub fn start_of(text: &str, bytes: usize) -> String {
        if text.len() <= bytes {
            return text.to_owned();
        }
        format!("{}…", &text[..text.floor_char_boundary(bytes - '…'.len_utf8())])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_forty_messages_are_kept() {
        let mut transcript = Transcript::default();
        (0..40).for_each(|number| transcript.say(Role::User, &number.to_string()));
        assert!(!transcript.truncated);
        transcript.say(Role::Assistant, "last");
        assert!(transcript.truncated);
        assert_eq!((transcript.messages.len(), &*transcript.messages[0].text), (40, "1"));
    }

    #[test]
    fn shrinking_ends_and_leaves_the_start_of_the_latest_message() {
        let mut transcript = Transcript::default();
        ["é", "ü", "😀"].iter().for_each(|letter| transcript.say(Role::User, &letter.repeat(5_000)));
        while transcript.shrink() {}
        let [Utterance { text, .. }] = &transcript.messages[..] else { panic!("{transcript:?}") };
        assert!(transcript.truncated && text.starts_with('😀') && text.len() <= 400);
    }
}
