//! A client of the App Server: JSON-RPC over a WebSocket over a Unix socket.
//!
//! It never answers a request by itself, because any answer, even an error, settles the user's approval.

use std::{
    collections::VecDeque,
    fmt::Display,
    path::{Path, PathBuf},
    time::Duration,
};

use futures_util::{SinkExt, StreamExt};
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, json};
use tokio::{
    net::UnixStream,
    time::{sleep, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Message, protocol::WebSocketConfig},
};

use super::socket;
use crate::{Error, model::SessionKey};

const PATIENCE: Duration = Duration::from_secs(20);
/// How long, and how often, the record of a turn's end is waited for.
const RECORD_LAG: Duration = Duration::from_millis(10);
const RECORD_LOOKS: u32 = 50;

/// One initialized connection.
#[derive(Debug)]
pub struct AppServer {
    socket: WebSocketStream<UnixStream>,
    last_id: u64,
    /// What arrived while an answer was awaited.
    unread: VecDeque<Notification>,
}

/// Why a call has no result.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// The peer's own words, since its codes tell nothing apart. The connection is still good.
    #[error("Codex refused: {0}")]
    Refused(String),
    /// The call may or may not have taken effect.
    #[error("no answer from Codex: {0}")]
    Lost(String),
}

impl CallError {
    pub(super) fn lost(cause: impl Display) -> Self {
        Self::Lost(cause.to_string())
    }
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        let code = match error {
            CallError::Refused(_) => "codex_refused",
            CallError::Lost(_) => "codex_unreachable",
        };
        Self::Other { code: code.into(), message: error.to_string() }
    }
}

/// What the server says unasked.
#[derive(Debug, Deserialize)]
pub struct Notification {
    /// Set if it is a request, which only a subscriber gets.
    pub id: Option<Value>,
    pub method: String,
    #[serde(default)]
    pub params: Value,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Incoming {
    Notification(Notification),
    Failure { id: u64, error: Failure },
    Success { id: u64, result: Value },
    Other(IgnoredAny),
}

#[derive(Deserialize)]
struct Failure {
    message: String,
}

/// What delivery needs to know of a thread.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Thread {
    pub status: ThreadStatus,
    parent_thread_id: Option<String>,
    path: Option<PathBuf>,
}

impl Thread {
    /// Why it cannot be a destination, if it cannot. The server itself would accept some subagents.
    pub fn unfitness(&self) -> Option<&'static str> {
        let is_archived = |path: &PathBuf| path.iter().any(|part| part == "archived_sessions");
        match self {
            Self { parent_thread_id: Some(_), .. } => Some("is a subagent; name its parent thread"),
            Self { path: Some(path), .. } if is_archived(path) => Some("is archived; unarchive it first"),
            _ => None,
        }
    }
}

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ThreadStatus {
    Idle,
    /// In a turn, which includes waiting for the user.
    Active,
    /// Its last turn failed.
    SystemError,
    /// Closed, or open in another process.
    NotLoaded,
}

/// What came of asking a thread to read what was injected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    Started,
    /// The running turn will take it.
    Joined,
    /// The thread is compacting. Ask again once it is idle.
    Deferred,
}

impl AppServer {
    /// The first client to initialize gives its name to all of the server's later threads. So connect only
    /// to a server that is known to be in use, or when there is something to deliver.
    pub async fn connect(path: &Path) -> Result<Self, CallError> {
        let failed = |cause: &dyn Display| CallError::Lost(format!("{}: {cause}", path.display()));
        let stream = socket::connect(path).await.map_err(|error| failed(&error))?;
        let config = WebSocketConfig::default().read_buffer_size(8 << 10);
        let upgrade = tokio_tungstenite::client_async_with_config("ws://localhost/", stream, Some(config));
        let upgraded = timeout(PATIENCE, upgrade).await.map_err(|error| failed(&error))?;
        let socket = upgraded.map_err(|error| failed(&error))?.0;
        let mut server = Self { socket, last_id: 0, unread: VecDeque::new() };
        server.call::<IgnoredAny>("initialize", introduction()).await?;
        server.send(json!({ "method": "initialized" })).await?;
        Ok(server)
    }

    /// Makes one request.
    pub async fn call<T: DeserializeOwned>(&mut self, method: &str, params: Value) -> Result<T, CallError> {
        self.last_id += 1;
        let exchange = async {
            self.send(json!({ "id": self.last_id, "method": method, "params": params })).await?;
            loop {
                match self.receive().await? {
                    Incoming::Notification(notification) => self.unread.push_back(notification),
                    Incoming::Success { id, result } if id == self.last_id => return Ok(result),
                    Incoming::Failure { id, error } if id == self.last_id => {
                        return Err(CallError::Refused(error.message));
                    }
                    _ => {}
                }
            }
        };
        let result = timeout(PATIENCE, exchange).await.map_err(CallError::lost)??;
        serde_json::from_value(result)
            .map_err(|_| CallError::Refused(format!("its answer to {method} has an unknown form")))
    }

