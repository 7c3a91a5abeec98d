//! Whether mail is getting through to an agent.

use serde::{Deserialize, Serialize};

use super::{Access, Actor, Context, Operation};
use crate::{
    Result,
    model::{Activity, ChatId, Handle, Hold, Listening, Mailbox, Path, Seat, Timestamp, words},
    os::health::{self, Fault},
};

words! {
    /// The state of an agent's coordinator.
    pub enum DeliveryState {
        /// Bound and initialized, and no more than that.
        Ready,
        Initializing,
        /// Failing, and will try again.
        Retrying,
        /// Failing until the user does something.
        NeedsAction,
        Paused,
        Offline,
    }
}

/// Reports on the caller's delivery, or on one chat of it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GetStatus {
    pub chat: Option<ChatId>,
}

/// An agent's delivery. The counts are null only when the store cannot be read.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub state: DeliveryState,
    pub transport: Option<Path>,
    pub listening: Option<Listening>,
    /// Those listened to, when that is not everyone.
    pub peers: Vec<Handle>,
    pub waiting_batches: Option<u32>,
    pub needs_review: Option<u32>,
    pub last_acknowledged_at: Option<Timestamp>,
    pub oldest_unacknowledged_at: Option<Timestamp>,
    pub warnings: Vec<Warning>,
    pub retry: Option<Retry>,
}

/// Something that the user should know.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warning {
    pub code: String,
    pub message: String,
}

/// The failure that a coordinator will try again after.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Retry {
    pub code: String,
    pub next_at: Timestamp,
}

impl Status {
    /// What is known of a coordinator from its own note alone.
    pub fn of_fault(fault: Fault) -> Self {
        let Fault { code, message, needs_action, next_at } = fault;
        Self {
            state: if needs_action { DeliveryState::NeedsAction } else { DeliveryState::Retrying },
            retry: next_at.map(|next_at| Retry { code: code.clone(), next_at }),
            warnings: vec![Warning { code, message }],
            ..Self::bare(DeliveryState::Offline)
        }
    }

    fn bare(state: DeliveryState) -> Self {
        Self {
            state,
            transport: None,
            listening: None,
            peers: Vec::new(),
            waiting_batches: None,
            needs_review: None,
            last_acknowledged_at: None,
            oldest_unacknowledged_at: None,
            warnings: Vec::new(),
            retry: None,
        }
    }

    pub(super) fn warn(&mut self, code: impl ToString, message: impl Into<String>) {
        self.warnings.push(Warning { code: code.to_string(), message: message.into() });
    }
}

impl Operation for GetStatus {
    type Output = Status;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<Status> {
        cx.status(&cx.actor()?, self.chat)
    }
}

