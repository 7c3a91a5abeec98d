//! One thread, followed and written to through the App Server that has it.
//!
//! It does not subscribe, which would keep the thread loaded and bring the user's approvals here.

use std::mem;

use futures_util::{FutureExt, future::OptionFuture};
use tokio::time::{self, Instant};

use super::{
    app_server::{AppServer, CallError, ThreadStatus, Wake},
    lease::Lease,
};
use crate::{
    model::SessionKey,
    ops::{pass::Presentation, turn::TurnEvent},
};

#[derive(Debug)]
pub(super) struct Link {
    server: AppServer,
    thread: SessionKey,
    status: ThreadStatus,
    /// What [`Self::changed`] received.
    news: Option<Result<ThreadStatus, CallError>>,
    lease: Lease,
    resting_until: Option<Instant>,
    /// The next turn to begin is one that mail started.
    woke: bool,
    /// Mail was injected during a compaction, and nothing has asked the model to read it.
    owes_wake: bool,
    /// The last turn that the user stopped, and whether they have started none since.
    stopped: Option<String>,
    is_stopped: bool,
}

impl Link {
    pub fn new(server: AppServer, thread: SessionKey, status: ThreadStatus) -> Self {
        Self {
            server,
            thread,
            status: ThreadStatus::NotLoaded,
            news: Some(Ok(status)),
            lease: Lease::default(),
            resting_until: None,
            woke: false,
            owes_wake: false,
            stopped: None,
            is_stopped: false,
        }
    }

    pub fn is_loaded(&self) -> bool {
        self.status != ThreadStatus::NotLoaded
    }

    /// Whether the thread is being given time to unload.
    pub fn is_resting(&self) -> bool {
        self.resting_until.is_some()
    }

    /// Resolves when there is something to catch up on. Cancel-safe.
    pub async fn changed(&mut self) {
        if self.news.is_none() {
            tokio::select! {
                news = self.server.next_status(&self.thread) => self.news = Some(news),
                Some(()) = OptionFuture::from(self.resting_until.map(time::sleep_until)) => {}
            }
        }
    }

    /// Adds to `events` all that the server has reported so far.
    pub async fn catch_up(&mut self, events: &mut Vec<TurnEvent>) -> Result<(), CallError> {
        while let Some(news) =
            self.news.take().or_else(|| self.server.next_status(&self.thread).now_or_never())
        {
            events.extend(self.follow(news?).await?);
        }
        if self.status == ThreadStatus::Idle && mem::take(&mut self.owes_wake) && !self.is_stopped {
            self.wake().await?;
        }
        self.resting_until = self.lease.rest(Instant::now());
        Ok(())
    }

    /// Gives the event that shows the batch in the conversation, if it is there already.
    pub async fn present(&mut self, presentation: &Presentation) -> Result<Option<TurnEvent>, CallError> {
        // During a turn it waits in memory, where Esc discards it.
        let was_idle = self.status != ThreadStatus::Active && !self.woke;
        self.server.inject(&self.thread, &presentation.rendered.text).await?;
        let started = presentation.wakes && self.wake().await? == Wake::Started;
        Ok((was_idle && started).then(|| TurnEvent::Observed(vec![presentation.mail.id])))
    }

    async fn wake(&mut self) -> Result<Wake, CallError> {
        let wake = self.server.wake(&self.thread).await?;
        self.owes_wake = wake == Wake::Deferred;
        self.woke |= wake == Wake::Started;
        Ok(wake)
    }

    async fn follow(&mut self, status: ThreadStatus) -> Result<Option<TurnEvent>, CallError> {
        let before = mem::replace(&mut self.status, status);
        Ok(match status {
            _ if status == before => None,
            ThreadStatus::Active => {
                let by_a_client = !mem::take(&mut self.woke);
                if by_a_client {
                    self.lease.renew();
                } else {
                    self.lease.woke(Instant::now());
                }
                // Only a hook can tell a typed prompt, but a seat that has no hooks must not be held for ever.
                let typed = mem::take(&mut self.is_stopped) && by_a_client;
                Some(TurnEvent::Began { typed, end_is_reported: true })
            }
            ThreadStatus::Idle => {
                self.lease.idle(Instant::now());
                let stopped = before == ThreadStatus::Active && self.was_just_stopped().await?;
                Some(if stopped { TurnEvent::Interrupted { discards: true } } else { TurnEvent::Ended })
            }
            ThreadStatus::SystemError => {
                self.lease.idle(Instant::now());
                Some(TurnEvent::Failed)
            }
            ThreadStatus::NotLoaded => {
                self.lease.renew();
                Some(TurnEvent::Ended)
            }
        })
    }

    /// A stopped turn ends in plain `idle`, and only its record tells.
    async fn was_just_stopped(&mut self) -> Result<bool, CallError> {
        let turn = match self.server.stopped_turn(&self.thread).await {
            // A thread that is not saved has no record.
            Err(CallError::Refused(_)) => None,
            turn => turn?,
        };
        self.is_stopped = turn.is_some() && turn != self.stopped;
        self.stopped = turn;
        Ok(self.is_stopped)
    }
}
