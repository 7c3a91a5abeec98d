//! The relay's loops: one publishes what is due, one takes in what comes, and one starts both again.

use std::{convert::Infallible, time::Duration};

use async_nats::jetstream::{consumer::pull, stream::Stream};
use futures_util::StreamExt;
use tokio::time::{Instant, sleep};

use super::{
    Server,
    seal::Keys,
    server::{birth, refusal},
};
use crate::{
    Error, Result,
    delivery::{Backoff, Desk},
    model::relay::Membership,
    ops::{
        Caller, Engine, Operation,
        relay::{Collect, Collected, Connected, GetMembership, Published, Receive},
    },
    os::{
        Home,
        bell::{AsyncBell, Bell, Topic},
        program::Program,
        relay_lock::RelayLock,
    },
};

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(4));
/// Mail leaves at once. Receipts and confirmations collect for this long, so that many share an envelope.
const RECEIPTS: Duration = Duration::from_millis(100);
/// The same for changes to the directory, which cost more to find.
const DIRECTORY: Duration = Duration::from_millis(500);

/// Serves the machine until `stop`, until it is out of the relay, or until `program` is replaced.
pub async fn run(
    mut engine: Engine,
    lock: RelayLock,
    program: Option<Program>,
    stop: impl Future,
) -> Result<()> {
    let membership = engine.perform(&Caller::TERMINAL, GetMembership)?;
    let relay =
        Relay { keys: Keys::derive(&membership.seed), desk: Desk::new(engine), membership, lock, program };
    tokio::select! {
        error = relay.persevere() => Err(error),
        _ = stop => Ok(()),
    }
}

struct Relay {
    desk: Desk,
    membership: Membership,
    keys: Keys,
    lock: RelayLock,
    program: Option<Program>,
}

impl Relay {
    /// Tries again after every failure but the end of the membership, which it returns.
    async fn persevere(&self) -> Error {
        let (mut server, mut backoff) = (None, BACKOFF);
        loop {
            let began = Instant::now();
            let Err(error) = self.serve(&mut server).await;
            match self.perform(GetMembership).await {
                Ok(membership) if membership.key != self.membership.key => return Error::Superseded,
                Err(end) if !end.is_from_the_store() => return end,
                _ => {}
            }
            backoff.reset_if_lasted(began);
            let fault = error.to_string();
            if backoff.is_news(&fault) {
                tracing::warn!(code = error.code(), error = ?fault, "the relay is down");
            }
            self.lock.note(false, Some(fault));
            sleep(backoff.next_wait()).await;
        }
    }

    /// The connection is kept from one try to the next, since it knows the rest of the cluster.
    async fn serve(&self, server: &mut Option<Server>) -> Result<Infallible> {
        let Membership { endpoint, founder, replicas, key, .. } = &self.membership;
        server.take_if(|server| server.was_refused());
        let server = match server {
            Some(server) => server,
            None => server.insert(Server::connect(endpoint, *founder).await?),
        };
        let carry = async {
            let stream = server.stream(*replicas).await?;
            let inbox = server.inbox(&stream, *key).await?;
            self.lock.note(true, None);
            self.perform(Connected(birth(&stream))).await?;
            tokio::select! {
                failed = self.send(server, &stream) => failed,
                failed = self.receive(inbox) => failed,
            }
        };
        tokio::select! {
            biased;
            lost = server.lost() => Err(lost),
            failed = carry => failed,
        }
    }

    async fn send(&self, server: &Server, stream: &Stream) -> Result<Infallible> {
        let (mut receipts, mut listing) = (Chore::every(RECEIPTS), Chore::every(DIRECTORY));
        let (mut directory, mut bell) = (Vec::new(), self.bell()?);
        loop {
            if !bell.is_hung() {
                bell = self.bell()?;
            }
            let collect = Collect {
                key: self.membership.key,
                thorough: receipts.begin(),
                directory: listing.begin().then(|| directory.clone()),
            };
            let Collected { posts, directory: newer, rest } = self.perform(collect).await?;
            directory = newer.unwrap_or(directory);
            if !posts.is_empty() {
                // A commit is visible before it is durable. Were one published and then lost with the
                // power, its number would be given to another message.
                let (synced, sealed) =
                    tokio::join!(biased; self.desk.call(Engine::sync), async { self.keys.seal_all(&posts) });
                synced?;
                server.publish(stream, sealed).await?;
                if self.perform(Published(posts)).await? {
                    continue;
                }
            }
            let rest = rest.max(RECEIPTS).min(receipts.owed_in()).min(listing.owed_in());
            bell.wait(rest).await;
        }
    }

    async fn receive(&self, inbox: pull::Stream) -> Result<Infallible> {
        let mut inbox = inbox.ready_chunks(64);
        while let Some(chunk) = inbox.next().await {
            let messages: Vec<_> =
                chunk.into_iter().collect::<Result<_, _>>().map_err(refusal("hand out mail"))?;
            let arrivals = messages.iter().map(|message| self.keys.open(message.payload.to_vec())).collect();
            // This returns after the sync, so the server forgets nothing that could still be lost here.
            self.perform(Receive(arrivals)).await?;
            for message in messages {
                message.ack().await.map_err(refusal("take an acknowledgment"))?;
            }
        }
        Err(refusal("hand out mail")("the inbox was closed"))
    }

    fn bell(&self) -> Result<AsyncBell> {
        Bell::for_topic(self.home()?, Topic::Everything)?.into_async()
    }

    /// Fails if it has been deleted, since using it would make it anew.
    fn home(&self) -> Result<&Home> {
        self.lock.is_in_place().then(|| self.desk.home()).ok_or(Error::RelayNotJoined)
    }

    async fn perform<O: Operation<Output: Send> + Send + 'static>(&self, operation: O) -> Result<O::Output> {
        self.home()?;
        if self.program.as_ref().is_some_and(Program::is_replaced) {
            return Err(Error::Superseded);
        }
        self.desk.perform(&Caller::TERMINAL, operation).await
    }
}

/// Work that follows every wake, but no oftener than its period.
struct Chore {
    period: Duration,
    next: Instant,
    owed: bool,
}

impl Chore {
    fn every(period: Duration) -> Self {
        Self { period, next: Instant::now(), owed: false }
    }

    /// Whether to do it now.
    fn begin(&mut self) -> bool {
        let now = Instant::now();
        self.owed = now < self.next;
        if !self.owed {
            self.next = now + self.period;
        }
        !self.owed
    }

    fn owed_in(&self) -> Duration {
        if self.owed { self.next.saturating_duration_since(Instant::now()) } else { Duration::MAX }
    }
}
