//! What a sender that blocks looks for.

use std::time::Duration;

use super::{Access, Context, Operation, acknowledge::Acknowledge, chats::Entry, fetch::BatchKey};
use crate::{
    Result,
    model::{AgentId, LaneId, Message, MessageId, Presence},
};

/// The first reply to one of the caller's messages, if it has come. Fails if none can any more.
#[derive(Debug)]
pub struct FindReply(pub MessageId);

impl Operation for FindReply {
    type Output = Option<Entry>;
    const ACCESS: Access = Access::Confirm;

    fn run(self, cx: &Context<'_>) -> Result<Option<Entry>> {
        let question = cx.find_message(self.0)?;
        let lane = cx.tx.lane(question.lane)?;
        let back = cx.inbound_lane(lane.chat, cx.actor()?.id())?;
        let reply = cx.tx.replies(&question, back.id)?.into_iter().find(|reply| !back.has_looped(reply.id));
        if reply.is_none()
            && let Some(remote) = cx.tx.agent(lane.recipient)?.remote
        {
            cx.machine_of(&question.to, &remote)?;
        }
        reply.map(|reply| cx.entry(reply, back.recipient)).transpose()
    }
}

/// A question that a script blocks on, and that has been handed out but not answered.
pub(super) struct Unanswered {
    pub question: Message,
    /// The lane of its answer.
    back: LaneId,
    /// Its sender blocks on no other.
    is_the_only_wait: bool,
}

impl Unanswered {
    /// How long ago, and how many messages back, something may have been asked that is answered only now.
    const LATELY: (Duration, u32) = (Duration::from_secs(3600), 50);

    pub fn oldest(asker: AgentId, answerer: AgentId, cx: &Context<'_>) -> Result<Option<Self>> {
        let asked = cx.tx.awaited_messages(asker, answerer, cx.now)?;
        let is_the_only_wait = asked.len() == 1;
        for question in asked {
            let back = cx.tx.lane_or_new(answerer, asker)?.id;
            if cx.tx.batch_holding(question.lane, question.id)?.is_some()
                && cx.tx.replies(&question, back)?.is_empty()
            {
                return Ok(Some(Self { question, back, is_the_only_wait }));
            }
        }
        Ok(None)
    }

    /// Whether a response can mean nothing else: all else that its sender wrote lately has had a reply.
    pub fn is_sole(&self, cx: &Context<'_>) -> Result<bool> {
        let (span, count) = Self::LATELY;
        for other in cx.tx.latest_messages(self.question.lane, count)? {
            let is_rival =
                other.id != self.question.id && other.outcome.is_none() && cx.now < other.sent_at + span;
            if is_rival && cx.tx.replies(&other, self.back)?.is_empty() {
                return Ok(false);
            }
        }
        Ok(self.is_the_only_wait)
    }

    pub fn reminder(&self) -> String {
        let Message { id, from, .. } = &self.question;
        format!("{from} still waits for a reply to {id}; send the answer with reply_to={id} (--reply-to)")
    }
}

/// Acknowledges a reply that a script waited for and has printed.
///
/// It is left alone where a session has the agent, since then the word is its model's.
#[derive(Debug)]
pub struct ConsumeReply(pub MessageId);

impl Operation for ConsumeReply {
    type Output = ();
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<()> {
        let reply = cx.find_message(self.0)?;
        if !reply.alone || cx.actor()?.mailbox.presence(cx.now) != Presence::Offline {
            return Ok(());
        }
        let mut lane = cx.tx.lane(reply.lane)?;
        while lane.batched_through < reply.id && cx.cut_batch(&mut lane)?.is_some() {}
        let Some(batch) = cx.tx.batch_holding(lane.id, reply.id)? else { return Ok(()) };
        Acknowledge { key: BatchKey { batch: batch.id, receipt: batch.receipt, chat: None }, reply: None }
            .run(cx)
            .map(drop)
    }
}
