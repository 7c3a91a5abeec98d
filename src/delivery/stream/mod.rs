//! The stream: a WebSocket on loopback that one subscriber at a time holds, by ticket.

mod gate;

use std::{collections::VecDeque, net::Ipv4Addr, time::Duration};

use axum::extract::ws::{CloseFrame, Message, WebSocket};
use futures_util::FutureExt;
use tokio::{net::TcpListener, sync::mpsc, task::JoinSet, time::timeout};

use super::Desk;
use crate::{
    Error, Result,
    model::{AgentId, Path, SeatKey},
};

/// A subscriber that takes no frame for this long is dropped.
const WRITE_TIMEOUT: Duration = Duration::from_secs(3);
/// Claude Code kills its servers 500 ms after it first asks them to stop.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(200);

/// Why a socket is closed. The model reads the reason, so each says what to do.
#[derive(Clone, Copy)]
struct Farewell(u16, &'static str);

const REPLACED: Farewell = Farewell(4003, "a newer socket took over; do not arm again");
const AGENT_CHANGED: Farewell = Farewell(4005, "this session's agent changed; get a new ticket");
const STOPPING: Farewell = Farewell(1012, "the channel process is stopping");

/// A socket whose ticket was good.
struct Subscriber {
    socket: WebSocket,
    path: Path,
    agent: AgentId,
}

impl Subscriber {
    /// Resolves when the peer has gone. What it sends is discarded.
    async fn gone(&mut self) {
        while let Some(Ok(frame)) = self.socket.recv().await {
            if matches!(frame, Message::Close(_)) {
                break;
            }
        }
    }

    /// Waits for the peer's answer, since closing with input unread would reset the connection.
    async fn close(mut self, Farewell(code, reason): Farewell) {
        let _ = timeout(CLOSE_TIMEOUT, async {
            let _ = self.socket.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await;
            while let Some(Ok(_)) = self.socket.recv().await {}
        })
        .await;
    }
}

/// One seat's stream. Dropping it stops the server.
pub struct Stream {
    url: String,
    arrivals: mpsc::Receiver<Subscriber>,
    holder: Option<Subscriber>,
    /// Mods wait their turn: evicting a Monitor would wake the model for nothing.
    waiting: VecDeque<Subscriber>,
    generation: u64,
    tasks: JoinSet<()>,
}

impl Stream {
    /// Starts serving on a free loopback port.
    pub async fn listen(desk: Desk, seat: SeatKey) -> Result<Self> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Error::io("listen on loopback"))?;
        let address = listener.local_addr().map_err(Error::io("listen on loopback"))?;
        let (admitted, arrivals) = mpsc::channel(4);
        let mut tasks = JoinSet::new();
        tasks.spawn(gate::serve(listener, gate::Gate { desk, seat, admitted }));
        let url = format!("ws://{address}{}", gate::PATH);
        Ok(Self { url, arrivals, holder: None, waiting: VecDeque::new(), generation: 0, tasks })
    }

    /// Where it is served.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The kind of subscriber that holds it.
    pub fn subscriber(&self) -> Option<Path> {
        self.holder.as_ref().map(|holder| holder.path)
    }

    /// How many subscribers have held it.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// Resolves when a subscriber has come or gone. Cancel-safe.
    pub async fn changed(&mut self) {
        let gone = async {
            match &mut self.holder {
                Some(holder) => holder.gone().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            Some(arrival) = self.arrivals.recv() => self.admit(arrival),
            () = gone => self.dismiss(STOPPING),
        }
    }

    /// Writes a frame to the holder, and drops one that does not take it.
    pub async fn send(&mut self, text: String) {
        let Some(holder) = &mut self.holder else { return };
        if !matches!(timeout(WRITE_TIMEOUT, holder.socket.send(text.into())).await, Ok(Ok(()))) {
            tracing::warn!(subscriber = %holder.path, "dropped a socket that took no frame");
            self.holder = None;
            self.promote();
        }
    }

    /// Closes the sockets that were admitted for any other agent.
    pub fn keep_only(&mut self, agent: Option<AgentId>) {
        let is_stale = |subscriber: &Subscriber| Some(subscriber.agent) != agent;
        let (stale, waiting) = self.waiting.drain(..).partition(is_stale);
        self.waiting = waiting;
        stale.into_iter().for_each(|subscriber| self.close(subscriber, AGENT_CHANGED));
        if self.holder.as_ref().is_some_and(is_stale) {
            self.dismiss(AGENT_CHANGED);
        }
    }

    /// Tells every subscriber that the process is stopping.
    pub async fn stop(&mut self) {
        let subscribers = self.holder.take().into_iter().chain(self.waiting.drain(..));
        futures_util::future::join_all(subscribers.map(|subscriber| subscriber.close(STOPPING))).await;
    }

    fn admit(&mut self, arrival: Subscriber) {
        tracing::info!(subscriber = %arrival.path, "socket admitted");
        if arrival.path == Path::Mod {
            self.waiting.push_back(arrival);
            self.promote();
        } else {
            self.waiting.push_front(arrival);
            self.dismiss(REPLACED);
        }
    }

    fn dismiss(&mut self, farewell: Farewell) {
        if let Some(holder) = self.holder.take() {
            self.close(holder, farewell);
        }
        self.promote();
    }

    fn promote(&mut self) {
        self.waiting.retain_mut(|subscriber| subscriber.gone().now_or_never().is_none());
        if self.holder.is_none() {
            self.holder = self.waiting.pop_front();
            self.generation += u64::from(self.holder.is_some());
        }
    }

    fn close(&mut self, subscriber: Subscriber, farewell: Farewell) {
        while self.tasks.try_join_next().is_some() {}
        self.tasks.spawn(subscriber.close(farewell));
    }
}
