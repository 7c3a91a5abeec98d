//! The ways to one thread: the App Server, else the desktop's router, else a fixed notice.

use std::{mem, path::PathBuf, time::Duration};

use futures_util::future::OptionFuture;
use tokio::time::{self, Instant};

use super::{
    LAYOUT, UNAVAILABLE,
    app_server::{AppServer, CallError, ThreadStatus},
    desktop::{Desktop, Offer},
    link::Link,
    notice::{self, Notices},
    socket,
};
use crate::{
    Error, Result,
    delivery::Presenter,
    model::{BatchId, Path, SessionKey},
    ops::{
        pass::{Presentation, Route, Summary},
        turn::TurnEvent,
    },
};

/// How often a thread that cannot take its mail is tried again.
const RECHECK: Duration = Duration::from_secs(2);

/// Presents to one Codex thread.
#[derive(Debug)]
pub struct CodexPresenter {
    thread: SessionKey,
    server: Server,
    /// The thread's own hook started this, so the thread is open, and its closing is the end.
    hooked: bool,
    way: Way,
    generation: u64,
    events: Vec<TurnEvent>,
    recheck_at: Option<Instant>,
    notices: Notices,
    /// Codex's words for what it last turned down, until it takes a batch or no mail waits.
    refusal: Option<String>,
}

/// Which App Server may have the thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Server {
    /// The shared daemon, if it runs.
    Daemon,
    /// This one, which it is a fault not to reach.
    At(PathBuf),
    /// None that has a socket.
    Private,
}

#[derive(Debug)]
enum Way {
    Untried,
    /// With the reason why the App Server is none.
    Missing(String),
    Server(Box<Link>),
    /// A window has the thread. It is connected to for each batch.
    Desktop(Option<Desktop>),
    /// That window was in a turn. This batch, whose attempt has been counted, is offered until it is taken
    /// or is no longer due to this thread.
    DesktopBusy(BatchId, String),
}

impl CodexPresenter {
    /// Presents to `thread` through the App Server at `socket`, else the one that the environment names, else
    /// the shared daemon or the desktop app. It waits for a thread that is not loaded.
    pub fn new(thread: SessionKey, socket: Option<PathBuf>) -> Self {
        Self {
            thread,
            server: socket.or_else(socket::configured).map_or(Server::Daemon, Server::At),
            hooked: false,
            way: Way::Untried,
            generation: 0,
            events: Vec::new(),
            recheck_at: None,
            notices: Notices::default(),
            refusal: None,
        }
    }

    /// For a thread whose hook has just run in `server`.
    pub(super) fn hooked(thread: SessionKey, server: Server) -> Self {
        Self { server, hooked: true, ..Self::new(thread, None) }
    }

    /// Looks for the thread, as the coordinator otherwise does when it starts.
    ///
    /// Fails only for one that can never be a destination: unknown, archived or a subagent.
    pub async fn connect(&mut self) -> Result<()> {
        self.way = match self.ask_server().await? {
            Ok((server, status)) if status != ThreadStatus::NotLoaded => self.link(server, status),
            elsewhere => match (self.ask_desktop().await, elsewhere) {
                (Some(desktop), _) => Way::Desktop(Some(desktop)),
                (None, Ok((server, status))) if !self.hooked => self.link(server, status),
                (None, Ok(_)) => Way::Missing("the thread is open in another process".into()),
                (None, Err(why)) => Way::Missing(why.to_string()),
            },
        };
        Ok(())
    }

    async fn ask_server(&self) -> Result<Result<(AppServer, ThreadStatus), CallError>> {
        let socket = match &self.server {
            Server::Daemon => socket::daemon(),
            Server::At(socket) => socket.clone(),
            Server::Private => return Ok(Err(CallError::lost("this process has no socket"))),
        };
        let mut server = match AppServer::connect(&socket).await {
            Ok(server) => server,
            Err(error) => return Ok(Err(error)),
        };
        match server.thread(&self.thread).await {
            Ok(thread) => {
                thread.unfitness().map_or(Ok(Ok((server, thread.status))), |why| Err(self.unfit(why)))
            }
            Err(CallError::Refused(why)) if !self.hooked => {
                Err(self
                    .unfit(&format!("is unknown to the App Server ({why}); /status in Codex shows its id")))
            }
            Err(error) => Ok(Err(error)),
        }
    }

    async fn ask_desktop(&self) -> Option<Desktop> {
        match self.server {
            Server::At(_) => None,
            Server::Daemon | Server::Private => Desktop::find(&self.thread).await,
        }
    }

    fn link(&self, server: AppServer, status: ThreadStatus) -> Way {
        Way::Server(Box::new(Link::new(server, self.thread.clone(), status)))
    }

    fn unfit(&self, why: &str) -> Error {
        Error::Undeliverable(format!("Codex thread {} {why}", self.thread))
    }

    /// Gives up a way that has gone silent. It is looked for again only when mail is due, for the reason
    /// that [`AppServer::connect`] gives.
    fn fail(&mut self, error: CallError) -> Error {
        match &error {
            CallError::Refused(why) => self.refusal = Some(why.clone()),
            CallError::Lost(_) => {
                // Nothing else would report the end of a turn that the server was running.
                if let Way::Server(_) = mem::replace(&mut self.way, Way::Missing(error.to_string())) {
                    self.events.push(TurnEvent::Ended);
                }
            }
        }
        error.into()
    }

