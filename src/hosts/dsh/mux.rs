//! The one WebSocket that carries all of DSH's streams.

use futures_util::{SinkExt, StreamExt};
use hyper::{StatusCode, header};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{net::TcpStream, sync::mpsc};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{self, Message, client::IntoClientRequest, protocol::WebSocketConfig},
};

use super::{
    client::Refusal,
    http::{PATIENCE, patiently},
    log::{self, Event, Page},
    login::Login,
    prompts::Asked,
    unexpected, unreachable,
};
use crate::{Result, hosts::json, model::SessionKey};

const EVENTS: &str = "$events";

/// A connection. It closes on drop.
pub struct Mux {
    /// What an answer to a question must name.
    pub client_id: String,
    outgoing: mpsc::UnboundedSender<Value>,
    incoming: mpsc::UnboundedReceiver<Result<Frame>>,
}

/// What arrives on one stream.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Frame {
    Item {
        stream_id: SessionKey,
        value: Item,
    },
    Error {
        stream_id: SessionKey,
        error: Refusal,
    },
    End {
        stream_id: SessionKey,
    },
    #[serde(other)]
    Other,
}

/// The first three come on the stream of all conversations' prompts, the next two on one's log.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Item {
    Ready {
        client_id: String,
    },
    Waterfall(Asked),
    /// Someone else answered, or the turn was stopped.
    Cancel {
        event_id: String,
    },
    Snapshot {
        cursor: i64,
        #[serde(flatten)]
        page: Page,
    },
    Event {
        event: Event,
    },
    #[serde(other)]
    Other,
}

impl Mux {
    /// Connects and subscribes to prompts. None if DSH refuses the cookie.
    ///
    /// DSH then repeats every open prompt, and has done so by the time that it answers a `follow`.
    pub async fn connect(Login { origin, cookie }: Login) -> Result<Option<Self>> {
        let mut request =
            format!("ws://{}/api/remote.mux", origin.authority).into_client_request().map_err(unexpected)?;
        request.headers_mut().insert(header::COOKIE, cookie.parse().map_err(unexpected)?);
        // Whatever DSH has logged must get through, or catching up would fail at it forever.
        let config = WebSocketConfig::default().max_frame_size(None).max_message_size(None);
        patiently(async {
            let socket =
                tokio_tungstenite::client_async_with_config(request, origin.connect().await?, Some(config));
            let socket = match socket.await {
                Ok((socket, _)) => socket,
                Err(tungstenite::Error::Http(it)) if it.status() == StatusCode::UNAUTHORIZED => {
                    return Ok(None);
                }
                Err(error) => return Err(unreachable(error)),
            };
            let ((outgoing, to_send), (arrived, incoming)) =
                (mpsc::unbounded_channel(), mpsc::unbounded_channel());
            tokio::spawn(async move { arrived.send(Err(pump(socket, to_send, &arrived).await)).is_ok() });
            let mut mux = Self { client_id: String::new(), outgoing, incoming };
            mux.open(EVENTS, EVENTS, json!({}));
            match mux.next().await? {
                Frame::Item { value: Item::Ready { client_id }, .. } => Ok(Some(Self { client_id, ..mux })),
                _ => Err(unexpected("its events did not start")),
            }
        })
        .await
    }

    /// Opens a conversation's log, as a stream with the conversation's id. A snapshot comes first.
    pub fn follow(&self, conversation: &SessionKey) {
        let request = json!({ "address": log::address(conversation), "maxMessages": 4 });
        self.open(&conversation.0, "session/follow", json!({ "request": request }));
    }

    /// Closes a conversation's log, if it is open.
    pub fn unfollow(&self, conversation: &SessionKey) {
        let _ = self.outgoing.send(json!({ "type": "cancel", "streamId": conversation }));
    }

    /// The next frame of any stream. Cancel-safe.
    pub async fn next(&mut self) -> Result<Frame> {
        match self.incoming.recv().await.unwrap_or_else(|| Err(unreachable("the connection closed")))? {
            Frame::Error { stream_id, .. } | Frame::End { stream_id } if stream_id.0 == EVENTS => {
                Err(unreachable("its events stopped"))
            }
            frame => Ok(frame),
        }
    }

    fn open(&self, id: &str, endpoint: &str, args: Value) {
        // A lost connection shows in `next`.
        let _ = self.outgoing.send(
            json!({ "type": "open", "streamId": id, "endpoint": endpoint, "payload": { "args": args } }),
        );
    }
}

/// A task of its own, since DSH drops a client that is four seconds late with a pong.
async fn pump(
    mut socket: WebSocketStream<TcpStream>,
    mut to_send: mpsc::UnboundedReceiver<Value>,
    arrived: &mpsc::UnboundedSender<Result<Frame>>,
) -> crate::Error {
    loop {
        let step = tokio::select! {
            frame = to_send.recv() => match frame {
                Some(frame) => socket.send(frame.to_string().into()).await.map_err(unreachable),
                None => Err(unreachable("no longer needed")),
            },
            message = tokio::time::timeout(PATIENCE, socket.next()) => match message {
                Ok(Some(Ok(Message::Text(text)))) => {
                    json::parse(text.as_bytes()).map(|frame| _ = arrived.send(Ok(frame))).map_err(unexpected)
                }
                Ok(Some(Ok(_))) => Ok(()),
                Ok(_) => Err(unreachable("the connection closed")),
                Err(_) => Err(unreachable("its pings stopped")),
            },
        };
        if let Err(error) = step {
            return error;
        }
    }
}
