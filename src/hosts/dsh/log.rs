//! A conversation's log, and what can be read from it.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    hosts::json::{text_of, word},
    model::{
        SessionKey, Timestamp,
        talk::{Ending, News, Role, TaskTag, Transcript},
    },
};

/// How DSH's methods name a conversation's log.
pub fn address(conversation: &SessionKey) -> Value {
    json!({ "kind": "session", "sessionId": conversation })
}

/// A run of a log, oldest first.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub records: Vec<Record>,
    /// There are earlier ones.
    pub has_more: bool,
}

#[derive(Debug, Deserialize)]
pub struct Record {
    pub event: Event,
}

/// One entry. Its data stays loose, since plugins add kinds and fields of their own.
#[derive(Debug, Deserialize)]
pub struct Event {
    r#type: String,
    pub seq: i64,
    time: i64,
    #[serde(default)]
    data: Value,
}

/// What an event means here.
pub enum Meaning<'a> {
    TurnBegan(u32),
    TurnEnded(u32, &'a Value),
    /// With the tag, if it is one of our tasks.
    Prompt(Option<TaskTag>, String),
    Reply(String),
    Call {
        tool: &'a str,
        arguments: &'a str,
    },
    ToolResult(String),
    Nothing,
}

impl Event {
    pub fn at(&self) -> Timestamp {
        Timestamp(self.time)
    }

    pub fn meaning(&self) -> Meaning<'_> {
        let data = &self.data;
        let turn = || data["turn"].as_u64().and_then(|turn| turn.try_into().ok()).unwrap_or_default();
        match self.r#type.as_str() {
            "turn/start" => Meaning::TurnBegan(turn()),
            "turn/end" => Meaning::TurnEnded(turn(), &data["reason"]),
            // DSH's own notes to its model are user messages too, from other sources.
            "user/message" if data["source"]["kind"] == "user" => {
                Meaning::Prompt(tag_of(data), text_of(&data["content"]))
            }
            "assistant/message" => Meaning::Reply(text_of(&data["message"]["content"])),
            "tool/call" => Meaning::Call { tool: word(&data["name"]), arguments: word(&data["arguments"]) },
            "tool/result" => Meaning::ToolResult(text_of(&data["message"]["content"])),
            _ => Meaning::Nothing,
        }
    }
}

/// Which of our tasks a message is, if any.
pub fn tag_of(message: &Value) -> Option<TaskTag> {
    TaskTag::parse(message["source"]["rpcId"].as_str()?)
}

impl Page {
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.records.iter().map(|record| &record.event)
    }

    /// The last turn that has ended, if this reaches back to the edge of any.
    pub fn last_turn(&self) -> Option<u32> {
        self.events().rev().find_map(turns_behind)
    }

    /// Whether it holds all of every turn after `turn`.
    pub fn reaches(&self, turn: u32) -> bool {
        self.events().filter_map(turns_behind).any(|behind| behind <= turn)
    }

    /// Its events from the end of `turn` on.
    pub fn after(&self, turn: u32) -> impl Iterator<Item = &Event> {
        let is_old =
            |record: &Record| matches!(record.event.meaning(), Meaning::TurnEnded(it, _) if it <= turn);
        self.events().skip(self.records.iter().rposition(is_old).map_or(0, |at| at + 1))
    }

    pub fn transcript(&self) -> Transcript {
        let mut transcript = Transcript::default();
        for event in self.events() {
            match event.meaning() {
                Meaning::Prompt(tag, text) => transcript.say(tag.map_or(Role::User, |_| Role::Task), &text),
                Meaning::Reply(text) => transcript.say(Role::Assistant, &text),
                Meaning::Call { tool, arguments } => transcript.call(tool, arguments),
                _ => {}
            }
        }
        transcript
    }
}

/// How many turns have ended as of an event at the edge of one.
fn turns_behind(event: &Event) -> Option<u32> {
    match event.meaning() {
        Meaning::TurnBegan(turn) => Some(turn.saturating_sub(1)),
        Meaning::TurnEnded(turn, _) => Some(turn),
        _ => None,
    }
}

/// Reads a log from the start of a turn on.
#[derive(Debug, Default)]
pub struct Reader {
    /// The number and start of the turn that is running.
    pub turn: Option<(u32, Timestamp)>,
    reply: String,
}

impl Reader {
    /// Takes the next event.
    pub fn read(&mut self, event: &Event) -> Option<News> {
        match event.meaning() {
            Meaning::TurnBegan(turn) => *self = Self { turn: Some((turn, event.at())), reply: String::new() },
            Meaning::Reply(text) => self.reply = text,
            Meaning::Prompt(Some(tag), _) => return Some(News::Task(tag)),
            Meaning::Prompt(None, text) => {
                return Some(News::Intervention { id: word(&event.data["id"]).to_owned(), text });
            }
            Meaning::TurnEnded(turn, reason) => {
                let Self { turn: running, reply } = std::mem::take(self);
                let began = running.map_or(event.at(), |(_, began)| began);
                return Some(News::Ended { turn, began, ending: ending(reason, reply) });
            }
            _ => {}
        }
        None
    }
}

fn ending(reason: &Value, reply: String) -> Ending {
    let how = match (word(&reason["kind"]), word(&reason["reason"]["kind"])) {
        ("completed", _) => return Ending::Completed(reply),
        ("aborted", "user") => return Ending::Stopped,
        ("aborted", cause) => format!("it was aborted ({cause})."),
        ("interrupted", _) => "it was interrupted when DSH shut down.".into(),
        ("max-tokens", _) => "its reply was cut off at the token limit.".into(),
        ("error", _) => format!("it failed with the error {}", word(&reason["error"]["message"])),
        (kind, _) => format!("it ended as {kind}."),
    };
    Ending::Failed(if reply.trim().is_empty() { how } else { format!("{how}\nIts last words:\n{reply}") })
}