impl Context<'_> {
    /// As [`GetStatus`], for an actor that is at hand.
    pub fn status(&self, actor: &Actor, chat: Option<ChatId>) -> Result<Status> {
        let Actor { mailbox, seat: own } = actor;
        let agent = &mailbox.agent;
        let only = chat.map(|chat| self.inbound_lane(chat, agent.id)).transpose()?;
        let own_claim = own.as_ref().and_then(|seat| seat.chat);
        let mut status = self
            .coordinator_status(chat.or(own_claim).map_or(mailbox.main_seat(), |it| mailbox.seat_for(it)));
        if agent.paused && !matches!(status.state, DeliveryState::Retrying | DeliveryState::NeedsAction) {
            status.state = DeliveryState::Paused;
        }
        if agent.listening == Listening::Peers {
            for lane in self.tx.lanes_to(agent.id)?.iter().filter(|lane| lane.listened) {
                status.peers.push(self.tx.agent(lane.sender)?.handle);
            }
        }

        let mut pending = self.pending(agent.id)?;
        pending.retain(|it| only.as_ref().is_none_or(|only| only.id == it.lane.id));
        let batches = pending.iter().flat_map(|it| &it.batches);
        let needs_review =
            batches.filter(|batch| batch.needs_review(&self.config.retry, self.now)).count() as u32;
        if needs_review > 0 {
            let advice = "poll reads them, and `yello delivery retry` presents them again";
            status.warn("needs_review", format!("{needs_review} batches went unacknowledged; {advice}"));
        }
        status.warnings.extend(self.guard_warnings(mailbox)?);
        Ok(Status {
            listening: Some(agent.listening),
            waiting_batches: Some(pending.iter().map(|it| it.waiting_batches()).sum()),
            needs_review: Some(needs_review),
            last_acknowledged_at: agent.last_acknowledged_at,
            oldest_unacknowledged_at: self.oldest_unacknowledged_at(agent.id)?,
            ..status
        })
    }

    /// The holds on the agent's mail that the user did not ask for, and that only the user can end.
    pub fn guard_warnings(&self, mailbox: &Mailbox) -> Result<Vec<Warning>> {
        let mut warnings = Vec::new();
        for it in self.with_backlogs(mailbox.agent.id, self.tx.open_batches(mailbox.agent.id)?)? {
            if let Some((hold @ (Hold::Permission | Hold::Loop | Hold::Claimed), _)) = it.hold(mailbox) {
                let message = hold.explain(&self.tx.agent(it.lane.sender)?.handle, &mailbox.agent.handle);
                warnings.push(Warning { code: format!("held_{hold}"), message });
            }
        }
        Ok(warnings)
    }

    fn coordinator_status(&self, seat: Option<&Seat>) -> Status {
        let Some(Seat { key, host, state, .. }) = seat else { return Status::bare(DeliveryState::Offline) };
        // One that could never write to the store has left no bell there to be found by.
        let (fault, caveat) = match &state.bell {
            Some(bell) => {
                health::read(self.home, bell).map(|note| (note.fault, note.caveat)).unwrap_or_default()
            }
            None => (health::find_fault(self.home, |note| note.seat == *key), None),
        };
        let mut status = match (fault, state.path) {
            (Some(fault), _) => Status::of_fault(fault),
            (None, Some(_)) => Status::bare(DeliveryState::Ready),
            (None, None) => Status::bare(DeliveryState::Initializing),
        };
        status.transport = state.path;
        if state.path == Some(Path::Channel) && !state.verified {
            let message =
                "no stream is attached, and the host drops channel notifications unless it has admitted them";
            status.warn("channel_unverified", message);
        }
        if let Some((code, message)) = caveat {
            status.warn(code, message);
        }
        if state.interrupted {
            status.warn("interrupted", "the user stopped the last turn; mail waits for their next prompt");
        }
        if state.unattended {
            let or = if host.has_workers() {
                ", or give YELLO_AGENT a free name to make this a worker"
            } else {
                ""
            };
            status.warn("non_interactive", format!("mail starts no turn here; poll{or}"));
        }
        if state.activity == Activity::Failing {
            status.warn("host_failing", "the session's last model request failed; retries wait");
        }
        status
    }
}

/// Reports on the caller's stream.
#[derive(Debug)]
pub struct GetStreamStatus;

/// Whether a socket holds the stream, and what waits.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StreamStatus {
    pub connected: bool,
    pub subscriber: Option<Path>,
    pub waiting_batches: u32,
    pub needs_review: u32,
}

impl Operation for GetStreamStatus {
    type Output = StreamStatus;
    const ACCESS: Access = Access::Read;

    fn run(self, cx: &Context<'_>) -> Result<StreamStatus> {
        let actor = cx.actor()?;
        let status = cx.status(&actor, None)?;
        let subscriber = actor.mailbox.main_seat().and_then(|seat| seat.state.subscriber());
        Ok(StreamStatus {
            connected: subscriber.is_some(),
            subscriber,
            waiting_batches: status.waiting_batches.unwrap_or_default(),
            needs_review: status.needs_review.unwrap_or_default(),
        })
    }
}
