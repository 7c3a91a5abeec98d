//! Acknowledging a batch, the only thing that counts as delivery.

use serde::{Deserialize, Serialize};

use super::{Access, Actor, Context, Operation, fetch::BatchKey, send::Sent};
use crate::{
    Error, Result,
    model::{Batch, Body, Draft, Kind, Lineage},
    os::bell::Topic,
};

/// Acknowledges a batch and stores the reply, both or neither. Safe to repeat.
#[derive(Debug, Serialize, Deserialize)]
pub struct Acknowledge {
    pub key: BatchKey,
    pub reply: Option<Body>,
}

/// The outcome of an acknowledgment.
#[derive(Debug, Serialize, Deserialize)]
pub struct Acknowledged {
    pub acknowledged: bool,
    pub already: bool,
    pub sent: Vec<Sent>,
    /// Newer messages in the chat, which may withdraw what this batch asked for.
    pub waiting: u32,
    /// What to do about those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

impl Operation for Acknowledge {
    type Output = Acknowledged;
    const ACCESS: Access = Access::Commit;

    fn run(self, cx: &Context<'_>) -> Result<Acknowledged> {
        let (mut actor, lane, mut batch) = self.key.unlock(cx)?;
        let already = batch.acknowledged_at.is_some();
        if !already {
            if let Some(page) = batch.owed_page {
                return Err(Error::BatchNotRead { batch: batch.id, page });
            }
            batch.acknowledged_at = Some(cx.now);
            cx.tx.save_batch(&batch)?;
            actor.mailbox.agent.last_acknowledged_at = Some(cx.now);
            cx.tx.save_agent(&actor.mailbox.agent)?;
            if let Some(seat) = actor.seat.as_mut().filter(|seat| !seat.state.verified && batch.attempts > 0)
            {
                seat.state.verified = true;
                cx.tx.save_seat_state(seat)?;
            }
            // The window has room again. The sender's coordinator is not rung: this wakes no model.
            actor.mailbox.seats.iter().for_each(|seat| cx.ring(seat));
            cx.announce(Topic::Agent(lane.sender));
        }
        let waiting = lane.waiting() + cx.tx.count_messages_after(&batch)?;
        let sent =
            self.reply.map(|text| reply(text, &batch, &actor, cx)).transpose().map_err(refused_reply)?;
        let next = (waiting > 0).then(|| "read those before you act; poll brings them".into());
        Ok(Acknowledged { acknowledged: true, already, sent: sent.into_iter().collect(), waiting, next })
    }
}

/// The caller must learn that the acknowledgment fell with the reply.
pub fn refused_reply(error: Error) -> Error {
    if error.is_from_the_store() {
        return error;
    }
    Error::other(
        error.code(),
        format!("{error}. This call acknowledged nothing: repeat it without that reply"),
    )
}

/// Answers the batch's last message, unless the same words already have.
fn reply(text: Body, batch: &Batch, actor: &Actor, cx: &Context<'_>) -> Result<Sent> {
    let parent = cx.find_message(batch.last)?;
    let back = cx.tx.lane_or_new(batch.recipient, batch.sender)?;
    if let Some(earlier) =
        cx.tx.replies(&parent, back.id)?.iter().find(|earlier| earlier.text == text.as_str())
    {
        return cx.sent(earlier);
    }
    let to = cx.mailbox(batch.sender)?;
    cx.refuse_answer_by_mail(&to.agent, &parent)?;
    let draft = Draft { kind: Kind::Response, reply_to: Some(parent.id), ..Draft::new(text) };
    cx.post(&actor.mailbox, &to, &draft, Lineage::after(&parent, cx.now))
}
