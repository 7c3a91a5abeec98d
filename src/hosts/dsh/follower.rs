//! One conversation, for the life of one connection: its log goes to the store, its tasks to DSH.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    Client,
    log::{Event, Page, Reader},
    mux::Mux,
};
use crate::{
    Error, Result,
    delivery::Desk,
    model::{
        AgentId, BellId, Message, MessageId, SessionKey,
        talk::{Binding, Prompt, ReturnRoute, TaskTag},
    },
    ops::{
        Caller, Operation,
        talk::{Conclude, Duty, Fate, Hear, NoteError, Prompts, TakeTask, Watch},
    },
};

/// How long an idle DSH is given to start a task before the task's absence from its log counts.
/// It may still be reading a request from a forwarder that has since died.
const SETTLE: Duration = Duration::from_secs(2);
const REOPEN: Duration = Duration::from_secs(5);

/// What all followers of one connection share.
pub struct Link {
    pub desk: Desk,
    pub client: Client,
    /// Held for as long as the connection lasts.
    pub bell: BellId,
}

impl Link {
    pub async fn perform<O: Operation<Output: Send> + Send + 'static>(
        &self,
        operation: O,
    ) -> Result<O::Output> {
        self.desk.perform(&Caller::TERMINAL, operation).await
    }
}

/// How much is known of a conversation's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// Its snapshot has been asked for.
    Awaited,
    /// Every event up to this one has been dealt with.
    Through(i64),
    /// DSH failed a call about it just now. It is opened again, and tasks wait.
    Failed,
    /// DSH has no such conversation.
    Gone,
}

pub struct Follower {
    agent: AgentId,
    pub conversation: SessionKey,
    pub sight: Sight,
    /// When to look again at a log that failed to open, or at a task that has started no turn.
    pub settle_at: Option<Instant>,
    /// The return route as it was last seen. Another has yet to be told what is open.
    pub route: Option<ReturnRoute>,
    caught_up_from: u32,
    reader: Reader,
    /// Whether it was busy when the store was last told.
    shown_busy: Option<bool>,
    /// The task that DSH accepted on this connection.
    accepted: Option<MessageId>,
    cancelled_turn: Option<u32>,
}

impl Follower {
    pub fn new(binding: &Binding) -> Self {
        Self {
            agent: binding.agent,
            conversation: binding.conversation.clone(),
            sight: Sight::Awaited,
            settle_at: None,
            route: binding.route,
            caught_up_from: binding.last_turn,
            reader: Reader::default(),
            shown_busy: None,
            accepted: None,
            cancelled_turn: None,
        }
    }

    /// Deals with all that happened since the last turn that the store knows of.
    pub async fn catch_up(&mut self, snapshot: Page, through: i64, link: &Link) -> Result<()> {
        let from = self.caught_up_from;
        let log =
            link.client.extend(&self.conversation, snapshot, through, |page| page.reaches(from)).await?;
        for event in log.after(from) {
            self.read(event, link).await?;
        }
        self.sight = Sight::Through(through);
        Ok(())
    }

    /// Notes that DSH did not open the log, which must not hold up the other conversations.
    pub async fn fail_to_open(&mut self, error: &Error, link: &Link) -> Result<()> {
        if let Error::UnknownConversation(_) = error {
            self.sight = Sight::Gone;
            return link.perform(NoteError { agent: self.agent, error: error.to_string() }).await;
        }
        self.start_over(error, link).await
    }

    /// Keeps to this conversation a failure of a call about it. Any other ends the connection.
    pub async fn contain(&mut self, outcome: Result<()>, mux: &Mux, link: &Link) -> Result<()> {
        match outcome {
            Err(error) if is_refusal(&error) || matches!(error, Error::DshProtocol(_)) => {
                mux.unfollow(&self.conversation);
                self.start_over(&error, link).await
            }
            outcome => outcome,
        }
    }

    async fn start_over(&mut self, error: &Error, link: &Link) -> Result<()> {
        (self.sight, self.settle_at) = (Sight::Failed, Some(Instant::now() + REOPEN));
        link.perform(NoteError { agent: self.agent, error: error.to_string() }).await
    }