    async fn offer(&mut self, desktop: Option<Desktop>, batch: BatchId, text: String) -> Result<()> {
        let offer = match desktop {
            Some(desktop) => desktop.offer(&self.thread, &text).await,
            None => Err(CallError::lost("no window has the thread open")),
        };
        self.way = Way::Desktop(None);
        match offer.map_err(|error| self.fail(error))? {
            Offer::Taken => {
                self.events.push(TurnEvent::Began { typed: false, end_is_reported: false });
                self.refusal = None;
            }
            Offer::Busy => {
                self.recheck_at = Some(Instant::now() + RECHECK);
                self.way = Way::DesktopBusy(batch, text);
            }
        }
        Ok(())
    }
}

impl Presenter for CodexPresenter {
    async fn catch_up(&mut self) -> Result<Vec<TurnEvent>> {
        if matches!(self.way, Way::Untried) {
            self.connect().await?;
        }
        if let Way::Server(link) = &mut self.way {
            let was_loaded = link.is_loaded();
            match link.catch_up(&mut self.events).await.map(|()| link.is_loaded()) {
                Ok(false) if self.hooked => return Err(self.unfit("has closed")),
                Ok(is_loaded) => self.generation += u64::from(is_loaded && !was_loaded),
                Err(error) => {
                    let error = self.fail(error);
                    tracing::warn!(%error, "cannot follow the thread");
                }
            }
        }
        Ok(mem::take(&mut self.events))
    }

    fn route(&mut self) -> Route {
        let (path, open) = match &self.way {
            Way::Server(link) if link.is_loaded() => (Some(Path::CodexAppServer), !link.is_resting()),
            Way::Desktop(desktop) => (Some(Path::CodexDesktop), desktop.is_some()),
            Way::DesktopBusy(..) => (Some(Path::CodexDesktop), false),
            Way::Missing(_) if self.hooked => (Some(Path::Poll), false),
            Way::Untried | Way::Missing(_) | Way::Server(_) => (None, false),
        };
        Route { path, layout: LAYOUT, open, generation: self.generation }
    }

    async fn present(&mut self, presentation: &Presentation) -> Result<()> {
        match &mut self.way {
            Way::Server(link) => {
                let observed = link.present(presentation).await.map_err(|error| self.fail(error))?;
                self.events.extend(observed);
                self.refusal = None;
                Ok(())
            }
            Way::Desktop(desktop) => {
                let desktop = desktop.take();
                self.offer(desktop, presentation.mail.id, presentation.rendered.text.clone()).await
            }
            Way::Untried | Way::Missing(_) | Way::DesktopBusy(..) => unreachable!("the route is closed"),
        }
    }

    async fn changed(&mut self) {
        match &mut self.way {
            Way::Server(link) => return link.changed().await,
            Way::Desktop(unused) => *unused = None,
            Way::Untried | Way::Missing(_) | Way::DesktopBusy(..) => {}
        }
        match OptionFuture::from(self.recheck_at.map(time::sleep_until)).await {
            Some(()) => self.recheck_at = None,
            None => std::future::pending().await,
        }
    }

    async fn open(&mut self) -> Result<()> {
        if matches!(self.way, Way::Missing(_) | Way::Desktop(None)) {
            self.connect().await?;
        }
        if matches!(self.way, Way::Missing(_)) {
            if self.hooked && self.notices.take_due(Instant::now()) {
                notice::queue(&self.thread).await;
            }
            let now = Instant::now();
            let reconnect_at = matches!(self.server, Server::At(_)).then_some(now + RECHECK);
            self.recheck_at =
                self.notices.due_at(now).filter(|_| self.hooked).into_iter().chain(reconnect_at).min();
        }
        Ok(())
    }

    async fn brief(&mut self, summary: &Summary) {
        self.notices.follow(summary);
        self.refusal.take_if(|_| summary.open.is_empty() && summary.needs_review == 0);
        let Way::DesktopBusy(batch, text) = &self.way else { return };
        if !summary.open.contains(batch) {
            self.way = Way::Desktop(None);
        } else if self.recheck_at.is_none() {
            let (batch, text, desktop) = (*batch, text.clone(), self.ask_desktop().await);
            if let Err(error) = self.offer(desktop, batch, text).await {
                tracing::warn!(%error, "the desktop app did not take a batch");
            }
            // The route that this pass saw is out of date.
            self.recheck_at.get_or_insert_with(Instant::now);
        }
    }

    fn trouble(&self) -> Option<Error> {
        let (code, message) = match (&self.way, &self.server) {
            (Way::Missing(why), Server::At(socket)) => {
                let address = format!("unix://{}", socket.display());
                let fix = format!("run `codex app-server --listen {address}` and `codex --remote {address}`");
                ("codex_daemon_required", format!("{why}; {fix}"))
            }
            (Way::Missing(why), _) if !self.hooked => {
                (UNAVAILABLE.0, format!("{why}; open the thread with plain `codex resume`"))
            }
            (Way::Server(link), _) if !link.is_loaded() => {
                let fix = format!("mail waits for `codex resume {}`", self.thread);
                ("codex_thread_not_loaded", format!("the Codex thread is not loaded; {fix}"))
            }
            _ => return self.refusal.clone().map(|why| CallError::Refused(why).into()),
        };
        Some(Error::other(code, message))
    }

    fn caveat(&self) -> Option<(&'static str, &'static str)> {
        (self.hooked && matches!(self.way, Way::Missing(_))).then_some(UNAVAILABLE)
    }
}
