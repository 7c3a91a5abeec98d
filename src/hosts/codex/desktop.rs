//! The router that the desktop app and VS Code share. Their threads are in no server that has a socket.
//!
//! A frame is four bytes of length, little-endian, and then JSON.

use std::{io, path::Path, time::Duration};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
    time::timeout,
};

use super::{
    app_server::{CallError, tool_exchange},
    socket,
};
use crate::model::SessionKey;

const PATIENCE: Duration = Duration::from_secs(15);
/// The router broadcasts whole conversations.
const MAX_FRAME: u32 = 64 << 20;

/// A connection to the window that owns one thread. The router expects its clients to keep reading, so
/// each is used at once and dropped.
#[derive(Debug)]
pub(super) struct Desktop {
    stream: UnixStream,
    client: Value,
    owner: Option<Value>,
}

/// What came of offering a window some text.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Offer {
    Taken,
    /// It takes nothing during a turn.
    Busy,
}

impl Desktop {
    /// The window that has `thread` open, if there is one and it keeps a peer's text apart from the user's.
    pub async fn find(thread: &SessionKey) -> Option<Self> {
        for path in socket::desktop().iter().filter(|path| path.exists()) {
            match Self::connect(path, thread).await {
                Ok(desktop) => return Some(desktop),
                Err(error) => tracing::info!(%error, path = %path.display(), "no desktop delivery"),
            }
        }
        None
    }

    async fn connect(path: &Path, thread: &SessionKey) -> Result<Self, CallError> {
        let stream = socket::connect(path).await.map_err(CallError::lost)?;
        let mut desktop = Self { stream, client: "initializing-client".into(), owner: None };
        let mut welcome = desktop.call("initialize", 0, json!({ "clientType": "yello" })).await?;
        desktop.client = welcome["result"]["clientId"].take();
        let wanted = json!({ "hostId": "local", "conversationId": thread });
        let mut found = desktop.call("thread-owner-discovery", 1, wanted).await?;
        if found["result"]["supportsUntrustedAppInput"] != true {
            return Err(CallError::Refused("this version takes no untrusted input".into()));
        }
        desktop.owner = Some(found["handledByClientId"].take());
        Ok(desktop)
    }

    /// Starts a turn that has `text` as a tool's output.
    pub async fn offer(mut self, thread: &SessionKey, text: &str) -> Result<Offer, CallError> {
        let items = tool_exchange("untrusted_input", json!([{ "type": "input_text", "text": text }]));
        let start =
            json!({ "request": { "threadId": thread, "input": [] }, "context": { "responseItems": items } });
        let params = json!({ "conversationId": thread, "turnStart": start });
        match self.call("thread-follower-start-turn", 2, params).await {
            Ok(_) => Ok(Offer::Taken),
            Err(CallError::Refused(why)) if why.contains("until the current turn finishes") => {
                Ok(Offer::Busy)
            }
            Err(error) => Err(error),
        }
    }

    /// Gives the whole response.
    async fn call(&mut self, method: &str, version: u8, params: Value) -> Result<Value, CallError> {
        let mut request = json!({
            "type": "request",
            "requestId": uuid::Uuid::new_v4().to_string(),
            "sourceClientId": self.client,
            "version": version,
            "method": method,
            "params": params,
        });
        if let Some(owner) = &self.owner {
            request["targetClientId"] = owner.clone();
        }
        let response = timeout(PATIENCE, self.exchange(&request)).await.map_err(CallError::lost)?;
        match response.map_err(CallError::lost)? {
            response if response["resultType"] == "success" => Ok(response),
            response => Err(CallError::Refused(response["error"].to_string())),
        }
    }

    async fn exchange(&mut self, request: &Value) -> io::Result<Value> {
        self.write(request).await?;
        loop {
            let frame = self.read().await?;
            match frame["type"].as_str() {
                Some("response") if frame["requestId"] == request["requestId"] => return Ok(frame),
                // Another client's request waits until everyone has declined it.
                Some("client-discovery-request") => {
                    let declined = json!({
                        "type": "client-discovery-response",
                        "requestId": frame["requestId"],
                        "response": { "canHandle": false },
                    });
                    self.write(&declined).await?;
                }
                _ => {}
            }
        }
    }

    async fn write(&mut self, frame: &Value) -> io::Result<()> {
        let json = frame.to_string();
        let length = u32::try_from(json.len()).map_err(io::Error::other)?;
        self.stream.write_all(&[&length.to_le_bytes(), json.as_bytes()].concat()).await
    }

    async fn read(&mut self) -> io::Result<Value> {
        let length = self.stream.read_u32_le().await?;
        if length > MAX_FRAME {
            return Err(io::Error::other("a frame is too long"));
        }
        let mut json = vec![0; length as usize];
        self.stream.read_exact(&mut json).await?;
        Ok(serde_json::from_slice(&json).unwrap_or_default())
    }
}
