//! pi's one path: hidden custom messages, through the extension.

use futures_util::future::OptionFuture;
use tokio::{
    sync::{mpsc::UnboundedReceiver, watch},
    time::{self, Instant},
};

use super::{
    LAYOUT, Session,
    turns::Turns,
    wire::{Extension, Message, Order, Progress, Tone},
};
use crate::{
    Error, Result,
    delivery::Presenter,
    model::{AgentId, Path},
    ops::{
        pass::{Presentation, Route, Summary},
        turn::TurnEvent,
    },
};

/// Presents to one pi session.
pub struct PiPresenter {
    extension: Extension,
    progress: UnboundedReceiver<Progress>,
    turns: Turns,
    /// What the coordinator has yet to be told.
    events: Vec<TurnEvent>,
    /// When the route that the coordinator last saw closed opens by itself.
    opens_at: Option<Instant>,
    /// Marked whenever the session's agent or its handle changes.
    served: watch::Sender<()>,
    agent: Option<AgentId>,
    /// The agent that has been told of its batches in review.
    briefed: Option<AgentId>,
    footer: String,
}

impl PiPresenter {
    /// Presents through `extension`, whenever the session's `progress` allows it.
    pub fn new(
        session: &Session,
        extension: Extension,
        progress: UnboundedReceiver<Progress>,
        served: watch::Sender<()>,
    ) -> Self {
        Self {
            extension,
            progress,
            turns: Turns::new(session.one_shot, Instant::now()),
            events: Vec::new(),
            opens_at: None,
            served,
            agent: None,
            briefed: None,
            footer: String::new(),
        }
    }

    fn advance(&mut self, progress: Progress) {
        self.events.extend(self.turns.advance(progress, Instant::now()));
    }
}

impl Presenter for PiPresenter {
    async fn catch_up(&mut self) -> Result<Vec<TurnEvent>> {
        while let Ok(progress) = self.progress.try_recv() {
            self.advance(progress);
        }
        Ok(std::mem::take(&mut self.events))
    }

    fn route(&mut self) -> Route {
        let now = Instant::now();
        let from = self.turns.open_from(now);
        self.opens_at = from.filter(|&from| from > now);
        Route { path: Some(Path::PiExtension), layout: LAYOUT, open: from == Some(now), generation: 0 }
    }

    async fn present(&mut self, Presentation { mail, rendered, wakes }: &Presentation) -> Result<()> {
        self.turns.write(mail.id, *wakes);
        let notice = mail.messages.first().map(|first| format!("Yello: {} from {}", mail.id, first.from));
        self.extension.order(Order {
            message: Some(Message { text: rendered.text.clone(), batch: Some(mail.id), wakes: *wakes }),
            notify: notice.map(|notice| (notice, Tone::Info)),
            ..Order::default()
        });
        // Lets the line be written before the coordinator goes on with its own work.
        tokio::task::yield_now().await;
        Ok(())
    }

    async fn changed(&mut self) {
        tokio::select! {
            Some(progress) = self.progress.recv() => self.advance(progress),
            Some(()) = OptionFuture::from(self.opens_at.map(time::sleep_until)) => {}
            else => std::future::pending().await,
        }
    }

    fn trouble(&self) -> Option<Error> {
        self.turns.has_refused().then(|| Error::Other {
            code: "pi_refused".into(),
            message: "pi refused a delivery; the mail is kept, so run /reload in that session".into(),
        })
    }

    async fn brief(&mut self, summary: &Summary) {
        let is_new = std::mem::replace(&mut self.briefed, self.agent) != self.agent;
        if let Some(text) = summary.digest().filter(|_| is_new) {
            let message = Some(Message { text, batch: None, wakes: false });
            self.extension.order(Order { message, ..Order::default() });
        }
        let footer = summary.status_line();
        if footer != self.footer {
            self.footer.clone_from(&footer);
            self.extension.order(Order { status: Some(("yello-mail", footer)), ..Order::default() });
        }
    }

    fn serve(&mut self, agent: Option<AgentId>) {
        self.agent = agent;
        self.served.send_replace(());
    }
}
