//! Steps on an agent's mail that several operations share.

use std::collections::BTreeMap;

use super::Context;
use crate::{
    Result,
    model::{Agent, AgentId, Batch, Chain, Hold, Host, Lane, LaneId, Mail, Mailbox, Message, Seat},
    os::{bell, process},
};

/// A lane that has anything unacknowledged.
#[derive(Debug)]
pub(super) struct Pending {
    pub lane: Lane,
    /// Oldest first.
    pub batches: Vec<Batch>,
}

/// Who asks for mail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Poller {
    /// A person or a script, who may look behind a pause.
    Command,
    /// It may have no other way to receive, so a pause must hold here too.
    Model,
}

impl Pending {
    /// Mail in no batch yet counts as one.
    pub fn waiting_batches(&self) -> u32 {
        self.batches.len() as u32 + u32::from(self.lane.waiting() > 0)
    }

    pub fn waiting_messages(&self) -> u32 {
        self.batches.iter().map(|batch| batch.size).sum::<u32>() + self.lane.waiting()
    }

    /// How many of its messages polling would bring, and what would keep back the rest, if there are more.
    pub fn fetchable(&self, recipient: &Mailbox, poller: Poller) -> (u32, Option<Hold>) {
        let (hold, kept) = match recipient.hold(&self.lane) {
            Some(Hold::Permission) => (Hold::Permission, self.waiting_messages()),
            Some(hold) if hold.is_chosen() && poller == Poller::Model => (hold, self.lane.waiting()),
            _ => (Hold::Loop, self.lane.looped),
        };
        (self.waiting_messages() - kept, (kept > 0).then_some(hold))
    }

    /// What keeps any of it back, and how many messages that is.
    pub fn hold(&self, recipient: &Mailbox) -> Option<(Hold, u32)> {
        let whole = recipient.hold(&self.lane).map(|hold| (hold, self.waiting_messages()));
        whole.or((self.lane.looped > 0).then_some((Hold::Loop, self.lane.looped)))
    }
}

impl Context<'_> {
    /// A seat lives as long as its coordinator. Until it has had one, it lives as long as its host.
    pub fn is_live(&self, seat: &Seat) -> bool {
        match &seat.state.bell {
            Some(id) => bell::is_held(self.home, id),
            None => seat.host == Host::Shell || seat.process.is_some_and(process::is_running),
        }
    }

    /// The agent with its live seats.
    pub fn mailbox(&self, agent: AgentId) -> Result<Mailbox> {
        self.mailbox_of(self.tx.agent(agent)?)
    }

    /// As [`Self::mailbox`], for an agent that is at hand.
    pub fn mailbox_of(&self, agent: Agent) -> Result<Mailbox> {
        let mut seats = self.tx.seats_of_agent(agent.id)?;
        seats.retain(|seat| self.is_live(seat));
        // A shell takes a chat from a live session; with that gone, there is nobody to keep out.
        if seats.iter().all(|seat| seat.chat.is_some()) {
            seats.retain(|seat| seat.host != Host::Shell);
        }
        Ok(Mailbox { agent, seats })
    }

    /// All that `recipient` has not acknowledged, by lane.
    pub(super) fn pending(&self, recipient: AgentId) -> Result<Vec<Pending>> {
        self.with_backlogs(recipient, self.tx.unacknowledged_batches(recipient)?)
    }

    /// Sorts `batches` into their lanes, and adds the lanes that have only a backlog.
    pub(super) fn with_backlogs(&self, recipient: AgentId, batches: Vec<Batch>) -> Result<Vec<Pending>> {
        let waiting = self.tx.waiting_lanes(recipient)?.into_iter();
        let mut lanes: BTreeMap<LaneId, _> =
            waiting.map(|lane| (lane.id, Pending { lane, batches: vec![] })).collect();
        for batch in batches {
            match lanes.get_mut(&batch.lane) {
                Some(pending) => pending.batches.push(batch),
                None => {
                    _ = lanes
                        .insert(batch.lane, Pending { lane: self.tx.lane(batch.lane)?, batches: vec![batch] })
                }
            }
        }
        Ok(lanes.into_values().collect())
    }

    /// Cuts a new batch from the front of the lane's backlog, unless that is empty.
    pub fn cut_batch(&self, lane: &mut Lane) -> Result<Option<(Batch, Mail)>> {
        let messages = self.tx.messages_for_a_batch(lane)?;
        let Some(batch) = self.fix_batch(lane, &messages)? else { return Ok(None) };
        let mail = mail(lane, &batch, messages);
        Ok(Some((batch, mail)))
    }

    /// Makes a batch of `messages`, the front of the lane's backlog, unless they are none.
    pub(super) fn fix_batch(&self, lane: &mut Lane, messages: &[Message]) -> Result<Option<Batch>> {
        let Some(batch) = self.tx.add_batch(lane, messages)? else { return Ok(None) };
        messages.iter().for_each(|message| lane.dequeue(message.id, message.priority));
        lane.batched_through = batch.last;
        self.tx.save_lane(lane)?;
        Ok(Some(batch))
    }

    /// The batch with its messages.
    pub fn mail(&self, lane: &Lane, batch: &Batch) -> Result<Mail> {
        Ok(mail(lane, batch, self.tx.messages_of_batch(batch)?))
    }

    /// Notes that the agent has just been handed `messages`, which a quick answer then continues.
    pub(super) fn continue_chain<'m>(
        &self,
        agent: &mut Agent,
        messages: impl IntoIterator<Item = &'m Message>,
    ) -> Result<()> {
        let Some(length) = messages.into_iter().map(|message| message.chain).max() else { return Ok(()) };
        agent.chain = Chain { length, handed_at: self.now };
        self.tx.save_agent(agent)
    }

    /// Makes due at once the seat's unacknowledged batches that `lost` picks, within their cap.
    pub fn replay(&self, seat: &Seat, lost: impl Fn(&Batch) -> bool) -> Result<()> {
        let Some(agent) = seat.agent else { return Ok(()) };
        let mailbox = self.mailbox(agent)?;
        for Pending { lane, batches } in self.with_backlogs(agent, self.tx.open_batches(agent)?)? {
            if mailbox.claim_on(lane.chat).and_then(|claim| claim.chat) == seat.chat {
                for batch in batches.into_iter().filter(|batch| batch.attempts > 0 && lost(batch)) {
                    self.tx.save_batch(&Batch { replay: true, ..batch })?;
                }
            }
        }
        Ok(())
    }

    /// Lets through what the loop guard holds to or from `agent`; for the person at the terminal, all of it.
    pub(super) fn release_loops(&self, agent: AgentId) -> Result<()> {
        let lanes =
            if agent == AgentId::TERMINAL { self.tx.looped_lanes() } else { self.tx.looped_lanes_of(agent) };
        for mut lane in lanes? {
            self.release_loop(&mut lane)?;
            self.release_abroad(&lane)?;
        }
        Ok(())
    }

    /// Lets through what the loop guard holds in one lane.
    pub(super) fn release_loop(&self, lane: &mut Lane) -> Result<()> {
        let Some(first) = lane.looped_from.take() else { return Ok(()) };
        lane.looped = 0;
        self.tx
            .restart_chain(lane.id, first)?
            .into_iter()
            .for_each(|(id, priority)| lane.enqueue(id, priority));
        self.tx.save_lane(lane)?;
        self.ring_agent(lane.recipient)
    }
}

fn mail(lane: &Lane, batch: &Batch, messages: Vec<Message>) -> Mail {
    Mail { id: batch.id, receipt: batch.receipt.clone(), chat: lane.chat, attempts: batch.attempts, messages }
}
