//! What became of a message, and withdrawing one.

use serde::Serialize;

use super::{Access, Context, Operation};
use crate::{
    Error, Result,
    model::{
        AgentId, Batch, BatchId, Handle, Hold, Lane, MAX_ATTEMPTS, Mailbox, Message, MessageId, MessageState,
        Outcome, Path, Presence, Priority, Seat, Timestamp, relay::Transit,
    },
    os::health,
};

/// Why a `low` message waits although its recipient is online.
pub(super) const WAKES_NOBODY: &str = "low priority: it goes with the next batch or prompt";

/// Where a message stands.
#[derive(Debug)]
pub struct Standing {
    pub state: MessageState,
    /// Set if the state is `held`.
    pub hold: Option<Hold>,
    /// Set if it is for another machine.
    pub transit: Option<Transit>,
    /// Explains the hold or the transit.
    pub reason: Option<String>,
    pub lane: Lane,
    pub batch: Option<Batch>,
    pub recipient: Mailbox,
}

impl Context<'_> {
    /// The message, or an error that says there is none.
    pub fn find_message(&self, id: MessageId) -> Result<Message> {
        self.tx.message(id)?.ok_or_else(|| Error::UnknownMessage(id.to_string()))
    }

    /// Works out a message's state, which is stored nowhere and so cannot go stale.
    pub fn standing(&self, message: &Message) -> Result<Standing> {
        let lane = self.tx.lane(message.lane)?;
        let recipient = self.mailbox(lane.recipient)?;
        let (state, batch) = match message.outcome {
            Some(outcome) => (outcome.into(), None),
            None => {
                let batch = self.tx.batch_holding(lane.id, message.id)?;
                (
                    batch.as_ref().map_or(MessageState::Stored, |it| it.state(&self.config.retry, self.now)),
                    batch,
                )
            }
        };
        let hold = match &recipient.agent.remote {
            Some(remote) => self.hold_abroad(&lane, message.id, remote)?,
            None => recipient.hold_on(&lane, message.id),
        };
        let hold = hold.filter(|&hold| match state {
            MessageState::Stored => true,
            // What was written just before an interrupt did not get in.
            MessageState::Presented => hold == Hold::Interrupted,
            _ => false,
        });
        let (transit, reason) = match &recipient.agent.remote {
            Some(remote) => self.whereabouts(message, remote, state, hold)?,
            None => (None, hold.map(|hold| hold.explain(&message.from, &message.to))),
        };
        Ok(Standing {
            state: hold.map_or(state, |_| MessageState::Held),
            hold,
            transit,
            reason,
            lane,
            batch,
            recipient,
        })
    }

    /// Takes a message that is in no batch out of its lane's backlog or, with no outcome, puts it back.
    pub(super) fn conclude(&self, message: &Message, outcome: Option<Outcome>) -> Result<()> {
        let mut lane = self.tx.lane(message.lane)?;
        match (message.outcome, outcome) {
            (None, Some(_)) => lane.dequeue(message.id, message.priority),
            (Some(_), None) => lane.enqueue(message.id, message.priority),
            _ => {}
        }
        self.tx.save_lane(&lane)?;
        self.tx.set_outcome(message.id, outcome)?;
        self.ring_agent(lane.recipient)?;
        self.ring_agent(lane.sender)
    }

    /// When the oldest message that `recipient` has not acknowledged was sent.
    pub(super) fn oldest_unacknowledged_at(&self, recipient: AgentId) -> Result<Option<Timestamp>> {
        let mut times = Vec::from_iter(self.tx.oldest_batched_at(recipient)?);
        for lane in self.tx.waiting_lanes(recipient)? {
            times.extend(self.tx.head_of_backlog(&lane)?.map(|(_, sent_at)| sent_at));
        }
        Ok(times.into_iter().min())
    }
}

/// Reports on one message. It shows no text, so anyone may ask.
#[derive(Debug)]
pub struct GetReceipt(pub MessageId);