    /// The next thing that the server says unasked. Cancel-safe.
    pub async fn notification(&mut self) -> Result<Notification, CallError> {
        loop {
            if let Some(notification) = self.unread.pop_front() {
                return Ok(notification);
            }
            if let Incoming::Notification(notification) = self.receive().await? {
                return Ok(notification);
            }
        }
    }

    /// The thread's next status. Cancel-safe.
    pub async fn next_status(&mut self, thread: &SessionKey) -> Result<ThreadStatus, CallError> {
        loop {
            let Notification { method, params, .. } = self.notification().await?;
            let status = match method.as_str() {
                _ if params["threadId"] != thread.0 => None,
                "thread/status/changed" => ThreadStatus::deserialize(&params["status"]).ok(),
                "thread/closed" | "thread/archived" | "thread/deleted" => Some(ThreadStatus::NotLoaded),
                _ => None,
            };
            if let Some(status) = status {
                return Ok(status);
            }
        }
    }

    /// Looks at a thread, without loading it or subscribing to it.
    pub async fn thread(&mut self, thread: &SessionKey) -> Result<Thread, CallError> {
        #[derive(Deserialize)]
        struct Read {
            thread: Thread,
        }
        Ok(self.call::<Read>("thread/read", json!({ "threadId": thread })).await?.thread)
    }

    /// The id of the thread's last turn, if the user stopped that or refused an approval in it.
    pub async fn stopped_turn(&mut self, thread: &SessionKey) -> Result<Option<String>, CallError> {
        let params = json!({ "threadId": thread, "limit": 1, "itemsView": "notLoaded" });
        for _ in 0..RECORD_LOOKS {
            let turns: Value = self.call("thread/turns/list", params.clone()).await?;
            match &turns["data"][0] {
                last if last["status"] != "interrupted" => break,
                // The record lags behind the status, and a turn whose end it lacks reads as interrupted.
                last if last["completedAt"].is_null() => sleep(RECORD_LAG).await,
                last => return Ok(last["id"].as_str().map(str::to_owned)),
            }
        }
        Ok(None)
    }

    /// Adds `text` to the conversation as a tool's output, and wakes nothing.
    pub async fn inject(&mut self, thread: &SessionKey, text: &str) -> Result<(), CallError> {
        let params = json!({ "threadId": thread, "items": tool_exchange("incoming_message", text.into()) });
        self.call::<IgnoredAny>("thread/inject_items", params).await.map(drop)
    }

    /// Starts a turn with no input. Any further field would change the thread's settings for good.
    pub async fn wake(&mut self, thread: &SessionKey) -> Result<Wake, CallError> {
        match self.call::<IgnoredAny>("turn/start", json!({ "threadId": thread, "input": [] })).await {
            Ok(_) => Ok(Wake::Started),
            Err(CallError::Refused(why)) if why.contains("EmptyInput") => Ok(Wake::Joined),
            Err(CallError::Refused(why)) if why.contains("ActiveTurnNotSteerable") => Ok(Wake::Deferred),
            Err(error) => Err(error),
        }
    }

    /// Writes one message as it is.
    pub async fn send(&mut self, message: Value) -> Result<(), CallError> {
        self.socket.send(Message::text(message.to_string())).await.map_err(CallError::lost)
    }

    async fn receive(&mut self) -> Result<Incoming, CallError> {
        loop {
            let message = self.socket.next().await.ok_or_else(|| CallError::lost("it hung up"))?;
            if let Message::Text(text) = message.map_err(CallError::lost)? {
                return Ok(serde_json::from_str(&text).unwrap_or(Incoming::Other(IgnoredAny)));
            }
        }
    }
}

/// The parameters of `initialize`.
pub(super) fn introduction() -> Value {
    json!({ "clientInfo": { "name": "yello", "version": env!("CARGO_PKG_VERSION") } })
}

/// A call with its output. An output alone makes strict providers reject the thread from then on.
pub(super) fn tool_exchange(name: &str, output: Value) -> Value {
    let id = format!("yello_{}", uuid::Uuid::new_v4().simple());
    json!([
        { "type": "function_call", "call_id": id, "name": name, "arguments": "{}" },
        { "type": "function_call_output", "call_id": id, "output": output },
    ])
}