    /// Deals with the next event. Returns whether there may now be something to do.
    pub async fn read(&mut self, event: &Event, link: &Link) -> Result<bool> {
        let before = self.reader.turn;
        if let Some(news) = self.reader.read(event) {
            link.perform(Hear { agent: self.agent, at: event.at(), news }).await?;
        }
        (self.sight, self.settle_at) =
            (Sight::Through(event.seq), self.settle_at.map(|_| Instant::now() + SETTLE));
        Ok(self.reader.turn != before)
    }

    /// Tells the store of all that the conversation now waits on.
    pub async fn report(&self, prompts: &[(SessionKey, Prompt)], link: &Link) -> Result<()> {
        if matches!(self.sight, Sight::Awaited | Sight::Failed) {
            return Ok(());
        }
        let own = prompts.iter().filter(|(conversation, _)| *conversation == self.conversation);
        link.perform(Prompts { agent: self.agent, open: own.map(|(_, prompt)| prompt.clone()).collect() })
            .await
    }

    /// Does what the store asks for and DSH's state allows. Each change to the store rings again.
    pub async fn tend(&mut self, duty: &Duty, mux: &Mux, link: &Link) -> Result<()> {
        if self.sight == Sight::Failed && self.settle_at.take_if(|at| *at <= Instant::now()).is_some() {
            *self = Self::new(&duty.binding);
            mux.follow(&self.conversation);
        }
        if matches!(self.sight, Sight::Awaited | Sight::Failed) {
            return Ok(());
        }
        let (turn, stopping) = (self.reader.turn.map(|(turn, _)| turn), duty.binding.stopping);
        let (agent, busy) = (self.agent, turn.is_some());
        if self.shown_busy.replace(busy) != Some(busy) || (stopping && !busy && duty.task.is_none()) {
            link.perform(Watch { agent, bell: link.bell.clone(), busy }).await?;
        }
        let settle_at = self.settle_at.take();
        match &duty.task {
            _ if busy && stopping && self.cancelled_turn != turn => {
                self.cancelled_turn = turn;
                link.client.cancel(&self.conversation).await
            }
            _ if busy => Ok(()),
            Some(task) if settle_at.is_some_and(|at| at <= Instant::now()) => self.settle(task, link).await,
            Some(_) => {
                self.settle_at = settle_at.or(Some(Instant::now() + SETTLE));
                Ok(())
            }
            None if duty.has_next => self.send_next(link).await,
            None => Ok(()),
        }
    }

    /// A failure that leaves the task's fate open has the log read again, and the task stays `unknown`.
    async fn send_next(&mut self, link: &Link) -> Result<()> {
        let Some(task) = link.perform(TakeTask(self.agent)).await? else { return Ok(()) };
        if self.sight == Sight::Gone {
            return self.settle(&task, link).await;
        }
        let fate = match link.client.prompt(&self.conversation, &task).await {
            Ok(()) => Fate::Accepted,
            Err(error) if is_refusal(&error) => Fate::Refused(error.to_string()),
            Err(error) => return Err(error),
        };
        self.accepted = matches!(fate, Fate::Accepted).then_some(task.id);
        link.perform(Conclude { agent: self.agent, fate }).await
    }

    /// Decides on a task that an idle DSH has not started.
    async fn settle(&mut self, task: &Message, link: &Link) -> Result<()> {
        let fate = match self.sight {
            Sight::Through(seq) => {
                let now = link.client.projections(&self.conversation).await?;
                let removed = match now.queued(TaskTag::of(task)) {
                    _ if now.as_of_seq != seq => None,
                    // After a restart or a Stop, DSH would run it only when someone else next prompts.
                    Some(item) => match link.client.unqueue(&self.conversation, item).await {
                        Err(error) if is_refusal(&error) => None,
                        done => done.map(|()| Some(true))?,
                    },
                    None => Some(false),
                };
                match removed {
                    None => {
                        self.settle_at = Some(Instant::now() + SETTLE);
                        return Ok(());
                    }
                    Some(false) if self.accepted == Some(task.id) => {
                        Fate::Refused("it left DSH's queue without being run".into())
                    }
                    Some(_) => Fate::Missing,
                }
            }
            _ => Fate::Refused("it no longer has the conversation".into()),
        };
        link.perform(Conclude { agent: self.agent, fate }).await
    }
}

fn is_refusal(error: &Error) -> bool {
    matches!(error, Error::DshRefused(_) | Error::UnknownConversation(_))
}