/// All that is known of one message's delivery.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub id: MessageId,
    pub from: Handle,
    pub to: Handle,
    pub state: MessageState,
    pub attempts: u8,
    pub path: Option<Path>,
    pub hold: Option<Hold>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transit: Option<Transit>,
    /// Why it has come no further, where that is known.
    pub reason: Option<String>,
    pub batch: Option<BatchId>,
    pub sent_at: Timestamp,
    pub acknowledged_at: Option<Timestamp>,
    /// This and the next two are the recipient's, and tell a slow one from one that hears nothing.
    pub presence: Presence,
    pub last_acknowledged_at: Option<Timestamp>,
    pub oldest_unacknowledged_at: Option<Timestamp>,
}

impl Report {
    /// Acknowledged or, for a delegate's task, which is in no batch and never will be, in its log.
    pub fn is_delivered(&self) -> bool {
        let is_task = self.batch.is_none() && self.transit.is_none();
        self.state == MessageState::Acknowledged || (is_task && self.state == MessageState::Observed)
    }
}

impl Operation for GetReceipt {
    type Output = Report;
    const ACCESS: Access = Access::Confirm;

    fn run(self, cx: &Context<'_>) -> Result<Report> {
        let message = cx.find_message(self.0)?;
        let Standing { state, hold, transit, reason, batch, recipient, lane } = cx.standing(&message)?;
        let (presence, to) = (recipient.presence_in(lane.chat, cx.now), &message.to);
        let reason = match (state, reason) {
            (_, Some(reason)) => Some(reason),
            (MessageState::Refused, _) if recipient.agent.remote.is_none() => {
                Some(format!("`yello talk read {to}` (talk_read) shows why"))
            }
            (MessageState::Unknown, _) => {
                Some(format!("{to} may have it; its log will tell, so do not resend"))
            }
            _ if state == MessageState::Acknowledged || message.outcome.is_some() => None,
            (MessageState::NeedsReview, _) => Some(format!(
                "presented {MAX_ATTEMPTS} times and not acknowledged; {to} can still poll it, \
                 and `yello delivery retry --all` presents it again"
            )),
            _ if batch.as_ref().is_some_and(Batch::is_spent) => {
                Some(format!("that was its last presentation; {to} can still poll and acknowledge it"))
            }
            _ if presence == Presence::Offline => Some(format!("{to} is offline and gets it on return")),
            _ if message.priority == Priority::Low => Some(WAKES_NOBODY.into()),
            _ => recipient.seat_for(lane.chat).and_then(|Seat { state, .. }| {
                let fault = state.bell.as_ref().and_then(|bell| health::read(cx.home, bell)?.fault);
                let polls = (state.path == Some(Path::Poll)).then(|| match batch {
                    Some(_) => format!("{to} has been handed it and has not acknowledged it"),
                    None => format!("{to} gets mail only by polling, and has not fetched it"),
                });
                fault.map(|fault| fault.message).or(polls)
            }),
        };
        Ok(Report {
            id: message.id,
            state,
            attempts: batch.as_ref().map_or(0, |batch| batch.attempts),
            path: batch.as_ref().and_then(|batch| batch.path),
            hold,
            transit,
            reason,
            batch: batch.as_ref().map(|batch| batch.id),
            sent_at: message.sent_at,
            acknowledged_at: batch.and_then(|batch| batch.acknowledged_at),
            presence,
            last_acknowledged_at: recipient.agent.last_acknowledged_at,
            oldest_unacknowledged_at: cx.oldest_unacknowledged_at(recipient.agent.id)?,
            from: message.from,
            to: message.to,
        })
    }
}

/// Withdraws one's own message that is in no batch yet. Safe to repeat.
#[derive(Debug)]
pub struct Cancel(pub MessageId);

impl Operation for Cancel {
    type Output = Report;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<Report> {
        let actor = cx.actor()?;
        let message = cx.find_message(self.0)?;
        let lane = cx.tx.lane(message.lane)?;
        let refuse = |why| Err(Error::NotCancellable { message: message.id, why });
        if lane.sender != actor.id() {
            return refuse("only its sender may do that");
        }
        if message.outcome != Some(Outcome::Cancelled) {
            if message.outcome.is_some() || message.id <= lane.batched_through {
                return refuse("it has been handed to the recipient; send a message that withdraws it");
            }
            if let Some(remote) = &cx.tx.agent(lane.recipient)?.remote {
                cx.recall(message.id, remote)?;
            }
            cx.conclude(&message, Some(Outcome::Cancelled))?;
        }
        GetReceipt(message.id).run(cx)
    }
}
