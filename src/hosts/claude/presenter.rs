//! Claude Code's paths: the stream whenever a socket holds it, and else the channel notification.

use std::time::Duration;

use futures_util::future::OptionFuture;
use rmcp::{
    Peer, RoleServer,
    model::{CustomNotification, ServerNotification},
};
use serde::Serialize;
use serde_json::json;
use tokio::{
    sync::watch,
    task::JoinHandle,
    time::{self, Instant},
};

use super::{NOTICE, TOOL_RESULT, pace::Pace};
use crate::{
    Result,
    delivery::{Presenter, stream::Stream},
    model::{AgentId, Path, render::Layout, text},
    ops::pass::{Presentation, Route, Summary},
};

/// The host cuts lines at 500 UTF-16 units and events at 3,000, which the greeting shares.
const MONITOR: Layout = Layout { line: 500, size: 2_750, width: char::len_utf16, hint: None };
/// The host takes notes of any size. This one holds the longest message of ordinary lines.
const MOD: Layout = Layout::bytes(150_000);

/// How long the mod's first notice waits for a host that is slow to ask for the tools, or never does.
const TOOLS_GRACE: Duration = Duration::from_secs(5);

/// How far the host has come with the MCP server.
#[derive(Default)]
pub struct Handshake {
    /// Set once it has initialized.
    pub client: Option<Peer<RoleServer>>,
    /// A model that is woken before this has nothing to acknowledge with.
    pub has_tools: bool,
}

/// Presents to one Claude Code process.
pub struct ClaudePresenter {
    stream: Stream,
    handshake: watch::Receiver<Handshake>,
    started: Instant,
    /// A notification that the host has not taken. No further attempt is used while it stalls.
    stalled: Option<JoinHandle<()>>,
    greeted: u64,
    pace: Pace,
    /// When the stream, which the coordinator last saw closed, opens by itself.
    opens_at: Option<Instant>,
    /// What the mod shows under the prompt.
    status: String,
}

/// What the mod is to do, as one frame and one line of its child's output.
#[derive(Default, Serialize)]
struct Order<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    log: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<&'a str>,
}

impl ClaudePresenter {
    /// Presents on `stream`, or through the MCP client once there is one.
    pub fn new(stream: Stream, handshake: watch::Receiver<Handshake>) -> Self {
        let started = Instant::now();
        let pace = Pace::new(started);
        Self {
            stream,
            handshake,
            started,
            stalled: None,
            greeted: 0,
            pace,
            opens_at: None,
            status: String::new(),
        }
    }

    /// Closes the stream.
    pub async fn stop(&mut self) {
        self.stream.stop().await;
    }

    async fn notify(&mut self, Presentation { mail, rendered, .. }: &Presentation) {
        let Some(client) = self.handshake.borrow().client.clone() else { return };
        let meta = json!({ "batch": mail.id, "receipt": mail.receipt, "chat": mail.chat });
        let params = json!({ "content": rendered.text, "meta": meta });
        let notification = CustomNotification::new("notifications/claude/channel", Some(params));
        let mut write = tokio::spawn(async move {
            let _ = client.send_notification(ServerNotification::CustomNotification(notification)).await;
        });
        if time::timeout(Duration::from_millis(200), &mut write).await.is_err() {
            self.stalled = Some(write);
        }
    }
}

impl Presenter for ClaudePresenter {
    fn route(&mut self) -> Route {
        let is_greeted = self.greeted == self.stream.generation();
        let handshake = self.handshake.borrow_and_update();
        let opens_at = match self.stream.subscriber() {
            Some(Path::Monitor) if is_greeted => Some(self.pace.next()),
            Some(Path::Mod) if !handshake.has_tools => Some(self.started + TOOLS_GRACE),
            _ => None,
        };
        self.opens_at = opens_at.filter(|&at| at > Instant::now());
        let (path, layout, open) = match self.stream.subscriber() {
            Some(Path::Monitor) => (Some(Path::Monitor), MONITOR, self.opens_at.is_none()),
            Some(path) => (Some(path), MOD, self.opens_at.is_none()),
            None if handshake.client.is_some() => (Some(Path::Channel), TOOL_RESULT, self.stalled.is_none()),
            None => (None, TOOL_RESULT, false),
        };
        Route { path, layout, open, generation: self.stream.generation() }
    }

    async fn present(&mut self, presentation: &Presentation) -> Result<()> {
        let Presentation { mail, rendered, wakes } = presentation;
        match self.stream.subscriber() {
            None => self.notify(presentation).await,
            Some(Path::Mod) => {
                let order = Order {
                    note: Some(&rendered.text),
                    notice: wakes.then(|| format!("{NOTICE}{}", mail.id)),
                    log: mail.messages.first().map(|first| format!("{} from {}", mail.id, first.from)),
                    status: None,
                };
                self.stream.send(text::json(&order)).await;
            }
            Some(_) => {
                self.stream.send(rendered.text.clone()).await;
                self.pace.count_frame(Instant::now());
            }
        }
        Ok(())
    }

    async fn changed(&mut self) {
        tokio::select! {
            () = self.stream.changed() => {}
            Ok(()) = self.handshake.changed() => {}
            Some(()) = OptionFuture::from(self.opens_at.map(time::sleep_until)) => {}
            Some(_) = OptionFuture::from(self.stalled.as_mut()) => self.stalled = None,
        }
    }

    async fn brief(&mut self, summary: &Summary) {
        let is_new = std::mem::replace(&mut self.greeted, self.stream.generation()) != self.greeted;
        let digest = summary.digest().filter(|_| is_new);
        match self.stream.subscriber() {
            Some(Path::Mod) if is_new || summary.status_line() != self.status => {
                self.status = summary.status_line();
                let order = Order { note: digest.as_deref(), status: Some(&self.status), ..Order::default() };
                self.stream.send(text::json(&order)).await;
            }
            Some(Path::Monitor) if is_new => {
                self.pace = Pace::new(Instant::now());
                self.stream.send("YELLO ready: mail will arrive here. Nothing to do now.".into()).await;
                if let Some(digest) = digest {
                    self.stream.send(digest).await;
                }
            }
            _ => {}
        }
    }

    fn serve(&mut self, agent: Option<AgentId>) {
        self.stream.keep_only(agent);
    }
}
