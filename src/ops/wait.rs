//! What a sender that blocks looks for.

use super::{Access, Context, Operation, acknowledge::Acknowledge, chats::Entry, fetch::BatchKey};
use crate::{
    Result,
    model::{MessageId, Presence},
};

/// The first reply to one of the caller's messages, if it has come.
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
        reply.map(|reply| cx.entry(reply, back.recipient)).transpose()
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
