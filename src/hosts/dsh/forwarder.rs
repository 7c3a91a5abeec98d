//! The loop between the store and DSH. It keeps nothing that matters in memory, so it may be
//! dropped at any point, and each connection starts by catching up.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    Client,
    follower::{Follower, Link, Sight},
    mux::{Frame, Item, Mux},
    unreachable,
};
use crate::{
    Error, Result,
    delivery::{Backoff, Desk},
    model::{SessionKey, talk::Prompt},
    ops::{
        Caller,
        talk::{Duties, Duty, ForgoStops},
    },
    os::bell::{self, AsyncBell, Bell, Topic},
};

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(4));

/// How long a forwarder stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    Stopped,
    /// It has caught up, or DSH is away, and nothing that was asked for is left to do.
    Idle,
}

/// Forwards, through every failure that may pass. The caller holds the lock.
pub async fn run(desk: &Desk, until: Until) -> Result<()> {
    let changes = Bell::for_topic(desk.home(), Topic::Seats)?.into_async()?;
    let mut backoff = BACKOFF;
    loop {
        let began = Instant::now();
        let wait = match serve(desk, &changes, until).await {
            Ok(()) if until == Until::Idle => return Ok(()),
            Ok(()) => Duration::MAX,
            Err(error @ Error::StoreTooNew { .. }) => return Err(error),
            Err(error) => {
                backoff.reset_if_lasted(began);
                if backoff.is_news(error.code()) {
                    tracing::warn!(code = error.code(), %error, "forwarding failed");
                }
                if until == Until::Idle && !is_needed(desk).await? {
                    return Ok(());
                }
                backoff.next_wait()
            }
        };
        changes.wait(wait).await;
    }
}

/// Whether anything has been asked for that is not yet done.
pub async fn is_needed(desk: &Desk) -> Result<bool> {
    Ok(desk.perform(&Caller::TERMINAL, Duties).await?.iter().any(Duty::is_outstanding))
}

/// Serves until a connection fails or there is no reason to stay.
async fn serve(desk: &Desk, changes: &AsyncBell, until: Until) -> Result<()> {
    while !desk.perform(&Caller::TERMINAL, Duties).await?.is_empty() {
        serve_one_connection(desk, changes, until).await?;
        if until == Until::Idle {
            break;
        }
    }
    Ok(())
}

async fn serve_one_connection(desk: &Desk, changes: &AsyncBell, until: Until) -> Result<()> {
    let link = Link { desk: desk.clone(), client: Client::new(desk.home()), bell: bell::new_id() };
    let mux = match link.client.connect().await {
        Ok(mux) => mux,
        Err(error) => return link.perform(ForgoStops).await.and(Err(error)),
    };
    let mail = Bell::for_coordinator(desk.home(), &link.bell)?.into_async()?;
    let mut connection = Connection { link, mux, followers: Vec::new(), prompts: Vec::new() };
    while connection.tend(until).await? {
        let settle_at = connection.followers.iter().filter_map(|follower| follower.settle_at).min();
        loop {
            let sleep = settle_at.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            let frame = tokio::select! {
                // What DSH has said comes first, since it may show that a conversation is busy.
                biased;
                frame = connection.mux.next() => frame?,
                () = mail.wait(sleep) => break,
                () = changes.wait(sleep) => break,
            };
            if connection.receive(frame).await? {
                break;
            }
        }
    }
    Ok(())
}

struct Connection {
    link: Link,
    mux: Mux,
    followers: Vec<Follower>,
    /// All that are open, since any conversation may yet be bound.
    prompts: Vec<(SessionKey, Prompt)>,
}

impl Connection {
    /// Does what the store asks for. Returns whether there is a reason to stay.
    async fn tend(&mut self, until: Until) -> Result<bool> {
        let duties = self.link.perform(Duties).await?;
        for duty in &duties {
            let conversation = &duty.binding.conversation;
            match self.followers.iter_mut().find(|follower| follower.conversation == *conversation) {
                Some(follower) => {
                    if std::mem::replace(&mut follower.route, duty.binding.route) != duty.binding.route {
                        follower.report(&self.prompts, &self.link).await?;
                    }
                    let tended = follower.tend(duty, &self.mux, &self.link).await;
                    follower.contain(tended, &self.mux, &self.link).await?;
                }
                None => {
                    self.mux.follow(conversation);
                    self.followers.push(Follower::new(&duty.binding));
                }
            }
        }
        // Streams end with their connection, and the next one leaves a completed conversation out.
        if self.followers.len() > duties.len() {
            return Ok(false);
        }
        let catching_up = self.followers.iter().any(|follower| follower.sight == Sight::Awaited);
        Ok(until == Until::Stopped || catching_up || duties.iter().any(Duty::is_outstanding))
    }

    /// Returns whether there may now be something to do.
    async fn receive(&mut self, frame: Frame) -> Result<bool> {
        let Self { link, mux, followers, prompts } = self;
        let (conversation, frame) = match frame {
            Frame::Item { value: Item::Waterfall(asked), .. } => {
                let conversation = asked.agent_id.clone();
                prompts.push((conversation.clone(), asked.into_prompt()));
                (conversation, None)
            }
            Frame::Item { value: Item::Cancel { event_id }, .. } => {
                let Some(at) = prompts.iter().position(|(_, it)| it.id() == event_id) else {
                    return Ok(false);
                };
                (prompts.remove(at).0, None)
            }
            Frame::Item { stream_id, value } => (stream_id, Some(Ok(value))),
            Frame::Error { stream_id, error } => (stream_id, Some(Err(Error::from(error)))),
            Frame::End { stream_id } => (stream_id, Some(Err(unreachable("it closed a conversation's log")))),
            Frame::Other => return Ok(false),
        };
        let Some(follower) = followers.iter_mut().find(|it| it.conversation == conversation) else {
            return Ok(false);
        };
        match frame {
            None => {}
            // It was on its way when the stream was closed.
            Some(_) if follower.sight == Sight::Failed => return Ok(false),
            Some(Ok(Item::Snapshot { cursor, page })) => {
                let caught_up = follower.catch_up(page, cursor, link).await;
                follower.contain(caught_up, mux, link).await?;
            }
            Some(Ok(Item::Event { event })) if follower.sight != Sight::Awaited => {
                return follower.read(&event, link).await;
            }
            Some(Ok(_)) => return Ok(false),
            Some(Err(error)) if follower.sight == Sight::Awaited => {
                follower.fail_to_open(&error, link).await?
            }
            Some(Err(error)) => return Err(error),
        }
        follower.report(prompts, link).await.map(|()| true)
    }
}
