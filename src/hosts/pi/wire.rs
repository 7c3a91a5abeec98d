//! The lines of JSON between the connector and `integrations/pi/yello.js`.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::{
    io::AsyncWriteExt,
    sync::mpsc::{self, UnboundedSender},
};

use crate::{
    Error, Result,
    model::{BatchId, text},
};

/// What the extension says.
#[derive(Debug, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The model calls a tool. The arguments are JSON in a string, so that bad ones spoil only the call.
    Call { id: u64, tool: String, arguments: String },
    /// The user stopped that call.
    Cancel { id: u64 },
    /// The session's name, at the start and after each change.
    Named { name: Option<String> },
    #[serde(untagged)]
    Turn(Progress),
}

/// What pi does with turns and with our messages.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Progress {
    /// A prompt is about to start or join a turn.
    Input { typed: bool },
    /// A turn began.
    Began,
    /// A model request ended.
    Answered { failed: bool },
    /// The turn is over, retries included.
    Settled { aborted: bool },
    /// pi was given a message.
    Taken { batch: Option<BatchId> },
    /// The message entered the conversation.
    Entered { batch: Option<BatchId> },
    /// pi threw an exception at an order.
    Refused,
}

/// What the extension is to do.
#[derive(Debug, Default, Serialize)]
pub struct Order {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<Answer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
    /// A line for the user, shown once the message has been taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notify: Option<(String, Tone)>,
    /// A key in the footer, and its text. An empty one clears it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<(&'static str, String)>,
    /// The session's new name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// For the system prompt. pi's start waits for the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub greeting: Option<String>,
}

/// The outcome of a tool call.
#[derive(Debug, Serialize)]
pub struct Answer {
    pub id: u64,
    pub text: String,
    pub failed: bool,
}

/// A hidden custom message.
#[derive(Debug, Serialize)]
pub struct Message {
    pub text: String,
    pub batch: Option<BatchId>,
    pub wakes: bool,
}

/// How a line for the user is shown.
#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Info,
    Warning,
}

/// The way to the extension. What waits here is bounded by the calls that it made, and one batch.
#[derive(Clone, Debug)]
pub struct Extension(UnboundedSender<Order>);

impl Extension {
    /// With the future that writes its orders to stdout, and ends when that is closed.
    pub fn on_stdout() -> (Self, impl Future<Output = Result<()>>) {
        let (orders, mut queue) = mpsc::unbounded_channel();
        let write = async move {
            let mut stdout = tokio::io::stdout();
            while let Some(order) = queue.recv().await {
                stdout.write_all((text::json(&order) + "\n").as_bytes()).await?;
                stdout.flush().await?;
            }
            Ok::<_, std::io::Error>(())
        };
        (Self(orders), async { write.await.map_err(Error::io("write to stdout")) })
    }

    /// Queues an order. One for an extension that has gone is dropped, as the process is ending.
    pub fn order(&self, order: Order) {
        let _ = self.0.send(order);
    }

    /// Answers a tool call as the MCP server would.
    pub fn answer(&self, id: u64, outcome: Result<String>) {
        let failed = outcome.is_err();
        let text = outcome.unwrap_or_else(|error| error.to_json().to_string());
        self.order(Order { answer: Some(Answer { id, text, failed }), ..Order::default() });
    }

    /// Tells the user what is wrong.
    pub fn warn(&self, error: &Error) {
        let line = format!("Yello: {} [{}]", text::inert(&error.to_string()), error.code());
        self.order(Order { notify: Some((line, Tone::Warning)), ..Order::default() });
    }
}
