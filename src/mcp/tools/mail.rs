//! The tools that send, fetch and acknowledge mail.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Arguments, Call, Effect, Entry, one_of, string};
use crate::{
    Error, Result,
    model::{Attachments, Body, Draft, Kind, Path, Priority},
    ops::{
        acknowledge::{Acknowledge, refused_reply},
        agents::OwnId,
        fetch::{BatchKey, PollText, ReadPage},
        send::SendMessage,
        ticket::IssueTicket,
    },
    os::bell::{Bell, Topic},
};

pub(super) const TOOLS: &[Entry] = &[
    Entry::of::<AcknowledgeBatch>(),
    Entry::of::<ReadBatch>(),
    Entry::of::<SendTool>(),
    Entry::of::<Poll>(),
    Entry::of::<StreamTicket>(),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AcknowledgeBatch {
    batch: String,
    receipt: String,
    reply: Option<String>,
}

impl Arguments for AcknowledgeBatch {
    const NAME: &str = "acknowledge_batch";
    const DESCRIPTION: &str = "Confirm you read a YELLO batch. Add reply only if it needs an answer.";
    const EFFECT: Effect = Effect::Sets;
    const ALWAYS_LOADED: bool = true;
    const REQUIRED: &[&str] = &["batch", "receipt"];

    fn properties() -> Value {
        json!({ "batch": string(), "receipt": string(), "reply": string() })
    }

    async fn run(self, call: Call<'_>) -> Result<String> {
        let reply = self.reply.map(Body::try_from).transpose().map_err(refused_reply)?;
        call.answer(Acknowledge { key: BatchKey::parse(&self.batch, &self.receipt, None)?, reply }).await
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReadBatch {
    batch: String,
    receipt: String,
    page: Option<u32>,
}

impl Arguments for ReadBatch {
    const NAME: &str = "read_batch";
    const DESCRIPTION: &str = "Read all of a shortened YELLO batch, page by page, before acknowledging it.";
    const EFFECT: Effect = Effect::Reads;
    const REQUIRED: &[&str] = &["batch", "receipt"];

    fn properties() -> Value {
        json!({ "batch": string(), "receipt": string(), "page": { "type": "integer", "minimum": 1 } })
    }

    async fn run(self, call: Call<'_>) -> Result<String> {
        let key = BatchKey::parse(&self.batch, &self.receipt, None)?;
        call.perform(ReadPage { key, page: self.page.unwrap_or(1), layout: call.toolbox.layout }).await
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SendTool {
    to: String,
    text: String,
    request_id: Option<String>,
    r#type: Option<Kind>,
    priority: Option<Priority>,
    reply_to: Option<String>,
    files: Option<Attachments>,
}

impl Arguments for SendTool {
    const NAME: &str = "send_message";
    const DESCRIPTION: &str = "Message another agent. to: a handle (list_agents), role:NAME or all.";
    const EFFECT: Effect = Effect::Adds;
    const ALWAYS_LOADED: bool = true;
    const REQUIRED: &[&str] = &["to", "text"];

    fn properties() -> Value {
        json!({
            "to": string(),
            "text": string(),
            "type": one_of::<Kind>(),
            "priority": one_of::<Priority>(),
            "reply_to": string(),
            "files": { "type": "array", "items": string() },
            "request_id": string(),
        })
    }

    async fn run(self, call: Call<'_>) -> Result<String> {
        let draft = Draft {
            kind: self.r#type.unwrap_or_default(),
            priority: self.priority.unwrap_or_default(),
            reply_to: self.reply_to.map(|id| id.parse()).transpose()?,
            files: self.files.unwrap_or_default(),
            ..Draft::new(self.text.try_into()?)
        };
        call.answer(SendMessage { to: self.to, draft, request_id: self.request_id }).await
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Poll {
    wait_seconds: Option<f64>,
}

impl Arguments for Poll {
    const NAME: &str = "poll";
    const DESCRIPTION: &str =
        "Fetch your unacknowledged YELLO batches, waiting up to wait_seconds if there are none.";
    const EFFECT: Effect = Effect::Reads;

    fn properties() -> Value {
        json!({ "wait_seconds": { "type": "number", "minimum": 0 } })
    }

    async fn run(self, call: Call<'_>) -> Result<String> {
        let wait = Duration::try_from_secs_f64(self.wait_seconds.unwrap_or_default())
            .map_err(|_| Error::InvalidArgument("wait_seconds is a number from 0 up".into()))?;
        let (start, mut bell) = (Instant::now(), None);
        loop {
            let left = wait.saturating_sub(start.elapsed());
            let polled = call.perform(PollText(call.toolbox.layout)).await?;
            match &bell {
                _ if polled.has_mail || left.is_zero() => return Ok(polled.text),
                None => {
                    let topic = Topic::Agent(call.perform(OwnId).await?);
                    bell = Some(Bell::for_topic(call.toolbox.desk.home(), topic)?.into_async()?);
                }
                Some(bell) => bell.wait(left).await,
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StreamTicket {}

impl Arguments for StreamTicket {
    const NAME: &str = "stream_ticket";
    const DESCRIPTION: &str =
        "Get the url and protocols for one Monitor (ws) on this session's Yello stream.";
    const EFFECT: Effect = Effect::Adds;
    const NEEDS_STREAM: bool = true;

    async fn run(self, call: Call<'_>) -> Result<String> {
        call.answer(IssueTicket(Path::Monitor)).await
    }
}
